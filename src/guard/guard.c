#include "guard/guard.h"

#include <errno.h>
#include <link.h>
#include <linux/sockios.h>
#include <malloc.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/loop.h"

enum {
    SHORTEST_SLEEP_MS = 2,
    LONGEST_SLEEP_MS = 250, /* no JVM starts faster */
    NO_VICTIM_SLEEP_MS = 10,
    NO_VICTIM_LINGER_MS = 5000, /* so that a use that hovers at the line is said once */
    SQUEEZED_LINGER_MS = 60000,
    CHECK_MS = 1000, /* between two checks of its access and of the daemon */
    SET_ASIDE_BYTES = 384 * 1024,
};

/* However large the limit, no JVM grows by this much while another collects. */
#define NEAR_BYTES (2 * GIB)

/* Near the line, a change of this much is news to the daemon. */
#define NOTABLE_BYTES (16 * MIB)

typedef struct {
    int link;
    GuardConfig config;
    Sampler *sampler;
    uint64_t kills;
    GuardCondition condition;
    uint64_t no_victim_until_ms;
    uint64_t checked_ms;
    pid_t checked_pid; /* the parent at that check */
    bool read_failed;  /* at that check */
    pid_t daemon;
    bool daemon_stopped; /* at that check */
    bool owes_sample;
    uint64_t sent_bytes; /* the use in the last sample sent */
} Guard;

uint64_t guard_room_bytes(const GuardConfig *config, const Use *use) {
    if (use->spare_bytes != UNLIMITED && config->trip_bytes != UNLIMITED)
        return excess_u64(use->spare_bytes, config->limit_bytes - config->trip_bytes);
    return excess_u64(config->trip_bytes, use->used_bytes);
}

bool guard_is_near(const GuardConfig *config, const Use *use) {
    return guard_room_bytes(config, use) < min_u64(config->limit_bytes / 5, NEAR_BYTES);
}

/* The guard runs the code of the program and of the C library, and of no other library. */
static int lock_if_run(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size, (void)context;
    bool is_run = !*object->dlpi_name || str_after(path_name(object->dlpi_name), "libc.so");
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; is_run && segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++)
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            mlock((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz);
    return 0;
}

/* Near the limit, a page fault waits for the kernel to reclaim, or for the disk. */
static void set_memory_aside(void) {
    mallopt(M_MMAP_THRESHOLD, 4 * SET_ASIDE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * SET_ASIDE_BYTES);
    AUTO_FREE char *room = malloc(SET_ASIDE_BYTES);
    if (room)
        explicit_bzero(room, SET_ASIDE_BYTES);
    dl_iterate_phdr(lock_if_run, NULL);
}

/* Signal 0 asks the kernel whether it would deliver one. */
static int probe_signals(const Sampler *sampler) {
    const Tree *tree = &sampler->tree;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++) {
        bool is_jvm = member->role == ROLE_PARENT || member->role == ROLE_FORK;
        int r = is_jvm ? process_signal(sampler->root, &member->process, 0) : 0;
        if (r < 0 && r != -ESRCH)
            return r;
        if (is_jvm && member->untouchable)
            return -EPERM;
    }
    return 0;
}

static void check_access(Guard *guard) {
    const Sampler *sampler = guard->sampler;
    int reading = sampler->tree.failure;
    int signalling = probe_signals(sampler);
    /* A cgroup goes, or cannot be reached any more, when Tika ends. */
    int cgroup = sampler->sample.parent.process.pid && sampler->gauge.failure != -ENOENT ? sampler->gauge.failure : 0;
    int cause = reading ?: signalling ?: cgroup;
    bool may_pass = process_read_may_pass(cause) && !guard->read_failed;
    guard->read_failed = cause != 0;
    if (may_pass)
        return;
    Blindness blindness = reading      ? BLIND_TO_PROCESSES
                          : signalling ? BLIND_NO_SIGNALS
                          : cgroup     ? BLIND_TO_CGROUP
                                       : BLIND_NOT;
    guard->owes_sample |= blindness != guard->condition.blindness;
    guard->condition.blindness = blindness;
    guard->condition.cause = cause;
}

/* A stopped daemon would keep the directory's lock, and let no file follow a limit. */
static void check_daemon(Guard *guard) {
    Process daemon = {0};
    bool stopped = *guard->config.target.scope.mark && process_read("", guard->daemon, &daemon) == 0 && daemon.stopped;
    if (stopped && guard->daemon_stopped && getppid() == guard->daemon)
        kill(guard->daemon, SIGKILL);
    guard->daemon_stopped = stopped;
}

static void report_no_victim(Guard *guard, uint64_t until_ms) {
    if (!guard->condition.no_victim) {
        guard->condition.use = guard->sampler->sample.use;
        guard->owes_sample = true;
    }
    guard->condition.no_victim = true;
    raise_to(&guard->no_victim_until_ms, until_ms);
}

typedef int Killer(Sampler *sampler, const GuardConfig *config, Kill *kill);

static int kill_and_tell(Guard *guard, Killer *killer, Kill *kill) {
    GuardEvent event;
    memset(&event, 0, offsetof(GuardEvent, sample));
    event.kind = GUARD_EVENT_KILL;
    event.kill.serial = guard->kills + 1;
    event.kill.use = guard->sampler->sample.use;
    int r = killer(guard->sampler, &guard->config, &event.kill);
    if (r < 0)
        return r;
    guard->kills++;
    send(guard->link, &event, offsetof(GuardEvent, sample), MSG_DONTWAIT | MSG_NOSIGNAL);
    *kill = event.kill;
    return 0;
}

