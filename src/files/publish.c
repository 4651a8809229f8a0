#include "files/publish.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "base/loop.h"
#include "files/formats.h"
#include "files/jvm_events.h"
#include "plan/plan.h"
#include "tika/collector.h"

static void add_argfile(Batch *batch, const char *name, Strings arguments) {
    batch_add(batch, name, render_argfile(&arguments), ACCESS_PUBLIC);
    strings_free(&arguments);
}

/* These options have spaces, so they are in the argfiles alone, and not in tika.env. */
static Strings for_forks(const Rendering *rendering, Strings arguments) {
    if (rendering->observed)
        jvm_events_add_options(&arguments, rendering->directory);
    return arguments;
}

static void note_argfile(Strings *argfiles, const char *name) {
    if (argfile_shape(name, &(Shape){0}) && !strings_contain(argfiles, name))
        strings_add(argfiles, "%s", name);
}

/* Every file but plan.json, each after those that it names. */
static void add_files(Batch *batch, const Directory *directory, Strings *argfiles, const Request *request,
                      const Rendering *rendering) {
    AUTO(strings_free) Strings names = directory_names(directory);
    for (size_t i = 0; i < names.count; i++)
        note_argfile(argfiles, names.items[i]);
    if (rendering->config->copy.length)
        note_argfile(argfiles, argfile_name(rendering->plan->shape).text);

    if (rendering->plan->trip_bytes)
        batch_add(batch, COLLECTOR_NAME, text_of(COLLECTOR_SETTINGS), ACCESS_PUBLIC);

    /* Whichever config a parent started from, its next fork must fit today's limits. */
    for (size_t i = 0; i < argfiles->count; i++) {
        Shape shape = {0};
        argfile_shape(argfiles->items[i], &shape);
        Plan plan =
            shape_equal(shape, rendering->plan->shape) ? *rendering->plan : plan_for_earlier_shape(request, shape);
        add_argfile(batch, argfiles->items[i], for_forks(rendering, fork_argfile_args(rendering, &plan)));
    }

    /* These carry the user's JVM arguments, which may hold credentials just as the config may. */
    Access private = access_like(&rendering->config->file);
    Strings parent_args = parent_jvm_args(rendering);
    add_argfile(batch, PARENT_ARGS_NAME,
                MODES[rendering->plan->shape.mode].forks_inherit ? for_forks(rendering, parent_args) : parent_args);
    AUTO(strings_free) Strings fork_args = forked_jvm_args(rendering);
    if (rendering->config->copy.length)
        batch_add(batch, CONFIG_NAME,
                  config_render(rendering->config, rendering->plan, &fork_args, rendering->pages_wait), private);
    batch_add(batch, ENV_NAME, render_env(rendering), private);
}

int publisher_write(Publisher *publisher, const Request *request, const Rendering *rendering, const LastLimits *last,
                    Error *error) {
    Directory *directory = &publisher->directory;
    if (!publisher->history_loaded)
        publisher->history = history_load(publisher->root, directory);
    publisher->history_loaded = true;
    uint64_t began_ms = clock_now_ms();
    history_note(&publisher->history, HISTORY_MEMORY, began_ms, request->limits.of[MEMORY].usable.amount);

    AUTO(batch_free) Batch batch = {0};
    /* First, so that no crash can leave a record above the files' limits. */
    if (last && last_limits_known(last))
        batch_add(&batch, LAST_LIMITS_NAME, render_last_limits(last), ACCESS_PUBLIC);
    add_files(&batch, directory, &publisher->argfiles, request, rendering);
    int r = directory_write(directory, &batch, error);
    if (r != 0)
        history_note_files(&publisher->history, directory, began_ms);
    return r < 0 ? r : 0;
}

int publisher_complete(const Publisher *publisher, json_t *plan, Access access, Error *error) {
    AUTO(batch_free) Batch batch = {0};
    history_store(&publisher->history, &batch);
    Text content = {0};
    json_text_add(&content, plan);
    batch_add(&batch, PLAN_NAME, content, access);
    int r = directory_write(&publisher->directory, &batch, error);
    return r < 0 ? r : 0;
}

void publisher_free(Publisher *publisher) {
    directory_close(&publisher->directory);
    strings_free(&publisher->argfiles);
    history_free(&publisher->history);
}

static int check_file(const Directory *directory, const char *name, Error *error) {
    struct stat status;
    if (fstatat(directory->fd, name, &status, 0) < 0)
        return error_system(error, -errno, "%s/%s", directory->path, name);
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return error_set(error, -ENODATA, "%s/%s: empty, or not a file", directory->path, name);
    return 0;
}

int publish_check(const char *path, Error *error) {
    AUTO(directory_close) Directory directory = directory_open(path);
    AUTO(text_free) Text content = {0};
    int r = directory.fd < 0 ? directory.fd : directory_read(&directory, PLAN_NAME, &content, NULL);
    if (r < 0)
        return error_system(error, r, "%s/%s", path, PLAN_NAME);
    json_auto_t *plan = json_loads(content.data, 0, NULL);
    const json_t *arguments = json_object_get(plan, "forkedJvmArgs");
    const char *last = json_string_value(json_array_get(arguments, json_array_size(arguments) - 1));
    if (!last)
        return error_set(error, -EBADMSG, "%s/%s: not a plan", path, PLAN_NAME);

    /* A plan for Tika 3 names no argfile and has no config. */
    const char *names[] = {PARENT_ARGS_NAME, ENV_NAME, CONFIG_NAME, path_name(last)};
    size_t count = *last == '@' ? COUNT_OF(names) : 2;
    for (size_t i = 0; i < count && r == 0; i++)
        r = check_file(&directory, names[i], error);
    if (r == 0 && json_object_get(plan, "guard"))
        r = check_file(&directory, COLLECTOR_NAME, error);
    return r;
}
