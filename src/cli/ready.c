#include "cli/command.h"

int command_ready(const Settings *settings, Error *error) {
    int r = publish_check(settings->output_dir, error);
    return r < 0 ? error_context(error, r, "not ready") : STATUS_DONE;
}
