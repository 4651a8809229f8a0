#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/exec_wiring.h"
#include "daemon/companion.h"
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

/* Tika starts even without the guard, but not with heaps that need it. */
static int start_guard(const Inputs *inputs, State *state, Snapshot *snapshot, const Posted *posted, Error *error) {
    int r = companion_start(inputs, state, posted);
    if (r == 0)
        return 0;
    AUTO_FREE char *cause = str_format("its process cannot start (%s)", strerror(-r));
    RAISE(&state->standing, FINDING_GUARD_BLIND, cause, "mount /proc, and allow two more processes and a thread");
    state->unguarded = true;
    state->read_failed = true; /* there is no time for a second look */
    return pipeline_run(inputs, state, snapshot, error);
}

int become(char *const *words) {
    execvp(words[0], words);
    int cause = errno;
    log_line(LOG_ERR, "cannot run %s: %s", words[0], strerror(cause));
    return cause == ENOENT || cause == ENOTDIR ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int command_exec(const Settings *settings, Error *error) {
    AUTO(inputs_free) Inputs inputs = inputs_new(settings, PURPOSE_EXEC);
    AUTO(snapshot_free) Snapshot snapshot = {0};
    AUTO(state_free) State state = state_new(&inputs);
    Posted posted = {0};
    AUTO(strings_free) Strings words = {0};
    wiring_prepare(&inputs, &words, &state.standing);
    int r = write_once(&inputs, &state, &snapshot, &posted, error);
    if (r == STATUS_DONE && settings->policy.guard)
        r = start_guard(&inputs, &state, &snapshot, &posted, error);
    if (r != STATUS_DONE)
        return r;
    export_plan(&inputs, &snapshot);

    words.items = array_grow(words.items, words.count, sizeof *words.items);
    words.items[words.count] = NULL;
    return become(words.items);
}
