#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/parse.h"
#include "cli/run.h"
#include "ocr/stand_in.h"
#include "tika/names.h"

/* With stderr closed, the next file to be opened would get its number, and the log with it. */
static void occupy_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

static CommandFunction *function_of(CommandId command) {
    switch (command) {
    case COMMAND_PLAN:
        return command_plan;
    case COMMAND_WRITE:
        return command_write;
    case COMMAND_WATCH:
        return command_watch;
    case COMMAND_EXEC:
        return command_exec;
    case COMMAND_READY:
        return command_ready;
    case COMMAND_HEALTH:
        return command_health;
    case COMMAND_DRAIN:
        return command_drain;
    case COMMAND_STATUS:
        return command_status;
    case COMMAND_METRICS:
        return command_metrics;
    case COMMAND_CHECK:
        return command_check;
    case COMMAND_SUGGEST:
        return command_suggest;
    case COMMAND_INSTALL:
        return command_install;
    case COMMAND_COMPLETION:
        return command_completion;
    }
    abort();
}

static int run(char **argv, Error *error) {
    AUTO(invocation_free) Invocation invocation = {0};
    int r = invocation_parse(argv, &invocation, error);
    if (r < 0)
        return r;
    if (invocation.settings.timestamps)
        log_show_times();
    if (invocation.wants == WANTS_HELP)
        help_print(invocation.command);
    else if (invocation.wants == WANTS_VERSION)
        puts("tika-sizer " TIKA_SIZER_VERSION);
    else
        r = function_of(invocation.command->id)(&invocation.settings, error);
    if (r >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        return error_system(error, -(errno ?: EIO), "cannot write to standard output");
    return r;
}

int main(int argc, char **argv) {
    occupy_standard_descriptors();
    if (argc > 0 && str_equal(path_name(argv[0]), STAND_IN_NAME))
        return stand_in_main(argv);
    Error error = {0};
    int r = run(argv, &error);
    if (r >= 0)
        return r;
    log_line(LOG_ERR, "%s", error.text);
    return error.bad_input ? STATUS_USAGE : STATUS_FAILURE;
}
