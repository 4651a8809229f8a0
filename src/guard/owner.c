#include "guard/owner.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "guard/leftovers.h"
#include "guard/loop.h"
#include "guard/news.h"

/* A guard that dies sooner than this after its start is not started again at once. */
enum { RESTART_GAP_MS = 1000 };

/* For `journalctl MESSAGE_ID=...`. It is part of the interface. */
#define KILL_ID "5b1f0c7e2a9d4e63b8c41d7f90a2e35c"

int owner_start(Owner *owner, Error *error) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    signal(SIGCHLD, SIG_DFL);
    owner->link = -1;
    owner->events = epoll_create1(EPOLL_CLOEXEC);
    owner->child_signals = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
    int r = owner->events < 0 || owner->child_signals < 0 ? -errno : epoll_add(owner->events, owner->child_signals);
    return r < 0 ? error_system(error, r, "cannot start the guard") : 0;
}

static void end_guard(Owner *owner) {
    if (owner->guard) {
        kill(owner->guard, SIGKILL);
        waitpid(owner->guard, NULL, 0);
    }
    epoll_close(owner->events, &owner->link);
    owner->guard = 0;
    owner->order_sent = false;
    owner->last_serial = 0;
    owner->condition = (Condition){0};
}

void owner_stop(Owner *owner) {
    if (!owner->events)
        return;
    end_guard(owner);
    close_fd(&owner->child_signals);
    close_fd(&owner->events);
    owner->events = 0;
}

static void become_guard(const Owner *owner, int link) {
    /* The lock, the socket and the owner's end of the link must all go when the owner does. */
    descriptors_close_all_but(link);
    prctl(PR_SET_NAME, "tika-guard");
    int r = guard_loop(owner->root, link);
    close(link);
    if (r == 0 && owner->on_orphaned)
        owner->on_orphaned(owner->context);
    _exit(r < 0);
}

static int start_guard(Owner *owner) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    AUTO_CLOSE int guards_end = ends[1];
    owner->link = ends[0];
    pid_t pid = fork();
    if (pid == 0)
        become_guard(owner, guards_end);
    int r = pid < 0 ? -errno : epoll_add(owner->events, owner->link);
    owner->guard = pid < 0 ? 0 : pid;
    if (r < 0)
        end_guard(owner);
    return r;
}

static bool orders_equal(const Order *a, const Order *b) {
    return process_same(&a->top, &b->top) && a->limit_bytes == b->limit_bytes && a->share_bytes == b->share_bytes &&
           a->fresh_bytes == b->fresh_bytes && a->growth_bytes_per_ms == b->growth_bytes_per_ms && a->mode == b->mode &&
           a->two_pools == b->two_pools && a->parent_parses == b->parent_parses && str_equal(a->cgroup, b->cgroup);
}

void owner_order(Owner *owner, const Order *order) {
    uint64_t now_ms = clock_ms(CLOCK_MONOTONIC);
    if (!owner->guard && (!owner->started_ms || now_ms - owner->started_ms >= RESTART_GAP_MS)) {
        owner->started_ms = now_ms;
        owner->start_failure = start_guard(owner);
    }
    if (owner->order_sent && orders_equal(order, &owner->order))
        return;
    owner->order = *order;
    owner->order_sent = owner->guard && send(owner->link, order, sizeof *order, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

bool owner_is_behind(const Owner *owner) {
    return !owner->order_sent;
}

bool owner_is_guarding(const Owner *owner) {
    return owner->guard && owner->condition.blindness == BLIND_NOT;
}

static void take_kill(Owner *owner, const Kill *kill) {
    if (kill->serial > owner->last_serial + 1)
        log_line(LOG_WARNING, "guard: ended %ju more while its owner was held up",
                 (uintmax_t)(kill->serial - owner->last_serial - 1));
    owner->last_serial = kill->serial;
    AUTO_FREE char *news = news_of_kill(kill, &owner->order);
    AUTO_FREE char *message = str_format("tika-sizer: guard: %s", news);
    AUTO(strings_free) Strings fields = {0};
    strings_add(&fields, "MESSAGE_ID=" KILL_ID);
    strings_add(&fields, "TIKA_SIZER_VICTIM_PID=%d", kill->victim.process.pid);
    strings_add(&fields, "TIKA_SIZER_VICTIM_BYTES=%ju", (uintmax_t)kill->bytes);
    leftovers_remove(owner->root, kill);
    log_entry(&(LogEntry){.priority = LOG_WARNING, .message = message, .fields = &fields});
    kills_add(&owner->kills, news);
}

static bool take_reports(Owner *owner) {
    Report report;
    bool any = false;
    ssize_t length = 0;
    while ((length = recv(owner->link, &report, sizeof report, MSG_DONTWAIT)) > 0) {
        any = any || report.kind != REPORT_PEAKS;
        if (report.kind == REPORT_KILL)
            take_kill(owner, &report.kill);
        else if (report.kind == REPORT_CONDITION)
            owner->condition = report.condition;
        owner->on_report(owner->listener, &report);
    }
    if (length == 0) /* SIGCHLD follows */
        epoll_close(owner->events, &owner->link);
    return any;
}

static bool notice_loss(Owner *owner) {
    struct signalfd_siginfo signals[4];
    siginfo_t change = {0};
    if (read(owner->child_signals, signals, sizeof signals) < 0 || !owner->guard ||
        waitid(P_PID, (id_t)owner->guard, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) < 0 || !change.si_pid)
        return false;
    log_line(LOG_WARNING, "guard: its process %d %s; starting another", owner->guard,
             change.si_code == CLD_STOPPED  ? "was stopped"
             : change.si_code == CLD_EXITED ? "failed"
                                            : "was killed");
    end_guard(owner);
    return true;
}

bool owner_dispatch(Owner *owner) {
    bool news = take_reports(owner);
    bool lost = notice_loss(owner);
    if (lost)
        owner_order(owner, &owner->order);
    return news || lost;
}

void owner_review(const Owner *owner, Findings *findings) {
    news_of_condition(&owner->condition, &owner->order, findings);
    AUTO_FREE char *absent = owner->start_failure
                                 ? str_format("its process cannot start (%s)", strerror(-owner->start_failure))
                                 : str_format("its process keeps ending");
    if (owner->started_ms && !owner->guard)
        RAISE(findings, FINDING_GUARD_BLIND, absent, "allow the sizer one more process and one more thread");
}
