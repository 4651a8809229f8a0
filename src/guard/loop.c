#include "guard/loop.h"

#include <errno.h>
#include <linux/sockios.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "guard/gauge.h"
#include "guard/peaks.h"
#include "guard/signal.h"
#include "guard/strike.h"

enum {
    SHORTEST_SLEEP_MS = 2,
    LONGEST_SLEEP_MS = 250, /* also between two walks of /proc; no JVM starts faster */
    HELPLESS_SLEEP_MS = 10,
    HELPLESS_LINGER_MS = 5000, /* so that a use that hovers at the line is said once */
    SQUEEZED_LINGER_MS = 60000,
    PROBE_MS = 2000,
    PEAKS_GAP_MS = 200,
    SET_ASIDE_BYTES = 384 * 1024,
};

typedef struct {
    const char *root;
    int link;
    Order order;

    ProcessTable table;
    uint64_t last_id;
    uint64_t walked_ms;
    bool walk_again;
    Tree tree;
    Gauge gauge;
    Idleness idleness;

    uint64_t looked_ms;
    uint64_t used_bytes;
    uint64_t probed_ms;
    int signal_failure;
    uint64_t helpless_until_ms;
    uint64_t kills;
    Condition condition;
    Condition told;
    Peaks peaks;
    bool peaks_untold;
    uint64_t peaks_told_ms;
} Guard;

/* The linker's names for the ends of the program's code. */
extern const char __executable_start[]; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern const char etext[];

/* Near the limit, a page fault waits for the kernel to reclaim, or for the disk. */
static void set_memory_aside(void) {
    mallopt(M_MMAP_THRESHOLD, 4 * SET_ASIDE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * SET_ASIDE_BYTES);
    AUTO_FREE char *room = malloc(SET_ASIDE_BYTES);
    if (room)
        explicit_bzero(room, SET_ASIDE_BYTES);
    mlock(__executable_start, (uintptr_t)etext - (uintptr_t)__executable_start);
}

