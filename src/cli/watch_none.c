/* The static program's watch: none, as there is no static libsystemd. */
#include "cli/command.h"

int command_watch(const Settings *settings, Error *error) {
    (void)settings;
    return error_input(error, "tika-sizer-static has no watch; use tika-sizer");
}
