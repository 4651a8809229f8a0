#include "sizer/observer.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "output/names.h"
#include "proc/exit_status.h"
#include "proc/usage.h"
#include "sizer/announce.h"

enum {
    EXITING_MS = 2000, /* a fork that exits by itself looks busy meanwhile */
    MARK_LIFE_MS = 60000,
    TIKA_IDLE_MS = 60000,
};

int observer_start(Observer *observer, const char *root, Error *error) {
    *observer = (Observer){.root = root,
                           .events = epoll_create1(EPOLL_CLOEXEC),
                           .timer = timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC),
                           .marks = -1};
    int r = epoll_add(observer->events, observer->timer);
    return r < 0 ? error_system(error, r, "cannot observe Tika") : 0;
}

void observer_stop(Observer *observer) {
    if (!observer->events)
        return;
    for (size_t i = 0; i < observer->fork_count; i++)
        close_fd(&observer->forks[i].pidfd);
    free(observer->forks);
    tree_free(&observer->tree);
    process_table_free(&observer->table);
    close_fd(&observer->marks);
    close_fd(&observer->timer);
    close_fd(&observer->events);
    *observer = (Observer){0};
}

void observer_listen(Observer *observer, const Directory *directory) {
    if (observer->marks >= 0 && directory_has(directory, MARKS_NAME, S_IFIFO))
        return;
    epoll_close(observer->events, &observer->marks);
    observer->marks = marks_open(directory);
    epoll_add(observer->events, observer->marks);
}

static void raise_to(uint64_t *peak, uint64_t value) {
    *peak = max_u64(*peak, value);
}

static uint64_t lowest_free_slot(const Observer *observer) {
    bool taken[MAX_OBSERVED_FORKS + 1] = {0};
    for (size_t i = 0; i < observer->fork_count; i++)
        if (!observer->forks[i].gone_ms)
            taken[observer->forks[i].slot] = true;
    uint64_t slot = 0;
    while (taken[slot])
        slot++;
    return slot;
}

static int client_id_of(const char *root, const Process *process) {
    AUTO(java_free) Java java = {0};
    java_read(root, process, &java);
    for (size_t i = 0; i < java.jvm_args.count; i++) {
        const char *digits = str_after(java.jvm_args.items[i], "-DpipesClientId=");
        if (digits)
            return (int)strtol(digits, NULL, 10);
    }
    return -1;
}

/* Returns how many forks run. */
static uint64_t notice_ends(Observer *observer) {
    uint64_t now_ms = clock_ms(CLOCK_BOOTTIME);
    uint64_t first_gone_ms = UNLIMITED;
    uint64_t running = 0;
    for (Fork *fork = observer->forks; fork < observer->forks + observer->fork_count; fork++) {
        if (!fork->gone_ms && !process_alive(observer->root, &fork->process)) {
            fork->gone_ms = now_ms;
            fork->evidence.status = exit_status(observer->root, &fork->process, fork->pidfd);
            epoll_ctl(observer->events, EPOLL_CTL_DEL, fork->pidfd, NULL);
        }
        first_gone_ms = min_u64(first_gone_ms, fork->gone_ms ?: UNLIMITED);
        running += !fork->gone_ms;
    }
    struct itimerspec due = {.it_value = ms_timespec(first_gone_ms == UNLIMITED ? 0 : first_gone_ms + SETTLE_MS)};
    timerfd_settime(observer->timer, TFD_TIMER_ABSTIME, &due, NULL);
    return running;
}

