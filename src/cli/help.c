#include "cli/help.h"

#include <ctype.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "cli/options.h"

static void print_overview(void) {
    printf("Usage: tika-sizer COMMAND [OPTION...]\n\n"
           "Sizes Apache Tika's JVMs so that they fit the container's limits, and guards their memory.\n\nCommands:\n");
    for (const Command *command = COMMANDS; command->name; command++)
        printf("  %-11s %s\n", command->name, command->summary);
    printf(
        "\nExamples:\n%s\n"
        "tika-sizer COMMAND --help lists a command's options; --version prints the version.\n"
        "tika-sizer-static has no watch, no --listen, no Kubernetes API and no --tika-url.\n\n"
        "Exit status: 0 done, 1 a runtime failure, 2 bad usage or input, 3 a warning from check, status or --strict.\n",
        COMMANDS[0].examples);
}

void help_print(const Command *command) {
    if (!command) {
        print_overview();
        return;
    }
    printf("Usage: tika-sizer %s %s\n\n%c%s.\n", command->name, command->usage, toupper(*command->summary),
           command->summary + 1);
    const char *group = NULL;
    for (const Option *option = OPTIONS; option->name; option++) {
        if (!(option->commands & command->id))
            continue;
        if (option->group != group)
            printf("\n%s:\n", group = option->group);
        AUTO_FREE char *flag = str_format("--%s %s", option->name, option->kind->placeholder ?: "");
        printf("  %-24s %s\n", flag, option->help);
    }
    if (group)
        printf("\nEach option but --json and --root is also a variable: --output-dir is TIKA_SIZER_OUTPUT_DIR.\n");
    printf("\nExamples:\n%s", command->examples);
}