static bool tell(const Guard *guard, const Report *report) {
    return send(guard->link, report, sizeof *report, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

/* A process has its id an instant before /proc lists it, so each new id is worth two walks. */
static void find_processes(Guard *guard, uint64_t now_ms) {
    uint64_t last_id = process_last_id(guard->root);
    bool any_started = last_id != guard->last_id;
    if (any_started || guard->walk_again || now_ms - guard->walked_ms >= LONGEST_SLEEP_MS) {
        process_table_refresh(guard->root, &guard->table);
        guard->walked_ms = now_ms;
    }
    guard->walk_again = any_started;
    guard->last_id = last_id;
    tree_update(&guard->tree, guard->root, &guard->table, &guard->order.top);
    /* A victim's child may have started one more before it died. */
    for (size_t i = 0; i < guard->tree.count; i++)
        if (guard->tree.members[i].ended)
            signal_member(guard->root, &guard->tree.members[i], SIGKILL);
}

/* Signal 0 asks the kernel whether it would deliver one. */
static int probe_signals(const Guard *guard) {
    for (const Member *member = guard->tree.members; member < guard->tree.members + guard->tree.count; member++) {
        bool is_jvm = member->part == PART_PARENT || member->part == PART_FORK;
        int r = is_jvm ? signal_member(guard->root, member, 0) : 0;
        if (r < 0 && r != -ESRCH)
            return r;
        if (is_jvm && member->untouchable)
            return -EPERM;
    }
    return 0;
}

static void judge_sight(Guard *guard, int weighing_failure, uint64_t now_ms) {
    Condition *condition = &guard->condition;
    const Member *parent = tree_parent(&guard->tree);
    pid_t tika_pid = parent ? parent->process.pid : 0;
    if (tika_pid != condition->tika_pid || now_ms - guard->probed_ms >= PROBE_MS) {
        guard->signal_failure = probe_signals(guard);
        guard->probed_ms = now_ms;
    }
    condition->tika_pid = tika_pid;
    /* A cgroup goes, or cannot be reached any more, when Tika ends. */
    int cgroup_failure = parent && guard->gauge.failure != -ENOENT ? guard->gauge.failure : 0;
    condition->cause = weighing_failure ?: guard->signal_failure ?: cgroup_failure;
    condition->blindness = weighing_failure        ? BLIND_TO_PROCESSES
                           : guard->signal_failure ? BLIND_NO_SIGNALS
                           : cgroup_failure        ? BLIND_TO_CGROUP
                                                   : BLIND_NOT;
}

static void feel_helpless(Guard *guard, const Use *use, uint64_t until_ms) {
    if (!guard->condition.helpless)
        guard->condition.use = *use;
    guard->condition.helpless = true;
    guard->helpless_until_ms = max_u64(guard->helpless_until_ms, until_ms);
}

/* Returns how long to sleep. */
static uint64_t act(Guard *guard, const Use *use, uint64_t now_ms) {
    Report report = {.kind = REPORT_KILL, .kill = {.serial = guard->kills + 1, .use = *use}};
    int r = strike(guard->root, &guard->order, &guard->idleness, &guard->tree, &report.kill);
    if (r == -ESRCH) {
        feel_helpless(guard, use, now_ms + HELPLESS_LINGER_MS);
        return HELPLESS_SLEEP_MS;
    }
    if (r < 0)
        return 0;
    guard->kills++;
    tell(guard, &report);
    /* That fork was not at fault, and its successor will meet the same. */
    if (report.kill.victim.part == PART_FORK && report.kill.bytes <= guard->order.share_bytes &&
        use->used_bytes <= guard->order.limit_bytes)
        feel_helpless(guard, use, now_ms + SQUEEZED_LINGER_MS);
    return 0;
}

static uint64_t sleep_ms_at(const Guard *guard, uint64_t used_bytes, uint64_t now_ms) {
    uint64_t grown_bytes = max_u64(used_bytes, guard->used_bytes) - guard->used_bytes;
    uint64_t seen_per_ms = grown_bytes / max_u64(now_ms - guard->looked_ms, 1);
    uint64_t fastest_per_ms = max_u64(guard->order.growth_bytes_per_ms, 2 * seen_per_ms);
    uint64_t headroom_ms = (guard->order.trip_bytes - used_bytes) / (fastest_per_ms ?: 1);
    return min_u64(max_u64(headroom_ms, SHORTEST_SLEEP_MS), LONGEST_SLEEP_MS);
}

static void tell_condition(Guard *guard) {
    const Condition *now = &guard->condition;
    const Condition *told = &guard->told;
    bool same = now->blindness == told->blindness && now->tika_pid == told->tika_pid && now->helpless == told->helpless;
    if (!same && tell(guard, &(Report){.kind = REPORT_CONDITION, .condition = *now}))
        guard->told = *now;
}

/* They wait for an empty link, so that they never take the place of a kill while the owner is held up. */
static void tell_peaks(Guard *guard, const Use *use, uint64_t now_ms) {
    int queued_bytes = 0;
    if (peaks_raise(&guard->peaks, &guard->tree, use->used_bytes))
        guard->peaks_untold = true;
    if (guard->peaks_untold && now_ms - guard->peaks_told_ms >= PEAKS_GAP_MS &&
        ioctl(guard->link, SIOCOUTQ, &queued_bytes) == 0 && !queued_bytes) {
        guard->peaks_untold = !tell(guard, &(Report){.kind = REPORT_PEAKS, .peaks = guard->peaks});
        guard->peaks_told_ms = now_ms;
    }
    if (!guard->peaks_untold)
        peaks_prune(&guard->peaks, &guard->tree);
}

/* Returns how long to sleep. */
static uint64_t look(Guard *guard) {
    uint64_t now_ms = clock_ms(CLOCK_MONOTONIC);
    find_processes(guard, now_ms);
    int weighing_failure = tree_weigh(&guard->tree, guard->root);
    Use use = gauge_read(&guard->gauge, &guard->order, &guard->tree, now_ms);
    bool tripped = use.used_bytes >= guard->order.trip_bytes;
    uint64_t sleep_ms = tripped ? act(guard, &use, now_ms) : sleep_ms_at(guard, use.used_bytes, now_ms);
    guard->used_bytes = use.used_bytes;
    guard->looked_ms = now_ms;

    idleness_watch(&guard->idleness, guard->root, &guard->order, &guard->tree, now_ms);
    judge_sight(guard, weighing_failure, now_ms);
    if (now_ms >= guard->helpless_until_ms)
        guard->condition.helpless = false;
    tell_condition(guard);
    tell_peaks(guard, &use, now_ms);
    return sleep_ms;
}

/* Sleeps, unless an order comes first. Returns false once the owner has gone. */
static bool await_order(Guard *guard, int sleep_ms) {
    if (poll(&(struct pollfd){.fd = guard->link, .events = POLLIN}, 1, sleep_ms) <= 0)
        return true;
    ssize_t length = 0;
    do
        length = recv(guard->link, &guard->order, sizeof guard->order, MSG_DONTWAIT);
    while (length > 0);
    return length < 0 && errno == EAGAIN;
}

int guard_loop(const char *root, int link) {
    Guard guard = {.root = root, .link = link};
    set_memory_aside();
    int r = gauge_start(&guard.gauge, root);
    if (r < 0)
        return r;
    for (int sleep_ms = -1; await_order(&guard, sleep_ms);)
        sleep_ms = guard.order.trip_bytes ? (int)look(&guard) : -1;
    gauge_stop(&guard.gauge);
    tree_free(&guard.tree);
    process_table_free(&guard.table);
    return 0;
}
