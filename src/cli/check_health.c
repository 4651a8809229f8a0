#include "cli/check_health.h"

#include "base/cleanup.h"
#include "base/label.h"
#include "tika/program.h"

/* Every JVM is throttled while it starts, so a few periods prove nothing. */
enum { THROTTLED_PERCENT = 25, MIN_PERIODS = 100 };

void review_health(const LiveTika *tika, const Usage *usage, Findings *findings) {
    const ProcessEnv *env = &tika->java.env;
    if (usage->periods >= MIN_PERIODS && usage->throttled_periods >= usage->periods * THROTTLED_PERCENT / 100)
        RAISE(findings, FINDING_CPU_THROTTLED, label_number(usage->throttled_periods * 100 / usage->periods).text,
              label_number(usage->periods).text);
    if (usage->oom_kills > 0)
        RAISE(findings, FINDING_OOM_KILLED, label_number(usage->oom_kills).text);

    AUTO_FREE char *tesseract = process_env_variable(env, "OMP_THREAD_LIMIT") ? NULL : program_find_tesseract(env);
    if (tesseract)
        RAISE(findings, FINDING_OCR_THREADS_UNLIMITED, tesseract);
}
