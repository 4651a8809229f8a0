#include "proc/kernel_text.h"

#include <errno.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "base/units.h"

#define DEFAULT_PERIOD_US 100000

int parse_limit(char *text, uint64_t *value) {
    text = str_trim(text);
    if (str_equal(text, "max") || str_equal(text, "-1")) {
        *value = UNLIMITED;
        return 0;
    }
    return parse_integer(text, value) < 0 ? -EINVAL : 0;
}

int quota_millicores(uint64_t quota_us, uint64_t period_us, uint64_t *millicores) {
    if (quota_us == 0 || period_us == 0 || period_us == UNLIMITED)
        return -EINVAL;
    if (quota_us > UINT64_MAX / MILLICORES_PER_CORE)
        *millicores = UNLIMITED;
    else
        *millicores = min_u64(divide_up(quota_us * MILLICORES_PER_CORE, period_us), MAX_MILLICORES);
    return 0;
}

int parse_cpu_max(char *text, uint64_t *millicores) {
    char *period = str_trim(text);
    char *quota = strsep(&period, " ");
    uint64_t quota_us = 0;
    uint64_t period_us = DEFAULT_PERIOD_US;
    if (parse_limit(quota, &quota_us) < 0 || (period && parse_limit(period, &period_us) < 0))
        return -EINVAL;
    return quota_millicores(quota_us, period_us, millicores);
}

int parse_cpu_list(char *text, uint64_t *millicores) {
    uint64_t count = 0;
    text = str_trim(text);
    if (!*text) {
        *millicores = UNLIMITED;
        return 0;
    }
    for (char *range = NULL; (range = strsep(&text, ","));) {
        char *start = strsep(&range, "-");
        uint64_t first = 0;
        uint64_t last = 0;
        if (parse_integer(start, &first) < 0 || parse_integer(range ?: start, &last) < 0 || last < first ||
            last >= MAX_MILLICORES / MILLICORES_PER_CORE)
            return -EINVAL;
        count += last - first + 1;
    }
    *millicores = min_u64(count * MILLICORES_PER_CORE, MAX_MILLICORES);
    return 0;
}
