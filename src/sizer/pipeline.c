#include "sizer/pipeline.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "output/last_limits.h"
#include "sizer/guarding.h"
#include "sizer/setup_review.h"
#include "tika/json_text.h"

enum {
    MAX_REREADS = 3,
    SECOND_LOOK_MS = 100, /* a read that fails in the middle of someone's change is tried once more before it is said */
    SEARCH_MS = 500,      /* for a Tika to guard, which takes longer than this to start */
};

/* A single write starts from what it sees, unless it looks for a Tika that may be down. */
static bool keeps_last_limits(const Inputs *inputs) {
    const Settings *settings = &inputs->settings;
    return settings_follow_tika(settings) ||
           (inputs->purpose == PURPOSE_WATCH && (settings->downward.directory || settings->kube_container));
}

State state_new(const Inputs *inputs) {
    State state = {.directory = {.path = inputs->settings.output_dir, .fd = -1}, .inotify.fd = -1};
    state.recycling = inputs->settings.recycle_forks ? RECYCLING_ON : RECYCLING_OFF;
    if (keeps_last_limits(inputs))
        state.gather.last = last_limits_load(inputs->settings.output_dir);
    return state;
}

int state_settle_in(State *state, const Inputs *inputs, Error *error) {
    state->follows = true;
    int r = resident_start(&state->resident, inputs, error);
    state->stays = r == 0;
    return r;
}

bool state_take_change(State *state, const Snapshot *last) {
    if (!inotify_changed(&state->inotify))
        return false;
    /* A failure right after a change is as likely to be the middle of the next one. */
    state->read_failed = findings_have(&last->findings, FINDING_LIMIT_UNREADABLE);
    return true;
}

void state_free(State *state) {
    resident_stop(&state->resident);
    inotify_free(&state->inotify);
    directory_close(&state->directory);
    strings_free(&state->argfiles);
    history_free(&state->history);
    announced_free(&state->announced);
    findings_free(&state->standing);
}

static int gather_step(const Inputs *inputs, State *state, Gathered *gathered, Error *error) {
    int r = gather(&inputs->settings, &state->gather, gathered, error);
    for (int i = 0; state->follows && inotify_follow(&state->inotify, &gathered->watch_paths) && i < MAX_REREADS; i++) {
        gathered_free(gathered);
        r = gather(&inputs->settings, &state->gather, gathered, error);
    }
    int unwatched = state->inotify.failure;
    if (unwatched)
        RAISE(&gathered->findings, FINDING_POLLING_ONLY,
              unwatched == -ENOSPC ? "no watches are left" : strerror(-unwatched));
    if (state->resident.owns_guard) {
        guarding_review_sight(&inputs->settings, gathered, &gathered->findings);
        resident_review(&state->resident, &gathered->findings);
    }
    bool failed_before = state->read_failed;
    state->read_failed = r < 0 || findings_have(&gathered->findings, FINDING_LIMIT_UNREADABLE);
    if (!state->published)
        return r;
    return state->read_failed && !failed_before ? RUN_LOOK_AGAIN : RUN_DONE;
}

static Snapshot plan_step(const Inputs *inputs, const State *state, const Gathered *gathered) {
    Inputs in_force = *inputs;
    if (state->unguarded || findings_have(&gathered->findings, FINDING_GUARD_BLIND))
        in_force.settings.policy.fixed_heaps = true;
    if (state->gather.overrides_known)
        in_force.overrides = state->gather.overrides;
    Snapshot snapshot = snapshot_plan(&in_force, &gathered->limits);
    findings_add_all(&snapshot.findings, &gathered->findings);
    findings_add_all(&snapshot.findings, &state->standing);
    return snapshot;
}

/* Tells the guard and the observer what to look at. */
static void give_orders(const Inputs *inputs, State *state, const Gathered *gathered, const Snapshot *snapshot) {
    Resident *resident = &state->resident;
    if (!state->stays || !inputs_observe(inputs))
        return;
    Order order = guarding_order(snapshot, gathered, state->running);
    if (resident->owns_guard) {
        owner_order(&resident->owner, &order);
        resident->owner.elastic = policy_elastic(&snapshot->request.policy);
    }
    resident->observer.subject = (Subject){
        .order = order,
        .fork_ceiling_bytes = max_u64(snapshot->tika.next_heap_bytes, snapshot->plan.fork_ceiling_bytes),
        .parent_ceiling_bytes = max_u64(snapshot->tika.parent.heap_bytes, snapshot->plan.parent_ceiling_bytes),
        .idle_ms = inputs->config.idle_ms,
    };
}

/* Writes every file that Tika reads. */
static int publish_step(const Inputs *inputs, State *state, const Snapshot *snapshot, Error *error) {
    int r = directory_claim(&state->directory, error);
    if (r < 0)
        return r;
    if (state->stays)
        resident_listen(&state->resident, inputs, &state->directory);
    if (!state->published)
        state->history = history_load(inputs->settings.root, &state->directory);
    uint64_t began_ms = clock_ms(CLOCK_BOOTTIME);
    history_note(&state->history, HISTORY_MEMORY, began_ms, snapshot->request.limits.of[MEMORY].usable.amount);

    Rendering rendering = snapshot_rendering(snapshot, inputs);
    AUTO(batch_free) Batch batch = {0};
    /* First, so that no crash can leave a record above the files' limits. */
    if (keeps_last_limits(inputs) && last_limits_known(&state->gather.last))
        batch_add(&batch, LAST_LIMITS_NAME, render_last_limits(&state->gather.last), ACCESS_PUBLIC);
    publish_add_files(&batch, &state->directory, &state->argfiles, &snapshot->request, &rendering);
    r = directory_write(&state->directory, &batch, error);
    if (r != 0)
        history_note_files(&state->history, &state->directory, began_ms);
    return r < 0 ? r : 0;
}

