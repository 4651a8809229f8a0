/* The daemon under exec: a process beside Tika, whose guard takes its place if it is lost. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "daemon/daemon.h"
#include "files/socket.h"

enum { START_WAIT_MS = 3000 };

static void give_up_guarding(Daemon *daemon, int cause) {
    daemon->start_failure = cause;
    daemon->looping = false;
    daemon_update(daemon, NO_RETRY, &(Error){0});
}

static void take_over_from_daemon(void *context);

static void run_beside(Daemon *daemon, int started) {
    Error error = {0};
    prctl(PR_SET_NAME, "tika-sizer");
    daemon->options.strict = false;
    daemon->monitor.take_over = take_over_from_daemon;
    daemon->monitor.context = daemon;
    int r = daemon_run(daemon, started, &error);
    if (r < 0) {
        log_line(LOG_ERR, "%s", error.text);
        give_up_guarding(daemon, r);
    }
    monitor_stop(&daemon->monitor);
}

/* This runs in the guard's process. Of the state that it was forked with, the descriptors are closed and the history is
 * old. */
static void take_over_from_daemon(void *context) {
    const Daemon *lost = context;
    log_line(LOG_WARNING, "guard: the daemon was killed or stopped; starting another");
    Daemon *daemon = daemon_new(lost->kind, &lost->options, lost->sources, lost->setup);
    daemon->standing = lost->standing;
    daemon->command = lost->command;
    daemon->gather = lost->gather;
    daemon->gatekeeper = gatekeeper_inherit(&lost->gatekeeper);
    daemon->announced = lost->announced;
    daemon->api.posted = lost->api.posted;
    daemon->api.posted.kills = 0;
    run_beside(daemon, -1);
}

/* It must hold open nothing of Tika's but the log, and get no signal that is meant for Tika. */
static void detach(const Daemon *daemon) {
    int kept[HELD_COUNT + 2] = {daemon->publisher.directory.fd, daemon->publisher.directory.lock};
    memcpy(kept + 2, daemon->gatekeeper.sockets, sizeof daemon->gatekeeper.sockets);
    setsid();
    descriptors_close_all_but(kept, COUNT_OF(kept));
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
}

/* Waits for the daemon's first update, so that the guard runs before Tika does. Returns 0 or an errno, as an exit
 * status. */
static int fork_daemon(Daemon *daemon) {
    int started[2];
    if (pipe2(started, O_CLOEXEC) < 0)
        return errno;
    pid_t pid = fork();
    if (pid < 0)
        return errno;
    close(started[pid > 0]);
    if (pid == 0)
        run_beside(daemon, started[1]);
    else
        wait_readable(started[0], clock_now_ms() + START_WAIT_MS);
    return 0;
}

static int start(Daemon *daemon) {
    int r = process_read("", getpid(), &daemon->command);
    if (r < 0)
        return r;
    /* By way of a child that ends at once, so that Tika has no child that it does not know of. */
    pid_t between = fork();
    if (between == 0) {
        detach(daemon);
        _exit(fork_daemon(daemon));
    }
    if (between < 0)
        return -errno;
    int status = 0; /* stays so where SIGCHLD is ignored */
    TEMP_FAILURE_RETRY(waitpid(between, &status, 0));
    return -WEXITSTATUS(status);
}

void daemon_start_beside(Daemon *daemon) {
    int r = start(daemon);
    const GateCounts *counts = daemon->gatekeeper.counts;
    if (counts && !counts->gate.pid) { /* Tika must then have its own port */
        gatekeeper_give_up(&daemon->gatekeeper);
        daemon->setup->choices.policy.gate = false;
    }
    if (r < 0)
        give_up_guarding(daemon, r);
}

void daemon_dismiss_earlier(const char *output_dir) {
    pid_t pid = socket_listener_pid(output_dir);
    json_auto_t *status = pid > 0 ? socket_ask(output_dir) : NULL;
    if (json_is_false(json_object_get(status, "commandRuns")) && socket_listener_pid(output_dir) == pid)
        kill(pid, SIGTERM);
}
