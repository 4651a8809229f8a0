#include <errno.h>

#include "base/cleanup.h"
#include "cli/command.h"
#include "output/socket.h"

static bool stretches(const json_t *plan, const char *jvm) {
    const json_t *sizes = json_object_get(plan, jvm);
    return json_integer_value(json_object_get(sizes, "ceilingBytes")) >
           json_integer_value(json_object_get(sizes, "heapBytes"));
}

static bool needs_guard(const char *directory) {
    AUTO_FREE char *path = str_format("%s/%s", directory, PLAN_NAME);
    json_auto_t *plan = json_load_file(path, 0, NULL);
    return stretches(plan, "perFork") || stretches(plan, "parent");
}

int command_ready(const Settings *settings, Error *error) {
    const char *directory = settings->output_dir;
    int r = publish_check(directory, error);
    if (r == 0 && needs_guard(directory) && !socket_ask_guard(directory).guarding)
        r = error_set(error, -ESRCH, "%s has elastic heaps, and no guard answers", directory);
    return r < 0 ? error_context(error, r, "not ready") : STATUS_DONE;
}