/* Adds the running Tika to the snapshot, with the findings about it. */
static void observe_step(const Inputs *inputs, State *state, const Gathered *gathered, Snapshot *snapshot) {
    const Settings *settings = &inputs->settings;
    const LiveTika *tika = &snapshot->tika;
    LiveSources sources = {
        .root = settings->root,
        .processes = &gathered->processes,
        .request = &snapshot->request,
        .history = &state->history,
        .elastic = policy_elastic(&snapshot->request.policy),
    };
    if (gathered->tika.pid)
        snapshot->tika = live_read(&sources, &gathered->tika);
    state->running = tika->wired ? tika->shape : (Shape){0};
    if (!live_runs(tika))
        return;
    jvm_review_inherited(&tika->java.env, live_sized(tika), &snapshot->findings);
    setup_review_temp(&inputs->config, &tika->java.env, &tika->java.jvm_args, "/tmp", &snapshot->findings);
    findings_soften(&snapshot->findings, FINDING_TEMP_ON_TMPFS);
    live_review_wiring(tika, settings->output_dir, &snapshot->findings);
    live_review_fit(tika, &snapshot->request, &snapshot->plan, state->recycling, &snapshot->findings);
}

static void prune_history(History *history, const LiveTika *tika) {
    AUTO_FREE Process *jvms = NULL;
    size_t count = 0;
    for (; live_runs(tika) && count <= tika->fork_count; count++) {
        jvms = array_grow(jvms, count, sizeof *jvms);
        jvms[count] = count ? tika->forks[count - 1].process : tika->parent.process;
    }
    history_prune(history, jvms, count);
}

/* plan.json goes last, as it marks the set complete and holds the findings about what runs. */
static int record_step(const Inputs *inputs, State *state, const Snapshot *snapshot, Error *error) {
    AUTO(batch_free) Batch batch = {0};
    prune_history(&state->history, &snapshot->tika);
    history_store(&state->history, &batch);
    json_auto_t *plan = snapshot_to_json(snapshot, inputs);
    Text content = {0};
    json_text_add(&content, plan);
    batch_add(&batch, PLAN_NAME, content, access_like(&inputs->config.file));
    int r = directory_write(&state->directory, &batch, error);
    resident_store(&state->resident, snapshot, &state->directory);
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
    *snapshot = plan_step(inputs, state, &gathered);
    if (inputs->settings.strict && !state->published && findings_are_serious(&snapshot->findings)) {
        announce_findings(&state->announced, &snapshot->findings, &snapshot->plan);
        return RUN_REFUSED;
    }

    /* The guard hears of a new limit before any wait on the disk, and of the running shape after it. */
    give_orders(inputs, state, &gathered, snapshot);
    r = publish_step(inputs, state, snapshot, error);
    observe_step(inputs, state, &gathered, snapshot);
    give_orders(inputs, state, &gathered, snapshot);
    observer_look(&state->resident.observer);
    if (r == 0)
        r = record_step(inputs, state, snapshot, error);
    if (r < 0 && !state->published)
        return r;
    state->published = true;
    announce_step(state, snapshot, r < 0 ? error : NULL);
    return RUN_DONE;
}

uint64_t pipeline_patience_ms(const Inputs *inputs, const State *state, int last_result) {
    const Owner *owner = &state->resident.owner;
    uint64_t interval_ms = inputs->settings.interval_ms;
    if (last_result == RUN_LOOK_AGAIN)
        return min_u64(interval_ms, SECOND_LOOK_MS);
    bool unsaid_failure = state->resident.listen_failure && owner->elastic;
    bool searching = state->resident.owns_guard && (!owner->order.top.pid || owner_is_behind(owner) || unsaid_failure);
    return searching ? min_u64(interval_ms, SEARCH_MS) : interval_ms;
}

void pipeline_leave(const Inputs *inputs, State *state, Snapshot *snapshot) {
    if (!state->published)
        return;
    resident_leave(&state->resident, snapshot, &state->directory);
    if (!state->resident.owns_guard)
        return;
    state->unguarded = true;
    state->read_failed = true; /* there is no time for a second look */
    pipeline_run(inputs, state, snapshot, &(Error){0});
    if (live_runs(&snapshot->tika))
        log_line(LOG_WARNING, "guard: stopping while Tika runs on; the next forks get fixed heaps");
}

int pipeline_plan(const Inputs *inputs, GatherState *state, Gathered *gathered, Snapshot *snapshot, Error *error) {
    gather_await_api(&inputs->settings, state);
    int r = gather(&inputs->settings, state, gathered, error);
    if (r == 0)
        *snapshot = plan_step(inputs, &(State){.gather = *state}, gathered);
    return r;
}
