#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/local_tika.h"
#include "live/activity.h"
#include "proc/connections.h"

enum { QUIET_MS = 1000 };

/* The forks show work that no connection does: that of /async, and an answer that Tika 3 has begun to send. Sets
 * *blind to a negative errno if the connections cannot be seen. */
static bool is_at_work(const Settings *settings, int *blind) {
    AUTO(local_tika_free) LocalTika tika = local_tika_find(settings);
    bool forks_rest =
        activity_of_all_forks("", &tika.parent, tree_has_watchdog(&tika.tree, "") ? activity_quiet : activity_idle);
    int in_use = connections_in_use(tika.port, QUIET_MS);
    *blind = in_use < 0 ? in_use : 0;
    return !forks_rest || in_use > 0;
}

int command_drain(const Settings *settings, Error *error) {
    clock_sleep_ms(settings->delay_ms);
    uint64_t began_ms = clock_ms(CLOCK_MONOTONIC);
    int blind = 0;
    while (is_at_work(settings, &blind))
        if (clock_ms(CLOCK_MONOTONIC) - began_ms >= settings->timeout_ms)
            return error_set(error, -ETIMEDOUT, "Tika is still at work, and --timeout has passed");
    if (blind)
        log_line(LOG_WARNING, "cannot see Tika's connections (%s), so only its forks were waited for",
                 strerror(-blind));
    return STATUS_DONE;
}
