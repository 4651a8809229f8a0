/* Numbers spelled for people and for the JVM. A Label is returned by value, so label_mib(n).text can be an argument. */
#pragma once

#include <stdint.h>

typedef struct {
    char text[48];
} Label;

/* 3 */
Label label_number(uint64_t number);
/* 1 fork, 3 forks */
Label label_count(uint64_t count, const char *noun);
/* 8, 1.5 */
Label label_cpus(uint64_t millicores);
/* 2730 MiB, rounded down */
Label label_mib(uint64_t bytes);
/* 12Gi, 2730Mi: for Kubernetes and for our options, rounded up */
Label label_quantity(uint64_t bytes);
/* 2730m, or exact bytes where that would round */
Label label_jvm_size(uint64_t bytes);
