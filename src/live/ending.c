#include "live/ending.h"

#include <signal.h>
#include <sys/wait.h>

#include "proc/exit_status.h"

static const struct {
    const char *name;
    const char *words;
} REASONS[REASON_COUNT] = {
    [REASON_IDLE] = {"idle", "it had been idle"},
    [REASON_RECYCLED] = {"recycled", "it was recycled"},
    [REASON_WITH_TIKA] = {"with-tika", "Tika itself ended"},
    [REASON_GUARD] = {"guard", "the guard ended it"},
    [REASON_KERNEL] = {"kernel", "the kernel killed it for want of memory"},
    [REASON_OUT_OF_MEMORY] = {"out-of-memory", "it threw OutOfMemoryError"},
    [REASON_TIMEOUT] = {"timeout", "a document timed out"},
    [REASON_CRASH] = {"crash", "it crashed"},
    [REASON_UNKNOWN] = {"unknown", "the reason is not known"},
};

/* The exit statuses of Tika 4's fork and of Tika 3's server. */
enum { FORK_TIMEOUT = 17, FORK_OUT_OF_MEMORY = 18, FORK_CRASH = 19 };
enum { SERVER_MAX_FILES = 2, SERVER_TIMEOUT = 3, SERVER_OUT_OF_MEMORY = 4 };

static Reason reason_of_exit(int code, const Evidence *evidence) {
    if (code == (evidence->tika_3 ? SERVER_OUT_OF_MEMORY : FORK_OUT_OF_MEMORY))
        return REASON_OUT_OF_MEMORY;
    if (code == (evidence->tika_3 ? SERVER_TIMEOUT : FORK_TIMEOUT))
        return REASON_TIMEOUT;
    if (evidence->tika_3)
        return code == SERVER_MAX_FILES ? REASON_RECYCLED : REASON_UNKNOWN;
    if (code == 0) /* by itself, or because its parent asked it to */
        return evidence->timed_out ? REASON_IDLE : REASON_RECYCLED;
    return code == FORK_CRASH ? REASON_CRASH : REASON_UNKNOWN;
}

/* SIGKILL does not say who sent it, and Tika sends it to every fork that it replaces. */
static Reason reason_of_status(const Evidence *evidence) {
    int status = evidence->status;
    if (status == EXIT_STATUS_UNKNOWN && evidence->was_idle && evidence->timed_out)
        return REASON_IDLE;
    if (status == EXIT_STATUS_UNKNOWN || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
        return evidence->kernel_killed ? REASON_KERNEL : REASON_UNKNOWN;
    if (WIFEXITED(status))
        return reason_of_exit(WEXITSTATUS(status), evidence);
    return WTERMSIG(status) == SIGABRT || WTERMSIG(status) == SIGSEGV ? REASON_CRASH : REASON_UNKNOWN;
}

Reason ending_reason(const Evidence *evidence) {
    if (evidence->by_guard)
        return REASON_GUARD;
    if (evidence->by_recycler)
        return REASON_RECYCLED;
    Reason reason = reason_of_status(evidence);
    if (evidence->mark == MARK_CRASH)
        return REASON_CRASH;
    /* A parser may catch the error, and the fork then lives on. */
    if (evidence->mark == MARK_OUT_OF_MEMORY && !reason_is_ordinary(reason) && reason != REASON_KERNEL)
        return REASON_OUT_OF_MEMORY;
    return evidence->parent_gone && (reason == REASON_UNKNOWN || reason == REASON_RECYCLED) ? REASON_WITH_TIKA : reason;
}

const char *reason_name(Reason reason) {
    return REASONS[reason].name;
}

Reason reason_named(const char *name) {
    Reason reason = 0;
    while (reason < REASON_COUNT && !str_equal(name, REASONS[reason].name))
        reason++;
    return reason;
}

bool reason_is_ordinary(Reason reason) {
    return reason == REASON_IDLE || reason == REASON_RECYCLED || reason == REASON_WITH_TIKA;
}

bool reason_is_of_memory(Reason reason) {
    return reason == REASON_GUARD || reason == REASON_KERNEL || reason == REASON_OUT_OF_MEMORY;
}

char *reason_describe(Reason reason, int status) {
    if (reason != REASON_UNKNOWN || status == EXIT_STATUS_UNKNOWN)
        return str_format("%s", REASONS[reason].words);
    return str_format("%s (%s %d)", REASONS[reason].words, WIFEXITED(status) ? "exit status" : "signal",
                      WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}
