/* The commands that write files for a Tika that something else starts: write, watch and install. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <syslog.h>

#include "advice/review.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/http.h"
#include "base/log.h"
#include "cli/run.h"
#include "daemon/daemon.h"

static int exit_status_of(int update) {
    return update == UPDATE_REFUSED ? STATUS_FINDING : update;
}

int write_once(Daemon *daemon, Error *error) {
    /* A log reader that has gone must not end us, and Tika must not inherit that choice. */
    sighandler_t before = signal(SIGPIPE, SIG_IGN);
    int r = daemon_update_once(daemon, error);
    if (r == UPDATE_DONE)
        signal(SIGPIPE, before);
    return exit_status_of(r);
}

int become(char *const *words) {
    execvp(words[0], words);
    int cause = errno;
    log_line(LOG_ERR, "cannot run %s: %s", words[0], strerror(cause));
    return cause == ENOENT || cause == ENOTDIR ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static Daemon *daemon_for(DaemonKind kind, const Settings *settings, Setup *setup) {
    Daemon *daemon = daemon_new(kind, &settings->daemon, &settings->sources, setup);
    findings_add_all(&daemon->standing, settings->typos);
    review_own_container(&settings->sources, &setup->env, &daemon->standing);
    return daemon;
}

int command_write(const Settings *settings, Error *error) {
    AUTO(setup_free) Setup setup = setup_for(COMMAND_WRITE, settings);
    AUTO(daemon_free) Daemon *daemon = daemon_for(DAEMON_FOR_WRITE, settings, &setup);
    int r = setup_load_config(daemon->setup, daemon->options.output_dir, error);
    return r < 0 ? r : write_once(daemon, error);
}

int command_watch(const Settings *settings, Error *error) {
    AUTO(setup_free) Setup setup = setup_for(COMMAND_WATCH, settings);
    AUTO(daemon_free) Daemon *daemon = daemon_for(DAEMON_FOR_WATCH, settings, &setup);
    int r = setup_load_config(daemon->setup, daemon->options.output_dir, error);
    if (r == 0)
        r = gatekeeper_open(&daemon->gatekeeper, &setup, NULL, NULL, error);
    return r < 0 ? r : exit_status_of(daemon_run(daemon, -1, error));
}

#define MAX_PROGRAM_BYTES (64 * MIB)

int command_install(const Settings *settings, Error *error) {
    Text program = {0};
    int r = file_read_at(AT_FDCWD, "/proc/self/exe", MAX_PROGRAM_BYTES, &program);
    if (r < 0)
        return error_system(error, r, "cannot read /proc/self/exe");
    AUTO(batch_free) Batch batch = {0};
    batch_add(&batch, http_is_libcurl() ? "tika-sizer" : "tika-sizer-static", program, (Access){.mode = 0755});

    AUTO(directory_close) Directory directory = {.path = settings->operands[0], .fd = -1};
    r = directory_claim(&directory, error);
    if (r == 0)
        r = directory_write(&directory, &batch, error);
    if (r < 0)
        return r;
    return settings->operands[1] ? become(settings->operands + 2) : STATUS_DONE;
}
