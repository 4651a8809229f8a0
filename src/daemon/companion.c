#include "daemon/companion.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

enum {
    START_WAIT_MS = 2000,
    WITHOUT_PIDFD_MS = 250, /* between looks at whether Tika still runs, where the kernel cannot tell us */
};

typedef struct {
    Inputs inputs;
    State state;
    Snapshot snapshot;
    Posted posted;
    uint64_t due_ms;     /* the next run */
    uint64_t api_due_ms; /* the next exchange, at the earliest */
    bool failing;
    int starting; /* exec waits for this pipe to close, so that the guard runs before Tika does */
} Companion;

static bool tika_runs(const Companion *companion) {
    return process_alive("", &companion->inputs.settings.command);
}

/* The guard is another process, so the wait holds up only the files and the log. */
static void talk_to_api(Companion *companion, uint64_t now_ms) {
    const Settings *settings = &companion->inputs.settings;
    ApiReport *report = &companion->state.gather.api;
    News news = {.findings = &companion->snapshot.findings, .kills = &companion->state.resident.owner.kills};
    if (!settings->kube_container)
        return;
    if (now_ms >= companion->api_due_ms) {
        companion->api_due_ms = now_ms + settings->interval_ms;
        api_get_pod(report, settings, now_ms + API_WAIT_MS);
    }
    if (!*report->error.text && events_due(&companion->posted, news))
        api_post_events(report, settings, &companion->posted, news, now_ms + API_WAIT_MS);
}

static void update(Companion *companion) {
    Error error = {0};
    int r = pipeline_run(&companion->inputs, &companion->state, &companion->snapshot, &error);
    if (r < 0 && !companion->failing)
        log_line(LOG_ERR, "%s", error.text);
    companion->failing = r < 0;
    close_fd(&companion->starting);
    uint64_t now_ms = clock_ms(CLOCK_MONOTONIC);
    companion->due_ms = now_ms + pipeline_patience_ms(&companion->inputs, &companion->state, r);
    talk_to_api(companion, now_ms);
}

static int open_stop_signals(void) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGINT);
    sigaddset(&mask, SIGTERM);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    return signalfd(-1, &mask, SFD_CLOEXEC);
}

static void loop(Companion *companion) {
    State *state = &companion->state;
    AUTO_CLOSE int stop = open_stop_signals();
    AUTO_CLOSE int tika = (int)syscall(SYS_pidfd_open, companion->inputs.settings.command.pid, 0);
    for (bool news = true; tika_runs(companion);) {
        if (news || clock_ms(CLOCK_MONOTONIC) >= companion->due_ms)
            update(companion);
        struct pollfd sources[] = {{.fd = stop, .events = POLLIN},
                                   {.fd = state->inotify.fd, .events = POLLIN},
                                   {.fd = state->resident.events, .events = POLLIN},
                                   {.fd = tika, .events = POLLIN}};
        uint64_t wait_ms = companion->due_ms - min_u64(clock_ms(CLOCK_MONOTONIC), companion->due_ms);
        poll(sources, COUNT_OF(sources), (int)min_u64(wait_ms, tika < 0 ? WITHOUT_PIDFD_MS : INT32_MAX));
        if (sources[0].revents) {
            pipeline_leave(&companion->inputs, state, &companion->snapshot);
            return;
        }
        news = sources[1].revents && state_take_change(state, &companion->snapshot);
        if (sources[2].revents && resident_dispatch(&state->resident, &companion->snapshot, &state->directory))
            news = true;
    }
    resident_leave(&state->resident, &companion->snapshot, &state->directory);
}

static void succeed(void *context);

static void own(Companion *companion) {
    Error error = {0};
    prctl(PR_SET_NAME, "tika-sizer");
    companion->state.resident.owner = (Owner){.on_orphaned = succeed, .context = companion};
    if (state_settle_in(&companion->state, &companion->inputs, &error) == 0) {
        loop(companion);
        resident_stop(&companion->state.resident);
        return;
    }
    companion->state.unguarded = true;
    RAISE(&companion->state.standing, FINDING_GUARD_BLIND, error.text, "allow the sizer more open files");
    update(companion);
}

/* The guard's process takes the place of an owner that was killed. Of the state that it was forked with, the
 * descriptors are closed and the history is old. */
static void succeed(void *context) {
    Companion *companion = context;
    if (!tika_runs(companion))
        return;
    log_line(LOG_WARNING, "guard: its owner was killed; starting another");
    companion->starting = -1;
    State before = companion->state;
    companion->state = state_new(&companion->inputs);
    companion->state.gather = before.gather;
    companion->state.announced = before.announced;
    companion->posted.kills = 0;
    own(companion);
}

/* It must hold open nothing of Tika's but the log, and get no signal that is meant for Tika. */
static void detach(const State *state) {
    setsid();
    descriptors_close_all_but(state->directory.fd);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* Returns 0 or an errno, as an exit status. */
static int start_owner(Companion *companion) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno;
    companion->starting = ends[1];
    pid_t owner = fork();
    if (owner < 0)
        return errno;
    close(ends[owner > 0]);
    if (owner == 0)
        own(companion);
    else
        poll(&(struct pollfd){.fd = ends[0]}, 1, START_WAIT_MS);
    return 0;
}

int companion_start(const Inputs *inputs, const State *state, const Posted *posted) {
    Companion companion = {.inputs = *inputs, .state = *state, .posted = *posted};
    companion.inputs.settings.strict = false;
    int r = process_read("", getpid(), &companion.inputs.settings.command);
    if (r < 0)
        return r;

    /* By way of a child that ends at once, so that Tika has no child that it does not know of. */
    pid_t between = fork();
    if (between == 0) {
        detach(state);
        _exit(start_owner(&companion));
    }
    if (between < 0)
        return -errno;
    int status = 0; /* stays so where SIGCHLD is ignored */
    TEMP_FAILURE_RETRY(waitpid(between, &status, 0));
    return -WEXITSTATUS(status);
}