/* Returns how long to sleep. */
static uint64_t act(Guard *guard, uint64_t now_ms) {
    const GuardConfig *config = &guard->config;
    Kill kill;
    int r = kill_and_tell(guard, kill_process, &kill);
    if (r == -ESRCH)
        report_no_victim(guard, now_ms + NO_VICTIM_LINGER_MS);
    if (r < 0)
        return r == -ESRCH ? NO_VICTIM_SLEEP_MS : SHORTEST_SLEEP_MS;

    /* That fork was not at fault, and its successor will meet the same. */
    if (kill.victim.role == ROLE_FORK && kill.bytes <= config->share_bytes &&
        kill.use.used_bytes <= config->limit_bytes)
        report_no_victim(guard, now_ms + SQUEEZED_LINGER_MS);
    return 0;
}

/* A sample waits for an empty link, so that it never takes the place of a kill while the daemon is held up. */
static void send_sample(Guard *guard) {
    Sample *sample = &guard->sampler->sample;
    int queued_bytes = 0;
    if (ioctl(guard->link, SIOCOUTQ, &queued_bytes) == 0 && queued_bytes)
        return;
    GuardEvent event;
    memset(&event, 0, offsetof(GuardEvent, sample));
    event.kind = GUARD_EVENT_SAMPLE;
    event.config_serial = guard->config.serial;
    event.condition = guard->condition;
    memcpy(&event.sample, sample, sample_size(sample));
    if (send(guard->link, &event, offsetof(GuardEvent, sample) + sample_size(sample), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return;
    sample_drop_settled(sample);
    sample->peak_bytes = 0;
    guard->sampler->news = false;
    guard->owes_sample = false;
    guard->sent_bytes = sample->use.used_bytes;
}

static uint64_t headroom_ms(const Guard *guard, uint64_t used_before_bytes, uint64_t elapsed_ms) {
    uint64_t used_bytes = guard->sampler->sample.use.used_bytes;
    uint64_t seen_per_ms = excess_u64(used_bytes, used_before_bytes) / max_u64(elapsed_ms, 1);
    uint64_t fastest_per_ms = max_u64(guard->config.growth_bytes_per_ms, 2 * seen_per_ms) ?: 1;
    uint64_t room_bytes = guard_room_bytes(&guard->config, &guard->sampler->sample.use);
    return min_u64(max_u64(room_bytes / fastest_per_ms, SHORTEST_SLEEP_MS), LONGEST_SLEEP_MS);
}

/* Returns how long to sleep. */
static uint64_t look(Guard *guard, Look depth) {
    const GuardConfig *config = &guard->config;
    const Sample *sample = &guard->sampler->sample;
    uint64_t before_bytes = sample->use.used_bytes;
    uint64_t before_ms = sample->taken_ms;
    sampler_look(guard->sampler, &config->target, depth);
    if (!guard_room_bytes(config, &sample->use) && depth == LOOK_QUICK)
        sampler_look(guard->sampler, &config->target, LOOK_THOROUGH);
    kill_ended_members(guard->sampler);

    uint64_t now_ms = sample->taken_ms;
    bool tripped = !guard_room_bytes(config, &sample->use);
    uint64_t sleep_ms = tripped ? act(guard, now_ms) : headroom_ms(guard, before_bytes, now_ms - before_ms);
    if (now_ms - guard->checked_ms >= CHECK_MS || sample->parent.process.pid != guard->checked_pid) {
        check_access(guard);
        check_daemon(guard);
        if (config->trip_bytes != UNLIMITED)
            kill_and_tell(guard, kill_stuck_fork, &(Kill){0});
        guard->checked_ms = now_ms;
        guard->checked_pid = sample->parent.process.pid;
    }
    if (guard->condition.no_victim && now_ms >= guard->no_victim_until_ms) {
        guard->condition.no_victim = false;
        guard->owes_sample = true;
    }
    bool has_changed = distance_u64(sample->use.used_bytes, guard->sent_bytes) >= NOTABLE_BYTES;
    if (guard->owes_sample || guard->sampler->news || (has_changed && guard_is_near(config, &sample->use)))
        send_sample(guard);
    return sleep_ms;
}

/* Returns false once the daemon has gone. */
static bool take_config(Guard *guard) {
    ssize_t length = 0;
    do
        length = recv(guard->link, &guard->config, sizeof guard->config, MSG_DONTWAIT);
    while (length > 0);
    guard->owes_sample = true;
    return length < 0 && errno == EAGAIN;
}

int guard_run(const char *root, int link, const Sample *earlier) {
    AUTO(sampler_free) Sampler *sampler = sampler_new(root, earlier);
    Guard guard = {.link = link, .sampler = sampler, .daemon = getppid()};
    set_memory_aside();
    int r = gauge_start_thread(&sampler->gauge);
    for (uint64_t due_ms = NEVER; r == 0;) {
        Wait wait = {.until_ms = due_ms};
        wait_for_fd(&wait, link);
        wait_for_fd(&wait, guard.config.serial ? sampler->events : -1);
        wait_sleep(&wait);
        if (wait_woke_for(&wait, link) && !take_config(&guard))
            break;
        if (!guard.config.serial)
            continue;
        bool asked = wait_woke_for(&wait, link) || wait_woke_for(&wait, sampler->events);
        uint64_t sleep_ms = look(&guard, asked ? LOOK_THOROUGH : LOOK_QUICK);
        due_ms = clock_now_ms() + sleep_ms;
    }
    return r;
}