/* The entry for a fork, which is made at first sight. NULL if its end is recorded, or there are too many. */
static Fork *fork_for(Observer *observer, const Process *process) {
    for (size_t i = 0; i < observer->fork_count; i++)
        if (process_same(&observer->forks[i].process, process))
            return &observer->forks[i];
    if (record_has_end(&observer->record, process) || observer->fork_count == MAX_OBSERVED_FORKS)
        return NULL;
    notice_ends(observer); /* the one that it replaces must give up its slot */
    const Member *parent = tree_parent(&observer->tree);
    Fork fork = {
        .process = *process,
        .parent = parent ? parent->process : observer->subject.order.top,
        .slot = lowest_free_slot(observer),
        .client_id = client_id_of(observer->root, process),
        .pidfd = exit_watch(observer->root, process),
        .weight.pid = process->pid,
        .worked_after_ms = process_start_ms(process),
        .busy = true,
        .evidence.tika_3 = observer->subject.order.mode == MODE_WATCHDOG,
    };
    epoll_add(observer->events, fork.pidfd);
    raise_to(&observer->record.load.forks, 1); /* it may have ended already */
    observer->forks = array_grow(observer->forks, observer->fork_count, sizeof fork);
    observer->forks[observer->fork_count] = fork;
    return &observer->forks[observer->fork_count++];
}

static void note_failure(Observer *observer) {
    raise_to(&observer->record.load.failed_limit_bytes, observer->subject.order.limit_bytes);
}

static void note_fork_peak(Observer *observer, Weight *weight, uint64_t bytes) {
    raise_to(&weight->peak_bytes, bytes);
    raise_to(&observer->record.load.fork_bytes, bytes);
}

/* A JVM's high-water mark tells of a spike between two looks, which is taken to have come on top of the rest. */
static void weigh(Observer *observer, const Member *jvm, uint64_t children_bytes, Weight *weight) {
    Load *load = &observer->record.load;
    const Subject *subject = &observer->subject;
    uint64_t high_water_bytes = max_u64(process_peak_bytes(observer->root, jvm->process.pid), jvm->bytes);
    if (high_water_bytes > weight->high_water_bytes && !subject->order.trip_bytes)
        raise_to(&load->used_bytes, observer->used_bytes + high_water_bytes - jvm->bytes);
    raise_to(&weight->high_water_bytes, high_water_bytes);
    weight->bytes = jvm->bytes + children_bytes;
    weight->children_bytes = children_bytes;
    raise_to(&weight->peak_bytes, max_u64(weight->bytes, high_water_bytes));
    if (jvm->part == PART_FORK || subject->order.parent_parses) {
        note_fork_peak(observer, weight, weight->peak_bytes);
        raise_to(&load->fork_heap_bytes, recommend_heap_within(high_water_bytes, subject->fork_ceiling_bytes));
    } else if (subject->order.mode != MODE_WATCHDOG) {
        raise_to(&load->parent_heap_bytes, recommend_heap_within(high_water_bytes, subject->parent_ceiling_bytes));
    }
}

static void sample_activity(const Observer *observer, const Member *member, Fork *fork, uint64_t now_ms) {
    uint64_t gap_ms = now_ms - fork->sampled_ms;
    if (gap_ms < ACTIVITY_SAMPLE_MS)
        return;
    Activity now = activity_sample(observer->root, &observer->tree, &member->process);
    bool one_client = observer->subject.order.mode == MODE_PER_CLIENT;
    bool was_busy = fork->busy;
    fork->busy = !fork->sampled_ms || activity_worked(&fork->activity, &now, one_client, gap_ms);
    if (fork->busy && !was_busy) {
        fork->woke_ms = now_ms;
        fork->slept_after_ms = fork->worked_after_ms;
    }
    if (fork->busy)
        raise_to(&fork->worked_after_ms, fork->sampled_ms);
    fork->activity = now;
    fork->sampled_ms = now_ms;
}

static uint64_t used_bytes_of(const Tree *tree, const char *cgroup) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < tree->count; i++)
        bytes += tree->members[i].bytes;
    Pinned pinned = {0};
    if (!bytes || !*cgroup || usage_read_pinned(cgroup, &pinned) < 0)
        return bytes;
    bytes = max_u64(bytes, pinned.anonymous_bytes) + pinned.shared_bytes + pinned.kernel_bytes;
    return min_u64(bytes, usage_charged_bytes(cgroup) ?: UNLIMITED);
}

