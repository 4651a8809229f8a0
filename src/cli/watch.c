#include <signal.h>

#include "base/cleanup.h"
#include "cli/command.h"
#include "daemon/daemon.h"
#include "daemon/listener.h"

int command_watch(const Settings *settings, Error *error) {
    signal(SIGPIPE, SIG_IGN); /* a log reader that has gone must not end the updates */
    signal(SIGXFSZ, SIG_IGN); /* nor a log file at its size limit */
    AUTO(inputs_free) Inputs inputs = inputs_new(settings, PURPOSE_WATCH);
    int r = inputs_load_config(&inputs, error);
    if (r == 0)
        r = daemon_run(&inputs, error);
    return r == RUN_REFUSED ? STATUS_FINDING : r;
}

int command_serve_metrics(const Settings *settings, Error *error) {
    signal(SIGPIPE, SIG_IGN);
    return listener_relay(settings, error);
}
