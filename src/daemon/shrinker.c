#include "daemon/shrinker.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "tika/collector.h"

enum {
    YOUNG_MS = 1000, /* it may not listen yet */
    UNMAP_MS = 250,  /* G1 gives memory back a tenth of a second after the collection */
    ANSWER_MS = 30000,
    SHORTEST_GAP_MS = 1000,
    LONGEST_GAP_MS = 60000,
    IDLE_MS = 5000,
    PAUSE_MS = 400, /* between two documents */
};

/* Less is not worth a collection. */
#define GAIN_BYTES (32 * MIB)

/* A JVM that has only started holds this much. */
#define BARE_JVM_BYTES (64 * MIB)

/* Version 1 of the protocol has a command and three arguments. A JVM that lacks the second line has done the first. */
#define REQUEST(first) "1\0jcmd\0" first "GC.run\nSystem.trim_native_heap\0\0"
static const char PLAIN_REQUEST[] = REQUEST("");

/* A JVM keeps up to 70% of its heap free, so one with a third of it alive would give nothing back. These cannot be its
 * options from the start, where they would stop it beside one of the user's that we have not seen yet. */
static const char THRIFTY_REQUEST[] = REQUEST("VM.set_flag MinHeapFreeRatio " THRIFTY_MIN_FREE "\n"
                                              "VM.set_flag MaxHeapFreeRatio " THRIFTY_MAX_FREE "\n");

static pid_t own_pid_of(const char *root, pid_t pid) {
    AUTO_FREE char *directory = process_dir(root, pid);
    AUTO(text_free) Text status = {0};
    file_read_small(directory, "status", &status);
    const char *ids = line_value(text_str(&status), "NSpid:");
    const char *last = ids ? memrchr(ids, '\t', strcspn(ids, "\n")) ?: ids : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : pid;
}

/* HotSpot listens in /tmp, whatever java.io.tmpdir says. */
static struct sockaddr_un address_of(const char *root, pid_t through, pid_t own_pid) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/proc/%d/root/tmp/.java_pid%d", root, through, own_pid);
    return address;
}

static int connect_to(const struct sockaddr_un *address) {
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int r = fd < 0 || connect(fd, (const struct sockaddr *)address, sizeof *address) < 0 ? -errno : fd;
    if (r < 0)
        close_fd(&fd);
    return r;
}

static int send_request(const char *root, Shrinkable *jvm) {
    struct sockaddr_un address = address_of(root, jvm->process.pid, jvm->own_pid);
    int fd = connect_to(&address);
    if (fd < 0)
        return fd;
    /* Anyone can make a socket of that name. */
    struct ucred peer = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    const char *request = jvm->is_thrifty ? THRIFTY_REQUEST : PLAIN_REQUEST;
    size_t size = jvm->is_thrifty ? sizeof THRIFTY_REQUEST : sizeof PLAIN_REQUEST;
    int r = peer.pid != jvm->process.pid ? -EADDRINUSE : send(fd, request, size, MSG_NOSIGNAL) < 0 ? -errno : fd;
    if (r < 0)
        close(fd);
    return r;
}

static void ask(Shrinker *shrinker, const char *root, Shrinkable *jvm, Held held, uint64_t now_ms) {
    jvm->fd = send_request(root, jvm);
    jvm->asked_ms = now_ms;
    jvm->before_bytes = held.own_bytes;
    jvm->after = held;
    if (jvm->fd >= 0) {
        shrinker->requests++;
        return;
    }
    jvm->gap_ms = LONGEST_GAP_MS;
    if (!process_gone(root, &jvm->process))
        shrinker->failure = jvm->fd;
}

/* A JVM answers "0" and hangs up. It hangs up at once on another user, or another group. */
static void take_answer(Shrinker *shrinker, Shrinkable *jvm, uint64_t now_ms) {
    char answer[256];
    ssize_t length = recv(jvm->fd, answer, sizeof answer, 0);
    if (length < 0 && errno == EAGAIN && now_ms < jvm->asked_ms + ANSWER_MS)
        return;
    if (length > 0)
        shrinker->failure = 0;
    else if (now_ms < jvm->asked_ms + UNMAP_MS)
        shrinker->failure = -EACCES;
    close_fd(&jvm->fd);
    jvm->settled_ms = now_ms + UNMAP_MS;
}