static void count_oom_kills(Observer *observer, bool same_tika) {
    const char *cgroup = observer->subject.order.cgroup;
    uint64_t count = *cgroup ? usage_oom_kills(cgroup) : 0;
    bool any_gone = notice_ends(observer) < observer->fork_count;
    bool comparable = same_tika && observer->cgroup_hash == str_hash(cgroup);
    uint64_t risen = comparable && count > observer->oom_kills ? count - observer->oom_kills : 0;
    observer->unclaimed_oom_kills = any_gone ? observer->unclaimed_oom_kills + risen : 0;
    observer->oom_kills = comparable ? observer->oom_kills + risen : count;
    observer->cgroup_hash = str_hash(cgroup);
    if (risen) /* whichever process it was */
        note_failure(observer);
}

void observer_look(Observer *observer) {
    const Order *order = &observer->subject.order;
    Tree *tree = &observer->tree;
    if (!order->top.pid && !tree->count && !observer->fork_count)
        return;
    uint64_t now_ms = clock_ms(CLOCK_BOOTTIME);
    process_table_refresh(observer->root, &observer->table);
    tree_update(tree, observer->root, &observer->table, &order->top);
    tree_weigh(tree, observer->root);
    const Member *parent = tree_parent(tree);
    bool same_tika = observer->parent.pid && (!parent || parent->process.pid == observer->parent.pid);
    count_oom_kills(observer, same_tika);
    observer->record.watched_ms += same_tika ? now_ms - observer->looked_ms : 0;
    observer->looked_ms = now_ms;
    observer->used_bytes = used_bytes_of(tree, order->cgroup);
    raise_to(&observer->record.load.used_bytes, observer->used_bytes);

    if (!parent || !same_tika)
        observer->parent = (Weight){.pid = parent ? parent->process.pid : 0};
    if (parent)
        weigh(observer, parent, tree_helpers_bytes(tree, parent), &observer->parent);
    for (const Member *member = tree->members; member < tree->members + tree->count; member++) {
        Fork *fork = member->part == PART_FORK ? fork_for(observer, &member->process) : NULL;
        if (!fork)
            continue;
        weigh(observer, member, tree_fork_bytes(tree, member) - member->bytes, &fork->weight);
        sample_activity(observer, member, fork, now_ms);
    }
    raise_to(&observer->record.load.forks, max_u64(notice_ends(observer), parent && order->parent_parses));
}

static Evidence evidence_of(const Observer *observer, const Fork *fork) {
    Evidence evidence = fork->evidence;
    if (evidence.status == EXIT_STATUS_UNKNOWN)
        evidence.status = exit_status(observer->root, &fork->process, fork->pidfd);
    /* Tika 3 restarts its server after any such error, but minutes later if that has hit its status thread too. */
    if (fork->gone_ms > fork->marked_ms + MARK_LIFE_MS && !evidence.tika_3)
        evidence.mark = MARK_NONE;
    evidence.kernel_killed = observer->unclaimed_oom_kills > 0;
    evidence.parent_gone = !process_alive(observer->root, &fork->parent);
    bool woke_to_exit = fork->woke_ms && fork->gone_ms <= fork->woke_ms + EXITING_MS;
    uint64_t idle_after_ms = woke_to_exit ? fork->slept_after_ms : fork->worked_after_ms;
    evidence.was_idle = woke_to_exit || !fork->busy;
    evidence.timed_out = observer->subject.order.mode == MODE_PER_CLIENT &&
                         fork->gone_ms >= idle_after_ms + (observer->subject.idle_ms ?: TIKA_IDLE_MS);
    return evidence;
}

