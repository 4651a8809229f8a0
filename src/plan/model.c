#include "plan/model.h"

#include <stdio.h>

#include "plan/constants.h"

/* clang-format off */
const ModeFacts MODES[] = {
    [MODE_PER_CLIENT] = {.name = "per-client", .parent_noun = "parent", .fork_noun = "fork",
                         .has_pool = true, .parent_relays = true},
    [MODE_SHARED] = {.name = "shared", .parent_noun = "parent", .fork_noun = "fork",
                     .has_pool = true, .parent_relays = true},
    [MODE_WATCHDOG] = {.name = "watchdog", .parent_noun = "watchdog", .fork_noun = "server",
                       .forks_inherit = true},
};
/* clang-format on */

const char *source_name(Source source) {
    static const char *const NAMES[] = {
        [SOURCE_MACHINE] = "machine",   [SOURCE_CGROUP] = "cgroup",         [SOURCE_PROCESS] = "process",
        [SOURCE_DOWNWARD] = "downward", [SOURCE_KUBERNETES] = "kubernetes", [SOURCE_STATED] = "stated",
    };
    return NAMES[source];
}

const char *limit_state_name(LimitState state) {
    static const char *const NAMES[] = {
        [LIMIT_NONE] = "none", [LIMIT_SET] = "set", [LIMIT_UNCONFIRMED] = "unconfirmed"};
    return NAMES[state];
}

const char *resource_name(Resource resource) {
    return resource == CPU ? "cpu" : "memory";
}

Limit limit_stated(uint64_t amount, const char *option) {
    Limit limit = {.usable = {.amount = amount, .source = SOURCE_STATED}, .state = LIMIT_SET};
    snprintf(limit.usable.origin, sizeof limit.usable.origin, "%s", option);
    return limit;
}

uint64_t jvm_sizes_heap(const JvmSizes *sizes, uint64_t visible_bytes) {
    if (sizes->heap_bytes || !sizes->heap_ppm)
        return sizes->heap_bytes;
    /* The JVM raises a percentage that comes to less than the smallest heap it can run in. */
    return max_u64(round_down(share_of(sizes->max_ram_bytes ?: visible_bytes, sizes->heap_ppm), MIB), 8 * MIB);
}

const char *parent_noun(Mode mode) {
    return MODES[mode].parent_noun;
}

const char *fork_noun(Mode mode) {
    return MODES[mode].fork_noun;
}

uint64_t cores_beside_parent(uint64_t cores) {
    return max_u64(cores, PARENT_CORES) - PARENT_CORES;
}

uint64_t shape_clients(Shape shape) {
    return shape.pools * shape.num_clients;
}

uint64_t shape_forks(Shape shape) {
    return shape.mode == MODE_PER_CLIENT ? shape_clients(shape) : shape.pools;
}

bool shape_equal(Shape a, Shape b) {
    return a.mode == b.mode && a.pools == b.pools && a.num_clients == b.num_clients &&
           a.parent_heap_bytes == b.parent_heap_bytes;
}

Shape shape_to_size(const Policy *policy, Shape shape) {
    if (!policy->gate || policy->fixed_heaps || shape.mode != MODE_SHARED || shape.pools > 1)
        return shape;
    return (Shape){.mode = MODE_PER_CLIENT, .pools = 1, .num_clients = 1, .parent_heap_bytes = shape.parent_heap_bytes};
}
