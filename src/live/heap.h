/* The heap that a running JVM has, told from its options, its start time and the output directory's history. */
#pragma once

#include "output/history.h"
#include "tika/java.h"

typedef enum {
    HEAP_FROM_LIMIT,  /* a percentage, or the JVM's default */
    HEAP_FROM_OPTION, /* an -Xmx that is not ours */
    HEAP_FROM_SIZER,
} HeapSource;

typedef struct {
    Process process;
    uint64_t heap_bytes;
    uint64_t cpus;
    HeapSource heap_source;
    const char *heap_variable; /* the one that an -Xmx came through; NULL for the command line */
} Jvm;

/* `history` is that of the directory which this Tika takes its files from. */
Jvm jvm_measure(const Java *java, const History *history, const Limits *limits);
