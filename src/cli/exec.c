#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/command.h"
#include "tika/jvm_quoting.h"

static void export_plan(const Sizer *sizer) {
    Rendering rendering = sizer_rendering(sizer);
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
    AUTO(sizer_free) Sizer sizer = sizer_new(settings, PURPOSE_EXEC);
    int r = write_once(&sizer, error);
    if (r != STATUS_DONE)
        return r;
    export_plan(&sizer);

    execvp(settings->operands[0], settings->operands);
    int cause = errno;
    log_line(LOG_ERR, "cannot run %s: %s", settings->operands[0], strerror(cause));
    return cause == ENOENT || cause == ENOTDIR ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
