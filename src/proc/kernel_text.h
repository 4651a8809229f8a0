/* The formats of the kernel's limit files. Each parser may alter the text, and returns 0 or -EINVAL. */
#pragma once

#include <stdint.h>

/* cpu.max: "max 100000" or "150000 100000". No quota is UNLIMITED. */
int parse_cpu_max(char *text, uint64_t *millicores);

/* A cpuset or an affinity: "0-3,8". An empty list is UNLIMITED, as it means "inherit". */
int parse_cpu_list(char *text, uint64_t *millicores);

/* A number, or UNLIMITED for "max" and "-1". */
int parse_limit(char *text, uint64_t *value);

/* A quota as millicores, rounded up so that whole cores come out as the JVM has them. */
int quota_millicores(uint64_t quota_us, uint64_t period_us, uint64_t *millicores);