static void weigh_outcome(Shrinker *shrinker, Shrinkable *jvm, uint64_t bytes) {
    uint64_t gain_bytes = excess_u64(jvm->before_bytes, bytes);
    shrinker->freed_bytes += gain_bytes;
    jvm->gap_ms = gain_bytes >= GAIN_BYTES ? SHORTEST_GAP_MS : min_u64(2 * jvm->gap_ms, LONGEST_GAP_MS);
    jvm->after.own_bytes = bytes;
    jvm->asked_ms = jvm->settled_ms;
    jvm->settled_ms = 0;
    jvm->worked_ms = 0; /* what it has just done was our doing */
}

static bool can_give(const Shrinkable *jvm, Held held, uint64_t now_ms) {
    return held.own_bytes >= BARE_JVM_BYTES + GAIN_BYTES && now_ms >= process_start_ms(&jvm->process) + YOUNG_MS;
}

/* What was alive at the last collection may be garbage now, so a JVM that has not grown can still be worth asking. That
 * is likeliest when it has stopped work, or when another grows, as the parent does on a fork's result. */
static bool is_worth_asking(const Shrinkable *jvm, Held held, Urgency urgency, uint64_t now_ms) {
    bool has_grown = held.own_bytes >= jvm->after.own_bytes + GAIN_BYTES;
    bool others_have_grown = held.others_bytes >= jvm->after.others_bytes + GAIN_BYTES;
    bool has_worked = jvm->worked_ms > jvm->asked_ms;
    uint64_t rested_ms = now_ms - jvm->worked_ms;
    uint64_t since_ms = excess_u64(now_ms, jvm->asked_ms);
    if (urgency == SHRINK_IF_IDLE)
        return has_worked && rested_ms >= IDLE_MS && (has_grown || since_ms >= LONGEST_GAP_MS);
    if (has_grown && (urgency == SHRINK_NOW || since_ms >= jvm->gap_ms))
        return true;
    if (urgency == SHRINK_NOW)
        return has_worked && since_ms >= jvm->gap_ms;
    return has_worked && (others_have_grown || rested_ms >= PAUSE_MS);
}

static Shrinkable *entry_for(Shrinker *shrinker, const char *root, const Process *process) {
    for (size_t i = 0; i < shrinker->count; i++)
        if (process_same(&shrinker->jvms[i].process, process))
            return &shrinker->jvms[i];
    shrinker->jvms = array_grow(shrinker->jvms, shrinker->count, sizeof *shrinker->jvms);
    shrinker->jvms[shrinker->count] = (Shrinkable){
        .process = *process, .own_pid = own_pid_of(root, process->pid), .fd = -1, .gap_ms = SHORTEST_GAP_MS};
    return &shrinker->jvms[shrinker->count++];
}

