#include "guard/gauge.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/loop.h"

enum { BUSY_READING_MS = 100, IDLE_READING_MS = 2000, THREAD_STACK_BYTES = 256 * 1024 };

/* A change of this much is worth the quicker readings. */
#define NOTABLE_BYTES (16 * MIB)

static uint64_t listed_bytes(const Gauge *gauge) {
    uint64_t sum = 0;
    for (size_t i = 0; i < gauge->pid_count; i++) {
        uint64_t bytes = 0;
        process_anonymous_bytes(gauge->root, gauge->pids[i], &bytes);
        sum += bytes;
    }
    return sum;
}

/* Tika is weighed on both sides of the read, so that neither its growth nor its shrinking passes for someone else's. */
static void read_rest(Gauge *gauge) {
    uint64_t before_bytes = listed_bytes(gauge);
    gauge->read = (Pinned){0};
    gauge->read_failure = usage_read_pinned(gauge->cgroup, &gauge->read);
    uint64_t tika_bytes = max_u64(before_bytes, listed_bytes(gauge)) + gauge->small_bytes;
    gauge->read.anonymous_bytes = excess_u64(gauge->read.anonymous_bytes, tika_bytes);
    gauge->reading = false;
}

static void *read_when_wanted(void *context) {
    Gauge *gauge = context;
    while (TEMP_FAILURE_RETRY(sem_wait(&gauge->wanted)) == 0 && gauge->reading)
        read_rest(gauge);
    return NULL;
}

int gauge_start_thread(Gauge *gauge) {
    sem_init(&gauge->wanted, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    int r = -pthread_create(&gauge->thread, &attributes, read_when_wanted, gauge);
    pthread_attr_destroy(&attributes);
    gauge->has_thread = r == 0;
    return r;
}

void gauge_stop(Gauge *gauge) {
    if (!gauge->has_thread)
        return;
    sem_post(&gauge->wanted);
    pthread_join(gauge->thread, NULL);
}

/* A process that is ending shows no memory a while before its cgroup is rid of it. So what seems to be someone else's
 * counts only once several readings agree. */
static void collect(Gauge *gauge) {
    memmove(gauge->foreign_bytes + 1, gauge->foreign_bytes, (GAUGE_READINGS - 1) * sizeof *gauge->foreign_bytes);
    gauge->foreign_bytes[0] = gauge->read.anonymous_bytes;
    gauge->rest = gauge->read;
    for (size_t i = 0; i < GAUGE_READINGS && gauge->has_thread; i++)
        gauge->rest.anonymous_bytes = min_u64(gauge->rest.anonymous_bytes, gauge->foreign_bytes[i]);
    gauge->failure = gauge->read_failure;
    gauge->awaited = false;
}

static uint64_t cpu_ticks_of(const Tree *tree) {
    uint64_t ticks = 0;
    for (size_t i = 0; i < tree->count; i++)
        ticks += tree->members[i].process.cpu_ticks;
    return ticks;
}

static bool reading_is_due(const Gauge *gauge, const char *cgroup, const Tree *tree, uint64_t now_ms) {
    uint64_t age_ms = now_ms - gauge->asked_ms;
    if (age_ms < BUSY_READING_MS || age_ms >= IDLE_READING_MS)
        return age_ms >= IDLE_READING_MS;
    /* A tick is 10 ms, so this is a tenth of a CPU. */
    bool tika_works = distance_u64(cpu_ticks_of(tree), gauge->asked_cpu_ticks) > age_ms / 100 + 1;
    return tika_works || gauge->foreign_bytes[0] > gauge->rest.anonymous_bytes + NOTABLE_BYTES ||
           distance_u64(usage_charged_bytes(cgroup), gauge->asked_charged_bytes) > NOTABLE_BYTES;
}

static void ask(Gauge *gauge, const char *cgroup, const Tree *tree, uint64_t now_ms) {
    snprintf(gauge->cgroup, sizeof gauge->cgroup, "%s", cgroup);
    gauge->pid_count = 0;
    gauge->small_bytes = 0;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++) {
        if (member->bytes >= NOTABLE_BYTES && gauge->pid_count < GAUGE_MAX_PIDS)
            gauge->pids[gauge->pid_count++] = member->process.pid;
        else
            gauge->small_bytes += member->bytes;
    }
    gauge->asked_ms = now_ms;
    gauge->asked_cpu_ticks = cpu_ticks_of(tree);
    gauge->asked_charged_bytes = usage_charged_bytes(cgroup);
    gauge->awaited = true;
    gauge->reading = true;
    if (gauge->has_thread)
        sem_post(&gauge->wanted);
    else
        read_rest(gauge);
}

static void update_rest(Gauge *gauge, const char *cgroup, const Tree *tree) {
    uint64_t now_ms = clock_now_ms();
    if (gauge->awaited && !gauge->reading)
        collect(gauge);
    bool same_cgroup = str_equal(gauge->cgroup, cgroup);
    if (!same_cgroup) {
        gauge->rest = (Pinned){0};
        gauge->failure = 0;
    }
    if (*cgroup && !gauge->awaited && (!same_cgroup || reading_is_due(gauge, cgroup, tree, now_ms)))
        ask(gauge, cgroup, tree, now_ms);
    if (gauge->awaited && !gauge->has_thread)
        collect(gauge);
}

/* A machine that can still swap is not running short. */
static uint64_t spare_bytes(const char *root, const Tree *tree) {
    uint64_t bytes = usage_of_machine_bytes(root, "MemAvailable:", UNLIMITED);
    if (bytes == UNLIMITED)
        return bytes;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++)
        bytes += member->ended ? member->bytes : 0;
    return bytes + usage_of_machine_bytes(root, "SwapFree:", 0);
}

Use gauge_read(Gauge *gauge, const char *cgroup, bool unlimited, const Tree *tree) {
    update_rest(gauge, cgroup, tree);
    Use use = {.rest = gauge->rest, .spare_bytes = unlimited ? spare_bytes(gauge->root, tree) : UNLIMITED};
    use.used_bytes = use.rest.anonymous_bytes + use.rest.shared_bytes + use.rest.kernel_bytes;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++) {
        uint64_t bytes = member->ended ? 0 : member->bytes;
        use.role_bytes[member->role] += bytes;
        use.used_bytes += bytes;
    }
    /* Shared pages count twice in the sum, and the rest may have shrunk since it was read. */
    if (*cgroup)
        use.used_bytes = min_u64(use.used_bytes, usage_charged_bytes(cgroup) ?: UNLIMITED);
    return use;
}
