/* Random histories of a Tika, from the samples to the findings. */
#include "unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "advice/review.h"
#include "base/loop.h"
#include "daemon/recorder.h"

enum { SEED = 20, HISTORIES = 500, MOST_EVENTS = 12, NO_SUCH_PID = 5000000, MINUTE_MS = 60000 };

typedef enum {
    EVENT_WORKS,
    EVENT_IDLES_OUT,
    EVENT_REACHES_MAX_FILES,
    EVENT_IDLE_FORK_ENDED,
    EVENT_PAGE_RUN_AGAIN,
    EVENT_BUSY_FORK_ENDED, /* from here on, a request fails */
    EVENT_HEAP_FULL,
    EVENT_THRASHES,
    EVENT_TIMES_OUT,
    EVENT_CRASHES,
    EVENT_EXITS_ODDLY,
    EVENT_LOSES_A_PAGE,
    EVENT_CANNOT_START,
    EVENT_COUNT,
} Event;

static const FindingCode CODES[EVENT_COUNT] = {
    [EVENT_BUSY_FORK_ENDED] = FINDING_FORK_OOM_RESTARTS, [EVENT_HEAP_FULL] = FINDING_FORK_OOM_RESTARTS,
    [EVENT_THRASHES] = FINDING_FORK_OOM_RESTARTS,        [EVENT_TIMES_OUT] = FINDING_FORK_TIMEOUT_RESTARTS,
    [EVENT_CRASHES] = FINDING_FORK_CRASH_RESTARTS,       [EVENT_LOSES_A_PAGE] = FINDING_FORK_CRASH_RESTARTS,
    [EVENT_EXITS_ODDLY] = FINDING_FORK_CRASH_RESTARTS,   [EVENT_CANNOT_START] = FINDING_FORK_CRASH_RESTARTS,
};

static uint64_t below(uint64_t bound) {
    static unsigned short state[3] = {SEED};
    return (uint64_t)nrand48(state) % bound;
}

/* Half of the kernels tell no exit status. */
static int exited(int code) {
    return below(2) ? W_EXITCODE(code, 0) : EXIT_STATUS_UNKNOWN;
}

static void shape_end(Fork *fork, Event event) {
    Activity *activity = &fork->activity;
    if (event == EVENT_IDLES_OUT) {
        activity->main.woke_after_ms = fork->gone_ms - MINUTE_MS;
        fork->status = exited(below(2) ? 0 : 24);
    } else if (event == EVENT_REACHES_MAX_FILES) {
        fork->status = below(2) ? SIGKILL : EXIT_STATUS_UNKNOWN;
    } else if (event == EVENT_EXITS_ODDLY) {
        fork->status = W_EXITCODE(1, 0);
    } else if (event == EVENT_TIMES_OUT) {
        fork->status = W_EXITCODE(17, 0);
    } else if (event == EVENT_CRASHES) {
        fork->status = W_EXITCODE(19, 0);
    } else if (event == EVENT_CANNOT_START) {
        fork->weight.process.start_ticks = fork->gone_ms / 10;
        activity->begun = false;
        fork->status = exited(1);
    }
}

static void play(Recorder *recorder, Sample *sample, Event event) {
    static pid_t last_pid = NO_SUCH_PID;
    Fork *fork = &sample->forks[0];
    sample->taken_ms += 3 * (uint64_t)MINUTE_MS;
    sample->fork_count = 1;
    *fork = (Fork){.weight.process = {.pid = ++last_pid, .start_ticks = 1},
                   .parent = sample->parent.process,
                   .activity = {.begun = true, .busy = true},
                   .status = SIGKILL,
                   .killed = event == EVENT_IDLE_FORK_ENDED || event == EVENT_BUSY_FORK_ENDED};
    if (event == EVENT_THRASHES)
        fork->activity.thrashing = (Thrashing){.began_ms = 1, .checked_ms = MINUTE_MS};
    recorder_take_sample(recorder, sample, sample);

    Kill kill = {.victim = {.process = fork->weight.process, .role = fork->killed ? ROLE_FORK : ROLE_CHILD},
                 .idle = event == EVENT_IDLE_FORK_ENDED,
                 .rerun = !fork->killed};
    AUTO_FREE char *line = str_format("%s %d", event == EVENT_HEAP_FULL ? "out-of-memory" : "ocr-failed", last_pid);
    if (fork->killed || event == EVENT_PAGE_RUN_AGAIN)
        recorder_take_kill(recorder, &kill);
    if (event == EVENT_HEAP_FULL || event == EVENT_LOSES_A_PAGE)
        recorder_take_jvm_event(recorder, sample, line);
    if (event == EVENT_WORKS || event == EVENT_PAGE_RUN_AGAIN || event == EVENT_THRASHES || event == EVENT_HEAP_FULL)
        return;
    fork->gone_ms = event == EVENT_LOSES_A_PAGE ? clock_now_ms() : sample->taken_ms;
    shape_end(fork, event);
    sample->taken_ms += SETTLE_MS;
    recorder_take_sample(recorder, sample, sample);
}