static void step_one(Shrinker *shrinker, const char *root, const Sample *sample, const Weight *weight,
                     Urgency urgency) {
    uint64_t now_ms = sample->taken_ms;
    Shrinkable *jvm = entry_for(shrinker, root, &weight->process);
    Held held = {.own_bytes = weight->bytes - weight->children_bytes};
    held.others_bytes =
        excess_u64(sample->use.role_bytes[ROLE_PARENT] + sample->use.role_bytes[ROLE_FORK], held.own_bytes);
    /* A tick is 10 ms, so this is a fiftieth of a CPU. */
    if (!jvm->seen_ms || weight->process.cpu_ticks > jvm->cpu_ticks + 2 + (now_ms - jvm->seen_ms) / 500)
        jvm->worked_ms = now_ms;
    /* Ticks beyond that share add up, or frequent looks would each see too few. */
    uint64_t excused_ticks = jvm->worked_ms == now_ms ? UINT64_MAX : jvm->cpu_ticks + now_ms / 500 - jvm->seen_ms / 500;
    jvm->cpu_ticks = min_u64(weight->process.cpu_ticks, excused_ticks);
    jvm->seen_ms = now_ms;
    bool needs_thrift = urgency == SHRINK_NOW && shrinker->may_tune && !jvm->is_thrifty;
    if (jvm->fd >= 0) {
        take_answer(shrinker, jvm, now_ms);
    } else if (jvm->settled_ms) {
        if (now_ms >= jvm->settled_ms)
            weigh_outcome(shrinker, jvm, held.own_bytes);
    } else if (can_give(jvm, held, now_ms) && (needs_thrift || is_worth_asking(jvm, held, urgency, now_ms))) {
        jvm->is_thrifty |= needs_thrift;
        ask(shrinker, root, jvm, held, now_ms);
    }
}

/* Tika kills the forks that it replaces, and each would leave its socket behind. */
static void forget_the_gone(Shrinker *shrinker, const char *root, const Sample *sample) {
    size_t kept = 0;
    for (Shrinkable *jvm = shrinker->jvms; jvm < shrinker->jvms + shrinker->count; jvm++) {
        if (jvm->seen_ms == sample->taken_ms) {
            shrinker->jvms[kept++] = *jvm;
            continue;
        }
        struct sockaddr_un address = address_of(root, sample->parent.process.pid, jvm->own_pid);
        struct stat status;
        AUTO_CLOSE int fd = connect_to(&address);
        if (fd == -ECONNREFUSED && lstat(address.sun_path, &status) == 0 && S_ISSOCK(status.st_mode))
            unlink(address.sun_path);
        close_fd(&jvm->fd);
    }
    shrinker->count = kept;
}

void shrinker_step(Shrinker *shrinker, const char *root, const Sample *sample, Urgency urgency) {
    if (sample->parent.process.pid && sample->parent.program != PROGRAM_OTHER)
        step_one(shrinker, root, sample, &sample->parent, urgency);
    for (const Fork *fork = sample->forks; fork < sample->forks + sample->fork_count; fork++)
        if (!fork->gone_ms)
            step_one(shrinker, root, sample, &fork->weight, urgency);
    forget_the_gone(shrinker, root, sample);
}

bool shrinker_is_busy(const Shrinker *shrinker) {
    for (size_t i = 0; i < shrinker->count; i++)
        if (shrinker->jvms[i].fd >= 0 || shrinker->jvms[i].settled_ms)
            return true;
    return false;
}

uint64_t shrinker_stirred_ms(const Shrinker *shrinker) {
    uint64_t stirred_ms = 0;
    for (size_t i = 0; i < shrinker->count; i++)
        raise_to(&stirred_ms, max_u64(shrinker->jvms[i].worked_ms, shrinker->jvms[i].asked_ms));
    return stirred_ms;
}

static const char *why_no_shrinking(int failure) {
    if (failure == -ENOENT || failure == -ECONNREFUSED)
        return "a JVM has no attach socket: its /tmp is read-only or was cleaned, or it lacks -XX:+StartAttachListener";
    if (failure == -EACCES || failure == -EPERM)
        return "a JVM refuses the sizer, which needs Tika's user and group ids";
    return failure == -EADDRINUSE ? "another process listens at a JVM's attach socket" : strerror(-failure);
}

json_t *shrinking_to_json(const Shrinker *shrinker) {
    return json_pack("{so so ss*}", "requests", json_unsigned(shrinker->requests), "freedBytes",
                     json_unsigned(shrinker->freed_bytes), "problem",
                     shrinker->failure ? why_no_shrinking(shrinker->failure) : NULL);
}

void shrinker_free(Shrinker *shrinker) {
    for (size_t i = 0; i < shrinker->count; i++)
        close_fd(&shrinker->jvms[i].fd);
    free(shrinker->jvms);
    *shrinker = (Shrinker){0};
}
