#include "cli/check_metrics.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "base/text.h"
#include "base/units.h"

/* Tika's guide treats a pool as full "near 1". A parent's heap holds garbage too, so it must be about as full. */
enum { FULL_PERCENT = 90 };

static const struct {
    const char *meter;
    const char *label;
    size_t field;
} SERIES[] = {
    {"tika_pipes_workers{", "state=\"", offsetof(Metrics, workers)},
    {"tika_pipes_workers{", "state=\"busy\"", offsetof(Metrics, busy_workers)},
    {"tika_server_rejected_total{", "reason=\"busy_429\"", offsetof(Metrics, rejected_busy)},
    {"tika_pipes_worker_restarts_total{", "reason=\"oom\"", offsetof(Metrics, restarts_oom)},
    {"tika_pipes_worker_restarts_total{", "reason=\"timeout\"", offsetof(Metrics, restarts_timeout)},
    {"tika_pipes_worker_restarts_total{", "reason=\"crash\"", offsetof(Metrics, restarts_crash)},
    {"jvm_memory_used_bytes{", "area=\"heap\"", offsetof(Metrics, heap_used_bytes)},
    {"jvm_memory_max_bytes{", "area=\"heap\"", offsetof(Metrics, heap_max_bytes)},
};

Metrics metrics_parse(char *text) {
    Metrics metrics = {0};
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        const char *labels_end = strrchr(line, '}');
        double value = labels_end ? strtod(labels_end + 1, NULL) : 0;
        if (!(value > 0 && value < (double)MAX_BYTES)) /* a memory pool with no maximum says -1 */
            continue;
        for (size_t i = 0; i < COUNT_OF(SERIES); i++)
            if (str_after(line, SERIES[i].meter) && strstr(line, SERIES[i].label))
                *(uint64_t *)(void *)((char *)&metrics + SERIES[i].field) += (uint64_t)value;
    }
    return metrics;
}

static bool nearly_full(uint64_t used, uint64_t size) {
    return size > 0 && used * 100 >= size * FULL_PERCENT;
}

static void review_restarts(FindingCode code, uint64_t count, Findings *findings) {
    if (count > 0)
        RAISE(findings, code, label_count(count, "time").text);
}

void metrics_review(const Metrics *metrics, bool forks_idle, Findings *findings) {
    bool full = nearly_full(metrics->busy_workers, metrics->workers);
    FindingCode pressure = !full        ? FINDING_REQUESTS_REJECTED
                           : forks_idle ? FINDING_FORKS_WAITING
                                        : FINDING_POOL_SATURATED;
    /* One look at a full pool is no fault until requests are turned away. */
    if (metrics->rejected_busy > 0 || (full && forks_idle))
        RAISE(findings, pressure, label_number(metrics->busy_workers).text, label_number(metrics->workers).text,
              label_number(metrics->rejected_busy).text);

    review_restarts(FINDING_FORK_OOM_RESTARTS, metrics->restarts_oom, findings);
    review_restarts(FINDING_FORK_TIMEOUT_RESTARTS, metrics->restarts_timeout, findings);
    review_restarts(FINDING_FORK_CRASH_RESTARTS, metrics->restarts_crash, findings);
    if (nearly_full(metrics->heap_used_bytes, metrics->heap_max_bytes))
        RAISE(findings, FINDING_PARENT_HEAP_HIGH, label_mib(metrics->heap_used_bytes).text,
              label_mib(metrics->heap_max_bytes).text);
}
