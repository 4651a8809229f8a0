#include "guard/victim.h"

#include "base/units.h"
#include "tika/names.h"

uint64_t victim_bytes(const Tree *tree, const Member *member) {
    if (member->role == ROLE_FORK)
        return tree_jvm_bytes(tree, member);
    const Member *stand_in = tree_stand_in_of(tree, member);
    uint64_t bytes = member->bytes;
    for (const Member *other = member + 1; stand_in && other < tree->members + tree->count; other++)
        bytes += !other->ended && tree_stand_in_of(tree, other) == stand_in ? other->bytes : 0;
    return bytes;
}

/* In a JVM that serves many requests, one that only waits would look idle. */
bool victim_is_idle(const Sampler *sampler, const GuardConfig *config, const Member *member) {
    const Fork *fork = sample_find_fork(&sampler->sample, &member->process);
    return fork && !fork->activity.busy && config->target.mode == MODE_PER_CLIENT;
}

static int64_t excess_bytes(const Sampler *sampler, const GuardConfig *config, const Member *member) {
    uint64_t share_bytes = member->role == ROLE_FORK ? config->share_bytes : 0;
    return (int64_t)victim_bytes(&sampler->tree, member) - (int64_t)share_bytes;
}

typedef bool Filter(const Sampler *sampler, const GuardConfig *config, const Member *member);

static bool is_orphan(const Sampler *sampler, const GuardConfig *config, const Member *member) {
    (void)sampler, (void)config;
    return member->role == ROLE_ORPHAN;
}

/* Tika gives up for good after failed starts. A fork that is above its share has a document, whatever it looks like. */
static bool is_starting(const Sampler *sampler, const GuardConfig *config, const Member *member) {
    const Fork *fork = sample_find_fork(&sampler->sample, &member->process);
    bool is_young = sampler->sample.taken_ms < process_start_ms(&member->process) + LONGEST_START_MS;
    return is_young && !(fork && fork->activity.begun) && excess_bytes(sampler, config, member) <= 0;
}

static bool is_fork(const Sampler *sampler, const GuardConfig *config, const Member *member) {
    return member->role == ROLE_FORK && !is_starting(sampler, config, member) &&
           victim_bytes(&sampler->tree, member) > config->fresh_bytes;
}

static bool is_idle_fork(const Sampler *sampler, const GuardConfig *config, const Member *member) {
    return is_fork(sampler, config, member) && victim_is_idle(sampler, config, member) &&
           excess_bytes(sampler, config, member) > 0;
}

static bool is_rerun(const Sampler *sampler, const GuardConfig *config, const Member *member) {
    (void)config;
    const Member *stand_in = tree_stand_in_of(&sampler->tree, member);
    return stand_in && stand_in->process.pid == member->process.parent_pid &&
           str_equal(stand_in->process.name, RERUNNING_NAME) && victim_bytes(&sampler->tree, member) > 0;
}

static bool is_sync_fork(const Sampler *sampler, const GuardConfig *config, const Member *member) {
    const Fork *fork = sample_find_fork(&sampler->sample, &member->process);
    return is_fork(sampler, config, member) && !(config->two_pools && fork && fork->pool == POOL_ASYNC);
}

static const Member *furthest_above_share(const Sampler *sampler, const GuardConfig *config, Filter *passes) {
    const Tree *tree = &sampler->tree;
    const Member *found = NULL;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++)
        if (!member->ended && !member->untouchable && passes(sampler, config, member) &&
            (!found || excess_bytes(sampler, config, member) > excess_bytes(sampler, config, found)))
            found = member;
    return found;
}

/* /async never tries a document again, so its fork is spared if another is at least half as far above its share, or if
 * neither is above it. */
static const Member *busy_fork(const Sampler *sampler, const GuardConfig *config) {
    const Member *any = furthest_above_share(sampler, config, is_fork);
    const Member *sync = furthest_above_share(sampler, config, is_sync_fork);
    if (!sync)
        return any;
    int64_t most_bytes = excess_bytes(sampler, config, any);
    return most_bytes <= 0 || excess_bytes(sampler, config, sync) * 2 >= most_bytes ? sync : any;
}

const Member *victim_choose(const Sampler *sampler, const GuardConfig *config) {
    static Filter *const UNNOTICED[] = {is_orphan, is_idle_fork, is_rerun};
    for (size_t i = 0; i < COUNT_OF(UNNOTICED); i++) {
        const Member *victim = furthest_above_share(sampler, config, UNNOTICED[i]);
        if (victim)
            return victim;
    }
    return busy_fork(sampler, config);
}
