/* The static program has no event loop, as there is no static libsystemd. */
#include "cli/command.h"

int command_watch(const Settings *settings, Error *error) {
    (void)settings;
    return error_input(error, "tika-sizer-static has no watch; use tika-sizer");
}

int command_serve_metrics(const Settings *settings, Error *error) {
    (void)settings;
    return error_input(error, "tika-sizer-static has no --listen; use tika-sizer");
}
