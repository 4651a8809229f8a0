#include "tika/version.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

int tika_version_parse(const char *string, TikaVersion *version) {
    AUTO_FREE char *reference = str_format("%.*s", (int)strcspn(string, "@"), string);
    char *colon = strrchr(reference, ':');
    char *tag = colon ? colon + 1 : reference;
    if (str_equal(tag, "latest") || str_after(tag, "latest-")) {
        *version = TIKA_NEWEST;
        return 0;
    }

    tag += *tag == 'v';
    if (!isdigit((unsigned char)*tag))
        return -EINVAL;
    char *rest = NULL;
    unsigned long major = strtoul(tag, &rest, 10);
    if (*rest && *rest != '.' && *rest != '-')
        return -EINVAL;
    if (major < 2)
        return -ERANGE;

    unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    if (major <= 3)
        *version = TIKA_3;
    else if (major == 4 && (minor == 1 || minor == 2))
        *version = TIKA_4_1;
    else if (major > 4 || !str_after(rest, ".0"))
        *version = TIKA_NEWEST;
    else if (strcasestr(rest, "alpha") || strcasestr(rest, "beta") || str_after(rest, ".0.0-SNAPSHOT"))
        *version = TIKA_4_EARLY;
    else
        *version = TIKA_4_0;
    return 0;
}

const char *tika_version_name(TikaVersion version) {
    static const char *const NAMES[] = {[TIKA_3] = "3",
                                        [TIKA_4_EARLY] = "4.0 alpha or beta",
                                        [TIKA_4_0] = "4.0",
                                        [TIKA_4_1] = "4.1 or later",
                                        [TIKA_4_3] = "4.1 or later"};
    return NAMES[version];
}
