#include "guard/activity.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/units.h"

enum {
    TICK_MS = 10,
    /* The timers of an idle JVM take less than a fiftieth of a CPU, and now and then add up to a tick or two. */
    MS_PER_IDLE_TICK = 500,
    STRAY_TICKS = 2,
    EXITING_MS = 2000, /* a fork that exits by itself wakes this long before it has gone, at most */
    THRASHING_CHECK_MS = 2000,
    THRASHING_CHECK_MS_PER_THREAD = 20, /* a check reads every thread, and a JVM has one for each child */
    THRASHING_PERCENT = 98,             /* at which the JVM's Parallel collector gives up too */
    /* One full collection takes a few seconds for each GiB, so this is room for several. */
    STUCK_MS = 10000,
    STUCK_MS_PER_GIB = 10000,
    FAILURE_LIFE_MS = 60000, /* a JVM that has worked on for this long has got over the error */
};

uint64_t cpu_use_update(CpuUse *use, uint64_t ticks, uint64_t now_ms) {
    bool is_first = !use->sampled_ms;
    uint64_t idle_ticks = use->idle_ticks + now_ms / MS_PER_IDLE_TICK - use->sampled_ms / MS_PER_IDLE_TICK;
    bool is_active = is_first || ticks > idle_ticks + STRAY_TICKS;
    use->sampled_ms = now_ms;
    use->idle_ticks = is_active ? ticks : min_u64(ticks, idle_ticks);
    if (is_active)
        use->last_active_ms = now_ms;
    return is_active && !is_first ? (ticks - idle_ticks) * TICK_MS : 0;
}

static Text read_of_thread(const char *root, pid_t pid, pid_t thread, const char *name) {
    AUTO_FREE char *directory = str_format("%s/proc/%d/task/%d", root, pid, thread);
    Text content = {0};
    file_read_small(directory, name, &content);
    return content;
}

/* The launcher's thread only waits. Java's main thread is the next, and /proc lists threads as they were started.
 * Documents go to a thread of an executor in a pipes fork, or of Jetty in Tika 3's server. */
static void find_threads(const char *root, pid_t pid, Activity *activity) {
    AUTO(strings_free) Strings threads = process_entries(root, pid, "task");
    for (size_t i = threads.count; i-- > 1;) {
        activity->main.id = (pid_t)strtol(threads.items[i], NULL, 10);
        if (activity->begun)
            continue;
        AUTO(text_free) Text name = read_of_thread(root, pid, activity->main.id, "comm");
        activity->begun = str_after(text_str(&name), "pool-") || str_after(text_str(&name), "qtp");
    }
}

static bool is_awake(const MainThread *main, uint64_t now_ms) {
    return main->woke_ms && now_ms < main->woke_ms + ACTIVITY_SAMPLE_MS;
}

/* `before_ms` is the time of the look before, or of this one if it is the first. */
static void follow_main_thread(MainThread *main, const char *root, pid_t pid, uint64_t before_ms, uint64_t now_ms) {
    AUTO(text_free) Text status = read_of_thread(root, pid, main->id, "status");
    uint64_t wakeups = line_number(text_str(&status), "voluntary_ctxt_switches:", main->wakeups);
    if (wakeups == main->wakeups)
        return;
    if (!is_awake(main, before_ms)) {
        main->awake_since_ms = now_ms;
        main->slept_since_ms = main->woke_after_ms ?: now_ms;
    }
    main->wakeups = wakeups;
    main->woke_after_ms = before_ms;
    main->woke_ms = now_ms;
}

typedef struct {
    uint64_t ran_ms;
    uint64_t waited_ms; /* for a CPU */
} CollectorTimes;

/* Serial collects in the VM's own thread. */
static CollectorTimes collector_times_of(const char *root, pid_t pid) {
    AUTO(strings_free) Strings threads = process_entries(root, pid, "task");
    CollectorTimes sum = {0};
    for (size_t i = 0; i < threads.count; i++) {
        pid_t thread = (pid_t)strtol(threads.items[i], NULL, 10);
        AUTO(text_free) Text comm = read_of_thread(root, pid, thread, "comm");
        const char *name = text_str(&comm);
        if (!str_after(name, "VM Thread") && !str_after(name, "GC Thread") && !str_after(name, "G1 "))
            continue;
        AUTO(text_free) Text nanoseconds = read_of_thread(root, pid, thread, "schedstat");
        char *rest = NULL;
        sum.ran_ms += strtoull(text_str(&nanoseconds), &rest, 10) / 1000000;
        sum.waited_ms += strtoull(rest, NULL, 10) / 1000000;
    }
    return sum;
}