static void assert_findings(const Recorder *recorder, uint64_t now_ms, const bool *expected) {
    AUTO(findings_free) Findings findings = {0};
    Request request = request_for(2, 2048);
    review_failures(&recorder->record, &request, now_ms, &findings);
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (findings_have(&findings, code) != expected[code] ||
            (expected[code] && findings.of[code].level == LEVEL_NOTICE))
            fail_msg("%s is wrong", finding_name(code));
}

static void a_warning_stands_exactly_while_requests_have_failed_lately(UNUSED void **state) {
    static const TikaConfig DEFAULTS;
    static Sample sample;
    assert_non_null(freopen("/dev/null", "w", stderr));
    for (int history = 0; history < HISTORIES; history++) {
        GuardConfig config = {.target.mode = MODE_PER_CLIENT, .limit_bytes = 2 * GIB};
        Recorder recorder = {.root = "", .config = &config, .tika_config = &DEFAULTS};
        bool lately[FINDING_COUNT] = {0};
        bool for_good[FINDING_COUNT] = {0};
        sample = (Sample){.taken_ms = clock_now_ms()};
        assert_int_equal(process_read("", getpid(), &sample.parent.process), 0);
        for (uint64_t left = 1 + below(MOST_EVENTS); left > 0; left--) {
            Event event = (Event)below(history % 2 ? EVENT_COUNT : EVENT_BUSY_FORK_ENDED);
            play(&recorder, &sample, event);
            lately[CODES[event]] |= event >= EVENT_BUSY_FORK_ENDED;
            for_good[CODES[event]] |= event == EVENT_CANNOT_START;
            assert_findings(&recorder, clock_now_ms(), lately);
        }
        assert_findings(&recorder, clock_now_ms() + RECENT_MS, for_good);
    }
}

static Finding peak_finding(const Recorder *recorder, uint64_t limit_mib, uint64_t now_ms) {
    AUTO(findings_free) Findings findings = {0};
    Request request = request_for(2, limit_mib);
    review_failures(&recorder->record, &request, now_ms, &findings);
    const Finding *found = &findings.of[FINDING_LIMIT_EXCEEDED];
    return (Finding){.level = found->level, .news_hash = found->news_hash};
}

static void a_peak_above_the_limit_is_a_warning_while_it_is_recent_and_then_a_notice(UNUSED void **state) {
    static Sample before;
    static Sample sample;
    GuardConfig config = {.limit_bytes = GIB};
    Recorder recorder = {.root = "", .config = &config};
    sample.peak_bytes = GIB;
    recorder_take_sample(&recorder, &before, &sample);
    assert_false(peak_finding(&recorder, 1024, clock_now_ms()).news_hash);
    Finding under_a_lower_limit = peak_finding(&recorder, 512, clock_now_ms());
    assert_true(under_a_lower_limit.news_hash && under_a_lower_limit.level == LEVEL_NOTICE);

    sample.peak_bytes++;
    recorder_take_sample(&recorder, &before, &sample);
    assert_int_equal(peak_finding(&recorder, 1024, clock_now_ms()).level, LEVEL_WARNING);
    Finding later = peak_finding(&recorder, 1024, clock_now_ms() + RECENT_MS);
    assert_true(later.news_hash && later.level == LEVEL_NOTICE);
}

/* A tick is 10 ms. */
static uint64_t active_looks(uint64_t ticks_per_second, uint64_t gap_ms) {
    CpuUse use = {0};
    uint64_t count = 0;
    cpu_use_update(&use, 0, MINUTE_MS);
    for (uint64_t ms = gap_ms; ms <= MINUTE_MS; ms += gap_ms)
        count += cpu_use_update(&use, ms * ticks_per_second / MS_PER_SECOND, MINUTE_MS + ms) > 0;
    return count;
}

static void timers_are_no_work_and_light_work_shows_however_often_it_is_looked_at(UNUSED void **state) {
    static const uint64_t GAPS_MS[] = {2, 100, 500, 10000};
    for (size_t i = 0; i < COUNT_OF(GAPS_MS); i++) {
        assert_int_equal(active_looks(1, GAPS_MS[i]), 0);
        assert_true(active_looks(5, GAPS_MS[i]) >= 6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warning_stands_exactly_while_requests_have_failed_lately),
        cmocka_unit_test(a_peak_above_the_limit_is_a_warning_while_it_is_recent_and_then_a_notice),
        cmocka_unit_test(timers_are_no_work_and_light_work_shows_however_often_it_is_looked_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