static void settle(Observer *observer, Fork *fork, uint64_t now_ms) {
    Evidence evidence = evidence_of(observer, fork);
    End end = {
        .time = (clock_ms(CLOCK_REALTIME) - (now_ms - fork->gone_ms)) / MS_PER_SECOND,
        .pid = fork->process.pid,
        .start_ticks = fork->process.start_ticks,
        .slot = fork->slot,
        .client_id = fork->client_id,
        .reason = ending_reason(&evidence),
        .status = evidence.status,
        .peak_bytes = fork->weight.peak_bytes,
    };
    close_fd(&fork->pidfd);
    record_add_end(&observer->record, &end);
    observer->exits[end.reason]++;
    if (end.reason == REASON_KERNEL)
        observer->unclaimed_oom_kills--;
    if (reason_is_of_memory(end.reason)) {
        note_failure(observer);
        observer->record_urgent = true;
    }
    if (!evidence.by_guard && !evidence.by_recycler) /* those have said so themselves */
        announce_end(&end, observer->subject.order.mode);
}

static void settle_after(Observer *observer, uint64_t wait_ms) {
    observer_look(observer);
    uint64_t now_ms = clock_ms(CLOCK_BOOTTIME);
    size_t kept = 0;
    for (Fork *fork = observer->forks; fork < observer->forks + observer->fork_count; fork++) {
        if (fork->gone_ms && now_ms >= fork->gone_ms + wait_ms)
            settle(observer, fork, now_ms);
        else
            observer->forks[kept++] = *fork;
    }
    observer->fork_count = kept;
    notice_ends(observer);
}

void observer_settle_all(Observer *observer) {
    settle_after(observer, 0);
}

static void take_mark(Observer *observer, const char *line) {
    pid_t pid = 0;
    Mark mark = mark_parse(line, &pid);
    for (Fork *fork = observer->forks; fork < observer->forks + observer->fork_count; fork++) {
        if (fork->process.pid != pid)
            continue;
        if (mark == MARK_OUT_OF_MEMORY)
            note_failure(observer);
        fork->evidence.mark = mark;
        fork->marked_ms = clock_ms(CLOCK_BOOTTIME);
    }
}

void observer_dispatch(Observer *observer) {
    notice_ends(observer); /* first, while an exit status may still be there */
    AUTO(strings_free) Strings lines = marks_read(observer->marks);
    if (lines.count)
        observer_look(observer);
    for (size_t i = 0; i < lines.count; i++)
        take_mark(observer, lines.items[i]);
    settle_after(observer, SETTLE_MS);
}

static void take_kill(Observer *observer, const Kill *kill) {
    observer->kills[kill->victim.part]++;
    raise_to(&observer->record.load.used_bytes, kill->use.used_bytes);
    note_failure(observer);
    Fork *fork = kill->victim.part == PART_FORK ? fork_for(observer, &kill->victim.process) : NULL;
    if (!fork) {
        observer->record_urgent = true;
        return;
    }
    fork->evidence.by_guard = true;
    note_fork_peak(observer, &fork->weight, kill->bytes);
}

static void take_peaks(Observer *observer, const Peaks *peaks) {
    raise_to(&observer->record.load.used_bytes, peaks->used_bytes);
    for (const ForkPeak *peak = peaks->forks; peak < peaks->forks + peaks->count; peak++) {
        Fork *fork = fork_for(observer, &(Process){.pid = peak->pid, .start_ticks = peak->start_ticks});
        if (fork)
            note_fork_peak(observer, &fork->weight, peak->bytes);
    }
}

void observer_take_report(void *context, const Report *report) {
    Observer *observer = context;
    if (report->kind == REPORT_KILL)
        take_kill(observer, &report->kill);
    else if (report->kind == REPORT_PEAKS)
        take_peaks(observer, &report->peaks);
    raise_to(&observer->record.load.forks, notice_ends(observer));
}

void observer_note_recycled(Observer *observer, const Process *fork) {
    for (size_t i = 0; i < observer->fork_count; i++)
        if (process_same(&observer->forks[i].process, fork))
            observer->forks[i].evidence.by_recycler = true;
}