/* A share of the JVM's CPU is no proof by itself, as one short collection is all the CPU of a JVM that waits for
 * tesseract. So the collector must also have run, or waited for a CPU, for half of the time since each check. */
static void follow_thrashing(Thrashing *thrashing, const char *root, const Process *jvm, uint64_t now_ms) {
    uint64_t gap_ms = now_ms - thrashing->checked_ms;
    if (gap_ms < max_u64(THRASHING_CHECK_MS, jvm->threads * THRASHING_CHECK_MS_PER_THREAD))
        return;
    CollectorTimes times = collector_times_of(root, jvm->pid);
    uint64_t runnable_ms = times.ran_ms + times.waited_ms;
    uint64_t all_cpu_ms = excess_u64(jvm->cpu_ticks, thrashing->began_ticks + STRAY_TICKS) * TICK_MS;
    bool has_paused = excess_u64(runnable_ms, thrashing->runnable_ms) < gap_ms / 2;
    bool has_progressed = excess_u64(times.ran_ms, thrashing->began_ran_ms) * 100 < all_cpu_ms * THRASHING_PERCENT;
    if (!thrashing->began_ms || has_paused || has_progressed)
        *thrashing = (Thrashing){.began_ms = now_ms, .began_ticks = jvm->cpu_ticks, .began_ran_ms = times.ran_ms};
    thrashing->checked_ms = now_ms;
    thrashing->runnable_ms = runnable_ms;
}

void activity_update(Activity *activity, const char *root, const Tree *tree, const Member *fork, Mode mode,
                     uint64_t now_ms) {
    pid_t pid = fork->process.pid;
    bool had_begun = activity->begun;
    if (!had_begun)
        find_threads(root, pid, activity);
    if (mode == MODE_PER_CLIENT)
        follow_main_thread(&activity->main, root, pid, activity->cpu.sampled_ms ?: now_ms, now_ms);

    uint64_t ticks = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].fork_pid == pid)
            ticks += tree->members[i].process.cpu_ticks;
    uint64_t worked_ms = cpu_use_update(&activity->cpu, ticks, now_ms);
    activity->worked_ms += had_begun ? worked_ms : 0;
    activity->quiet = !cpu_use_is_active(&activity->cpu);
    activity->busy = !activity->quiet || is_awake(&activity->main, now_ms);

    /* A collector that is short of CPU may look quiet for a moment. */
    if (now_ms < activity->cpu.last_active_ms + THRASHING_CHECK_MS)
        follow_thrashing(&activity->thrashing, root, &fork->process, now_ms);
    else
        activity->thrashing = (Thrashing){0};
}

uint64_t activity_busy_ms(const Activity *activity, uint64_t gone_ms) {
    return is_awake(&activity->main, activity->cpu.sampled_ms) ? excess_u64(gone_ms, activity->main.awake_since_ms) : 0;
}

uint64_t activity_idle_ms(const Activity *activity, uint64_t gone_ms) {
    const MainThread *main = &activity->main;
    uint64_t since_ms = gone_ms <= main->awake_since_ms + EXITING_MS ? main->slept_since_ms : main->woke_after_ms;
    return since_ms ? excess_u64(gone_ms, since_ms) : 0;
}

bool activity_is_stuck(const Activity *activity, uint64_t bytes, uint64_t failed_ms) {
    const Thrashing *thrashing = &activity->thrashing;
    if (thrashing->checked_ms - thrashing->began_ms >= STUCK_MS + bytes / MIB * STUCK_MS_PER_GIB / (GIB / MIB))
        return true;
    /* The error may have hit the thread that would exit. If a parser has caught it instead, an idle JVM is no loss. */
    uint64_t still_since_ms = max_u64(activity->cpu.last_active_ms, failed_ms);
    return failed_ms && still_since_ms < failed_ms + FAILURE_LIFE_MS &&
           activity->cpu.sampled_ms >= still_since_ms + STUCK_MS;
}
