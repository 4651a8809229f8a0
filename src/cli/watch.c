#include <signal.h>

#include "base/cleanup.h"
#include "cli/command.h"
#include "daemon/daemon.h"

int command_watch(const Settings *settings, Error *error) {
    signal(SIGPIPE, SIG_IGN); /* a log reader that has gone must not end the updates */
    signal(SIGXFSZ, SIG_IGN); /* nor a log file at its size limit */
    AUTO(sizer_free) Sizer sizer = sizer_new(settings, PURPOSE_WATCH);
    int r = sizer_load_config(&sizer, error);
    if (r == 0)
        r = daemon_run(&sizer, error);
    return r > 0 ? STATUS_FINDING : r;
}
