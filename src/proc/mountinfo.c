#include "proc/mountinfo.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "base/text.h"

/* Room for two long paths. What passes it is the tail of an overlay's options, which nothing here needs. */
enum { LINE_BYTES = 16384 };

static bool is_octal_byte(const char *digits) {
    return digits[0] >= '0' && digits[0] <= '3' && digits[1] >= '0' && digits[1] <= '7' && digits[2] >= '0' &&
           digits[2] <= '7';
}

static char *unescape(char *path) {
    char *out = path;
    for (const char *in = path; *in; in++) {
        if (*in == '\\' && is_octal_byte(in + 1)) {
            *out++ = (char)((in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return path;
}

bool mountinfo_parse_line(char *line, Mount *mount) {
    /* id parent device root point flags [optional...] - type source options; the source may be empty */
    line[strcspn(line, "\n")] = '\0';
    char *before[5];
    for (size_t i = 0; i < COUNT_OF(before); i++)
        before[i] = strsep(&line, " ");
    const char *separator = NULL;
    do
        separator = strsep(&line, " ");
    while (separator && !str_equal(separator, "-"));
    const char *type = strsep(&line, " ");
    strsep(&line, " ");
    if (!line)
        return false;
    *mount = (Mount){unescape(before[3]), unescape(before[4]), type, line};
    return true;
}

static void close_stream(FILE **stream) {
    if (*stream)
        fclose(*stream);
}

int mountinfo_read(const char *proc_dir, void (*visit)(const Mount *mount, void *context), void *context,
                   Error *error) {
    AUTO_FREE char *path = str_format("%s/mountinfo", proc_dir);
    AUTO(close_stream) FILE *stream = fopen(path, "re");
    if (!stream) /* EINVAL is for a process that has left its mount namespace */
        return errno == ENOENT || errno == EINVAL ? 0 : error_system(error, -errno, "%s", path);

    char line[LINE_BYTES];
    bool at_line_start = true;
    int count = 0;
    for (size_t total = 0; fgets(line, sizeof line, stream);) {
        bool ends_line = strchr(line, '\n') != NULL;
        total += ends_line ? strlen(line) : sizeof line;
        if (total > MAX_MOUNTINFO_BYTES)
            return error_set(error, -EFBIG, "%s: the mount table is larger than the limit of %s", path,
                             label_mib(MAX_MOUNTINFO_BYTES).text);
        Mount mount;
        if (at_line_start && mountinfo_parse_line(line, &mount)) {
            visit(&mount, context);
            count++;
        }
        at_line_start = ends_line;
    }
    return ferror(stream) ? error_system(error, -errno, "%s", path) : count;
}
