#include "sizer/pipeline.h"

#include "base/cleanup.h"
#include "live/review.h"
#include "output/last_limits_file.h"
#include "tika/json_text.h"

enum { MAX_REREADS = 3 };

/* A single write starts from what it sees, unless it looks for a Tika that may be down. */
static bool keeps_last_limits(const Inputs *inputs) {
    const Settings *settings = &inputs->settings;
    return settings_follow_tika(settings) ||
           (inputs->purpose == PURPOSE_WATCH && (settings->downward.directory || settings->kube_container));
}

State state_new(const Inputs *inputs) {
    State state = {.directory = {.path = inputs->settings.output_dir, .fd = -1}};
    if (keeps_last_limits(inputs))
        state.gather.last = last_limits_load(inputs->settings.output_dir);
    return state;
}

void state_free(State *state) {
    directory_close(&state->directory);
    strings_free(&state->argfiles);
    history_free(&state->history);
    announced_free(&state->announced);
    findings_free(&state->standing);
}

static int gather_step(const Inputs *inputs, State *state, Gathered *gathered, Error *error) {
    int r = gather(&inputs->settings, &state->gather, gathered, error);
    for (int i = 0; state->follow && state->follow(state->context, &gathered->watch_paths) && i < MAX_REREADS; i++) {
        gathered_free(gathered);
        r = gather(&inputs->settings, &state->gather, gathered, error);
    }
    bool failed_before = state->read_failed;
    state->read_failed = r < 0 || findings_have(&gathered->findings, FINDING_LIMIT_UNREADABLE);
    if (!state->published)
        return r;
    return state->read_failed && !failed_before ? RUN_LOOK_AGAIN : RUN_DONE;
}

static Snapshot plan_step(const Inputs *inputs, const Gathered *gathered, const Findings *standing) {
    Snapshot snapshot = snapshot_plan(inputs, &gathered->limits);
    findings_add_all(&snapshot.findings, &gathered->findings);
    findings_add_all(&snapshot.findings, standing);
    return snapshot;
}

/* Writes every file that Tika reads. */
static int publish_step(const Inputs *inputs, State *state, const Snapshot *snapshot, Error *error) {
    bool first = state->directory.fd < 0 && state->history.count == 0;
    int r = directory_claim(&state->directory, error);
    if (r < 0)
        return r;
    if (inputs->purpose == PURPOSE_WATCH && first) {
        state->history = history_load(&state->directory);
        history_observe(&state->history, &state->directory);
    }

    Rendering rendering = snapshot_rendering(snapshot, inputs);
    AUTO(batch_free) Batch batch = {0};
    /* First, so that no crash can leave a record above the files' limits. */
    if (keeps_last_limits(inputs) && state->gather.last.reading.answered)
        batch_add(&batch, LAST_LIMITS_NAME, render_last_limits(&state->gather.last), ACCESS_PUBLIC);
    publish_add_files(&batch, &state->directory, &state->argfiles, &snapshot->request, &rendering);
    r = directory_write(&state->directory, &batch, error);
    if (inputs->purpose == PURPOSE_WATCH && r != 0)
        history_observe(&state->history, &state->directory);
    return r < 0 ? r : 0;
}

/* Adds the running Tika to the snapshot, with the findings about it. */
static void observe_step(const Inputs *inputs, const Gathered *gathered, Snapshot *snapshot) {
    const Settings *settings = &inputs->settings;
    const LiveTika *tika = &snapshot->tika;
    if (gathered->tika.pid)
        snapshot->tika = live_read(settings->root, &gathered->processes, &gathered->tika, &snapshot->request);
    if (!live_runs(tika))
        return;
    jvm_review_inherited(&tika->java.env, tika->wired, &snapshot->findings);
    live_review_wiring(tika, settings->output_dir, &snapshot->findings);
    live_review_fit(tika, &snapshot->request, &snapshot->plan, settings->recycle_forks, &snapshot->findings);
}

static void prune_history(History *history, const Tree *tree) {
    AUTO_FREE uint64_t *starts_ms = NULL;
    for (size_t i = 0; i < tree->count; i++) {
        starts_ms = array_grow(starts_ms, i, sizeof *starts_ms);
        starts_ms[i] = process_start_ms(&tree->members[i].process);
    }
    history_prune(history, starts_ms, tree->count);
}

/* plan.json goes last, as it marks the set complete and holds the findings about what runs. */
static int record_step(const Inputs *inputs, State *state, const Snapshot *snapshot, Error *error) {
    AUTO(batch_free) Batch batch = {0};
    if (inputs->purpose == PURPOSE_WATCH) {
        prune_history(&state->history, &snapshot->tika.tree);
        batch_add(&batch, HISTORY_NAME, render_history(&state->history), ACCESS_PUBLIC);
    }
    json_auto_t *plan = snapshot_to_json(snapshot, inputs);
    Text content = {0};
    json_text_add(&content, plan);
    batch_add(&batch, PLAN_NAME, content, access_like(&inputs->config.file));
    int r = directory_write(&state->directory, &batch, error);
    return r < 0 ? r : 0;
}

static void announce_step(State *state, Snapshot *snapshot, const Error *write_error) {
    if (write_error)
        RAISE(&snapshot->findings, FINDING_WRITE_FAILED, write_error->text);
    else
        announce_plan(&state->announced, &snapshot->plan, &snapshot->request.limits);
    announce_findings(&state->announced, &snapshot->findings, &snapshot->plan);
}

int pipeline_run(const Inputs *inputs, State *state, Snapshot *snapshot, Error *error) {
    AUTO(gathered_free) Gathered gathered = {0};
    int r = gather_step(inputs, state, &gathered, error);
    if (r != RUN_DONE)
        return r;

    snapshot_free(snapshot);
    *snapshot = plan_step(inputs, &gathered, &state->standing);
    if (inputs->settings.strict && !state->published && findings_are_serious(&snapshot->findings)) {
        announce_findings(&state->announced, &snapshot->findings, &snapshot->plan);
        return RUN_REFUSED;
    }

    r = publish_step(inputs, state, snapshot, error);
    observe_step(inputs, &gathered, snapshot);
    if (r == 0)
        r = record_step(inputs, state, snapshot, error);
    if (r < 0 && !state->published)
        return r;
    state->published = true;
    announce_step(state, snapshot, r < 0 ? error : NULL);
    return RUN_DONE;
}

int pipeline_plan(const Inputs *inputs, GatherState *state, Gathered *gathered, Snapshot *snapshot, Error *error) {
    gather_await_api(&inputs->settings, state);
    int r = gather(&inputs->settings, state, gathered, error);
    if (r == 0)
        *snapshot = plan_step(inputs, gathered, &(Findings){0});
    return r;
}
