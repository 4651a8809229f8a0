#include "cli/typos.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/options.h"

/* From here on, a round number of cores is far more often millicores without their m. */
enum { LEAST_MILLICORES = 100, MILLICORE_STEP = 50, MOST_REAL_CORES = 512 };

enum { MAX_NAME_LENGTH = 64, MAX_PERCENT = 50 };

typedef struct {
    Text messages;
    Text fixes;
} Typos;

/* Takes over both strings. */
static void add_typo(Typos *typos, char *message, char *fix) {
    const char *separator = typos->messages.length ? "; " : "";
    text_add(&typos->messages, "%s%s", separator, message);
    text_add(&typos->fixes, "%s%s", separator, fix);
    free(message);
    free(fix);
}

static void review_number(const Option *option, const char *origin, const char *value, Typos *typos) {
    uint64_t number = 0;
    bool is_size = option->kind == &VALUE_RESERVE || option->kind == &VALUE_SIZE;
    if (parse_integer(value, &number) < 0 || number == 0)
        return;
    if (is_size && number < MIB)
        add_typo(typos, str_format("%s: %s is taken as bytes", origin, value),
                 option->kind == &VALUE_RESERVE && number <= MAX_PERCENT
                     ? str_format("write %s%% or %sMi", value, value)
                     : str_format("write %sMi", value));
    if (option->kind == &VALUE_CPUS && number >= LEAST_MILLICORES &&
        (number % MILLICORE_STEP == 0 || number > MOST_REAL_CORES))
        add_typo(typos, str_format("%s: %s is taken as whole cores", origin, value),
                 str_format("for millicores, write %sm", value));
}

/* Docker's and systemd's env files each keep some of what a shell would have removed. */
static void review_path(const char *origin, const char *value, Typos *typos) {
    const char *oddity = strchr(value, '\r')               ? "carriage return"
                         : *value == '"' || *value == '\'' ? "quotes"
                         : *value == '~'                   ? "~"
                                                           : NULL;
    if (!oddity)
        return;
    const char *start = value + strspn(value, "\"'");
    const char *home = *start == '~' ? getenv("HOME") ?: "/home/NAME" : "";
    start += *start == '~';
    add_typo(typos,
             str_format("%s: the %s in %s %s taken as part of the name", origin, oddity, value,
                        *oddity == 'q' ? "are" : "is"),
             str_format("write %s%.*s%s", home, (int)strcspn(start, "\"'\r"), start,
                        strchr(value, '\r') ? ", in a file with Unix line endings" : ""));
}

/* Levenshtein's, where `b` has up to MAX_NAME_LENGTH characters. */
size_t typo_distance(const char *a, const char *b) {
    size_t row[MAX_NAME_LENGTH + 1];
    size_t length = strnlen(b, MAX_NAME_LENGTH);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);
            diagonal = row[j];
            row[j] = min_u64(replaced, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

/* For a Service whose name begins with tika-sizer, Kubernetes gives each pod ..._SERVICE_HOST and many a ..._PORT. */
static bool is_of_a_service(const char *name) {
    return str_ends_with(name, "_SERVICE_HOST") || str_lists(name, "_", "PORT");
}

static void review_variable(const char *name, Typos *typos) {
    const Option *nearest = OPTIONS;
    size_t least = SIZE_MAX;
    for (const Option *option = OPTIONS; option->name; option++) {
        AUTO_FREE char *known = option_variable(option);
        size_t distance = typo_distance(name, known);
        distance = distance && (str_after(name, known) || str_after(known, name)) ? min_u64(distance, 2) : distance;
        nearest = distance < least ? option : nearest;
        least = min_u64(distance, least);
    }
    if ((least == 0 && nearest->scope != SCOPE_FLAG) || is_of_a_service(name))
        return;
    AUTO_FREE char *meant = option_variable(nearest);
    bool near = least <= max_u64(2, (strlen(name) - strlen(VARIABLE_PREFIX)) / 2);
    add_typo(typos, str_format("%s is not a variable of the sizer's, and is ignored", name),
             !near                          ? str_format("see tika-sizer COMMAND --help for the names")
             : nearest->scope == SCOPE_FLAG ? str_format("pass --%s", nearest->name)
                                            : str_format("write %s", meant));
}

void review_typos(const Command *command, const char *const *given, Findings *findings) {
    Typos typos = {0};
    for (const Option *option = OPTIONS; option->name; option++) {
        const char *flag_value = given[option - OPTIONS];
        bool from_flag = flag_value && *flag_value;
        AUTO_FREE char *origin = from_flag ? str_format("--%s", option->name) : option_variable(option);
        const char *value = from_flag ? flag_value : getenv(origin);
        if (!value || !(option->commands & command->id))
            continue;
        review_number(option, origin, value, &typos);
        if (option->kind == &VALUE_DIRECTORY)
            review_path(origin, value, &typos);
    }
    for (char **variable = environ; *variable; variable++) {
        AUTO_FREE char *name = str_format("%.*s", (int)strcspn(*variable, "="), *variable);
        if (str_after(name, VARIABLE_PREFIX))
            review_variable(name, &typos);
    }
    if (typos.messages.length)
        findings_raise(findings, FINDING_LIKELY_SLIP, str_format("%s", typos.messages.data),
                       str_format("%s", typos.fixes.data));
    text_free(&typos.messages);
    text_free(&typos.fixes);
}
