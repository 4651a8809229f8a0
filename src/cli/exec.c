#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/command.h"
#include "tika/jvm_quoting.h"

static void export_plan(const Inputs *inputs, const Snapshot *snapshot) {
    Rendering rendering = snapshot_rendering(snapshot, inputs);
    AUTO(strings_free) Strings variables = env_variables(&rendering);
    for (size_t i = 0; i < variables.count; i++) {
        char *value = variables.items[i];
        const char *name = strsep(&value, "=");
        setenv(name, value, true);
    }

    AUTO(text_free) Text options = {0};
    AUTO_FREE char *argfile = str_format("@%s/%s", rendering.directory, PARENT_ARGS_NAME);
    text_add(&options, "%s", getenv("JDK_JAVA_OPTIONS") ?: "");
    jvm_append_argument(&options, argfile);
    setenv("JDK_JAVA_OPTIONS", options.data, true);
}

int command_exec(const Settings *settings, Error *error) {
    AUTO(inputs_free) Inputs inputs = inputs_new(settings, PURPOSE_EXEC);
    AUTO(snapshot_free) Snapshot snapshot = {0};
    int r = write_once(&inputs, &snapshot, error);
    if (r != STATUS_DONE)
        return r;
    export_plan(&inputs, &snapshot);

    execvp(settings->operands[0], settings->operands);
    int cause = errno;
    log_line(LOG_ERR, "cannot run %s: %s", settings->operands[0], strerror(cause));
    return cause == ENOENT || cause == ENOTDIR ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
