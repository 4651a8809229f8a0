#include "live/heap.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/file.h"

/* The most that HotSpot leaves between its heap and the boundary that it aims for. */
#define HEAP_PLACEMENT_SLACK_BYTES (32 * MIB)

static bool ends_a_heap(uint64_t address) {
    return 4 * GIB - address < HEAP_PLACEMENT_SLACK_BYTES || 32 * GIB - address < HEAP_PLACEMENT_SLACK_BYTES;
}

/* For compressed pointers, HotSpot reserves its whole heap as the lowest mapping, ending at 4 GiB if it fits there and
 * else at 32 GiB. 0 for any other layout, such as ZGC's. */
static uint64_t reserved_heap_bytes(const Java *java) {
    AUTO_FREE char *path = str_format("%s/maps", java->env.proc_dir);
    FILE *maps = fopen(path, "re");
    uint64_t start = 0;
    uint64_t end = 0;
    for (char line[512]; maps && fgets(line, sizeof line, maps);) {
        char *dash = NULL;
        uint64_t from = strtoull(line, &dash, 16);
        if (*dash != '-') /* the rest of a long line */
            continue;
        if (from >= 32 * GIB || end == 4 * GIB || (from != end && ends_a_heap(end)))
            break;
        start = from == end ? start : from;
        end = strtoull(dash + 1, NULL, 16);
    }
    if (maps)
        fclose(maps);
    return ends_a_heap(end) ? end - start : 0;
}

/* The JVM took its percentage of the limit that it started under, whatever the limit is now. */
static uint64_t heap_from_limit(const Java *java, const JvmSizes *sizes, const History *history, const Limits *limits) {
    uint64_t then_bytes = history_value(history, HISTORY_MEMORY, process_start_ms(&java->process));
    uint64_t worked_out_bytes = jvm_heap_bytes(sizes, then_bytes ?: limits->of[MEMORY].usable.amount);
    return sizes->max_ram_bytes ? worked_out_bytes : reserved_heap_bytes(java) ?: worked_out_bytes;
}

static bool is_in_directory(const char *path, const History *history) {
    AUTO_FREE char *directory = path_directory(path);
    struct stat status;
    return stat(directory, &status) == 0 && file_same(&status, &history->directory);
}

Jvm jvm_measure(const Java *java, const History *history, const Limits *limits) {
    AUTO(jvm_options_free) JvmOptions options = {0};
    jvm_options_launch(&options, &java->env, &java->jvm_args);
    uint64_t start_ms = process_start_ms(&java->process);
    Jvm jvm = {
        .process = java->process,
        .heap_bytes = options.sizes.heap_bytes,
        .cpus = options.sizes.cpus ?: divide_up(limits->of[CPU].usable.amount, MILLICORES_PER_CORE),
        .heap_source = HEAP_FROM_OPTION,
        .heap_variable = options.heap_variable,
    };

    bool from_our_file = options.heap_file && is_in_directory(options.heap_file, history);
    uint64_t ours_bytes = from_our_file ? history_value(history, path_name(options.heap_file), start_ms) : 0;
    /* TIKA_PARENT_JVM_ARGS gives the parent its planned heap as a plain option. */
    if (java->role != ROLE_FORK && !options.heap_file && !options.parent_args &&
        jvm.heap_bytes == history_value(history, PARENT_ARGS_NAME, start_ms))
        ours_bytes = jvm.heap_bytes;

    if (ours_bytes) {
        jvm.heap_bytes = ours_bytes;
        jvm.heap_source = HEAP_FROM_SIZER;
    } else if (!jvm.heap_bytes) {
        jvm.heap_bytes = heap_from_limit(java, &options.sizes, history, limits);
        jvm.heap_source = HEAP_FROM_LIMIT;
    }
    return jvm;
}
