/* The half of the pipeline that touches the output directory. */
#include "base/cleanup.h"
#include "live/running_review.h"
#include "output/last_limits_file.h"
#include "output/plan_json.h"
#include "sizer/sizer.h"
#include "tika/json_text.h"

/* A single write starts from what it sees, unless it looks for a Tika that may be down. */
static bool keeps_last_limits(const Sizer *sizer) {
    const Settings *settings = sizer->settings;
    if (sizer->purpose == PURPOSE_WATCH && (settings->downward.directory || settings->kube_container))
        return true;
    return sizer->purpose != PURPOSE_REPORT && settings_follow_tika(settings);
}

void sizer_recall(Sizer *sizer) {
    if (keeps_last_limits(sizer))
        sizer->sources.last = last_limits_load(sizer->settings->output_dir);
}

static int write_for_tika(Sizer *sizer, Error *error) {
    bool first = sizer->directory.fd < 0 && sizer->history.count == 0;
    int r = directory_claim(&sizer->directory, error);
    if (r < 0)
        return r;
    if (sizer->purpose == PURPOSE_WATCH && first) {
        sizer->history = history_load(&sizer->directory);
        history_observe(&sizer->history, &sizer->directory);
    }

    Rendering rendering = sizer_rendering(sizer);
    AUTO(batch_free) Batch batch = {0};
    /* First, so that no crash can leave a record above the files' limits. */
    if (keeps_last_limits(sizer) && sizer->sources.last.reading.answered)
        batch_add(&batch, LAST_LIMITS_NAME, render_last_limits(&sizer->sources.last), ACCESS_PUBLIC);
    publish_add_files(&batch, &sizer->directory, &sizer->argfiles, &sizer->request, &rendering);
    r = directory_write(&sizer->directory, &batch, error);
    if (sizer->purpose == PURPOSE_WATCH && r != 0)
        history_observe(&sizer->history, &sizer->directory);
    return r;
}

static void review_running(Sizer *sizer) {
    const Settings *settings = sizer->settings;
    Running *running = &sizer->running;
    running_free(running);
    if (sizer->sources.tika_runs && !*sizer->sources.tika_error.text)
        running_read(settings->root, &sizer->sources.tika, &sizer->request, running);
    if (!running->tika.process.pid)
        return;
    jvm_review_inherited(&running->tika.env, running->wired, &sizer->findings);
    running_review_wiring(running, settings->output_dir, &sizer->findings);
    running_review_fit(running, &sizer->request, &sizer->plan, settings->recycle_forks, &sizer->findings);
}

static void prune_history(Sizer *sizer) {
    const Running *running = &sizer->running;
    uint64_t *starts_ms = NULL;
    size_t count = 0;
    for (; running->tika.process.pid && count <= running->fork_count; count++) {
        starts_ms = array_grow(starts_ms, count, sizeof *starts_ms);
        starts_ms[count] = process_start_ms(count ? &running->forks[count - 1].process : &running->parent.process);
    }
    history_prune(&sizer->history, starts_ms, count);
    free(starts_ms);
}

/* plan.json goes last, as it marks the set complete and holds the findings about what runs. */
static int write_records(Sizer *sizer, Error *error) {
    Rendering rendering = sizer_rendering(sizer);
    json_auto_t *plan = plan_to_json(&rendering, &sizer->request.limits, &sizer->findings);
    Text content = {0};
    json_text_add(&content, plan);
    AUTO(batch_free) Batch batch = {0};
    if (sizer->purpose == PURPOSE_WATCH) {
        prune_history(sizer);
        batch_add(&batch, HISTORY_NAME, render_history(&sizer->history), ACCESS_PUBLIC);
    }
    batch_add(&batch, PLAN_NAME, content, access_like(&sizer->config.file));
    return directory_write(&sizer->directory, &batch, error);
}

int sizer_publish(Sizer *sizer, Error *error) {
    int r = write_for_tika(sizer, error);
    review_running(sizer);
    if (r >= 0)
        r = write_records(sizer, error);
    return r < 0 ? r : 0;
}
