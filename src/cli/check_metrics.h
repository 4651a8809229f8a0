/* What a running server says of itself on its metrics port, and the advice that follows. */
#pragma once

#include <stdint.h>

#include "plan/findings.h"

typedef struct {
    uint64_t workers;
    uint64_t busy_workers;
    uint64_t rejected_busy; /* answered 429 */
    uint64_t restarts_oom;
    uint64_t restarts_timeout;
    uint64_t restarts_crash;
    uint64_t heap_used_bytes; /* the parent's */
    uint64_t heap_max_bytes;
} Metrics;

/* Reads Prometheus text, summing over pools. Cuts the text into lines. */
Metrics metrics_parse(char *text);

/* `forks_idle` says that the forks were seen to use little CPU. */
void metrics_review(const Metrics *metrics, bool forks_idle, Findings *findings);
