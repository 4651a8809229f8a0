/* Whether a fork is at work, told from outside by two samples a few hundred milliseconds apart. */
#pragma once

#include "live/tree.h"

/* A busy fork shows itself ten times a second. */
enum { ACTIVITY_SAMPLE_MS = 400 };

typedef struct {
    Process process;
    uint64_t cpu_ticks; /* with those of its children, such as tesseract */
    uint64_t wakeups;   /* of Java's main thread, which sleeps while idle and polls while a document is parsed */
} Activity;

Activity activity_sample(const char *root, const Tree *tree, const Process *fork);

/* Whether it used next to no CPU between the samples. It may still be waiting on something. */
bool activity_quiet(const Activity *before, const Activity *after);

/* Whether it had no document between the samples. */
bool activity_idle(const Activity *before, const Activity *after);

/* Whether each fork below `parent` passes one of those two tests, over a sample for which this sleeps. A fork that
 * starts meanwhile does not. */
bool activity_of_all_forks(const char *root, const Process *parent, bool (*passes)(const Activity *, const Activity *));

/* Whether it had a document between samples that may be far apart. A JVM with many clients shows that only by its CPU.
 */
bool activity_worked(const Activity *before, const Activity *after, bool one_client, uint64_t gap_ms);

/* Whether it has a thread that takes documents: one of an executor in a pipes fork, or of Jetty in Tika 3's server. */
bool activity_has_begun(const char *root, const Process *fork);
