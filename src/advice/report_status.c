#include <stdio.h>
#include <time.h>

#include "advice/report.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/loop.h"
#include "base/quantity.h"

enum { BAR_WIDTH = 40, ROWS = 8, LEAST_END_ROWS = 3, DOCUMENT_ROWS = 5 };

static Label mib_at(const json_t *object, const char *key) {
    return label_mib(json_number_at(object, key));
}

static Label label_span(uint64_t seconds) {
    const uint64_t minute = 60;
    const uint64_t hour = 60 * minute;
    const uint64_t day = 24 * hour;
    if (seconds < 2 * minute)
        return label_count(seconds, "second");
    if (seconds < 2 * hour)
        return label_count(seconds / minute, "minute");
    return seconds < 2 * day ? label_count(seconds / hour, "hour") : label_count(seconds / day, "day");
}

static Mode mode_of(const json_t *plan) {
    return str_equal(json_string_at(plan, "mode"), MODES[MODE_WATCHDOG].name) ? MODE_WATCHDOG : MODE_PER_CLIENT;
}

static void print_summary(const json_t *status, const json_t *plan) {
    uint64_t now = clock_ms(CLOCK_REALTIME) / MS_PER_SECOND;
    if (!json_is_true(json_object_get(status, "running"))) {
        print_styled(YELLOW, "No sizer is running.");
        printf(" This is what the last one saw %s ago.\n",
               label_span(now - min_u64(json_number_at(status, "time"), now)).text);
    }
    if (json_is_false(json_object_get(status, "sizesTika")))
        printf("Tika sizes itself");
    else
        printf("Sized for %s with up to %s of heap",
               label_count(json_number_at(plan, "forks"), fork_noun(mode_of(plan))).text,
               mib_at(json_object_get(plan, "perFork"), "ceilingBytes").text);
    puts(json_is_true(json_object_get(status, "guarding")) ? "; the guard is on" : "; no guard is on");
}

static void print_bar(const json_t *status, const json_t *plan) {
    uint64_t limit_mib = max_u64(json_number_at(json_object_get(plan, "memory"), "bytes") / MIB, 1);
    uint64_t used_mib = json_number_at(status, "usedBytes") / MIB;
    uint64_t peak_mib = json_number_at(json_object_get(status, "peaks"), "usedBytes") / MIB;
    char bar[BAR_WIDTH + 1] = "";
    for (uint64_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = (char)(i * limit_mib < used_mib * BAR_WIDTH ? '#' : i * limit_mib < peak_mib * BAR_WIDTH ? '-' : ' ');
    report_heading("Memory");
    fputs("  [", stdout);
    print_styled(used_mib * 10 >= limit_mib * 9 ? RED : GREEN, bar);
    printf("] %ju of %ju MiB, peak %ju\n", (uintmax_t)used_mib, (uintmax_t)limit_mib, (uintmax_t)peak_mib);
}

static void print_process(const json_t *process, Mode mode) {
    const json_t *slot = json_object_get(process, "slot");
    AUTO_FREE char *name = slot ? str_format("%s %lld", fork_noun(mode), json_integer_value(slot)) : NULL;
    printf("  %-10spid %-8s%10s, peak%10s", name ?: parent_noun(mode),
           label_number(json_number_at(process, "pid")).text, mib_at(process, "bytes").text,
           mib_at(process, "peakBytes").text);
    if (slot)
        fputs(str_equal(json_string_at(process, "state"), "busy") ? "  busy" : "  idle", stdout);
    if (json_number_at(process, "childrenBytes") >= MIB)
        printf("  children %s", mib_at(process, "childrenBytes").text);
    putchar('\n');
}

static void print_processes(const json_t *processes, size_t rows, Mode mode) {
    size_t count = json_array_size(processes);
    size_t shown = count > rows ? rows - 1 : count;
    for (size_t i = 0; i < shown; i++)
        print_process(json_array_get(processes, i), mode);
    if (shown < count)
        printf("  and %zu more, which --json lists\n", count - shown);
    if (!count)
        puts("  no Tika is seen: none runs, or the sizer has neither --pid nor --guard");
}

static void print_remedies(const json_t *status) {
    const json_t *requests = json_object_get(status, "requests");
    if (requests)
        printf("  requests  %ju running, %ju waiting, %ju run again\n", (uintmax_t)json_number_at(requests, "running"),
               (uintmax_t)json_number_at(requests, "waiting"), (uintmax_t)json_number_at(requests, "reruns"));
    const json_t *ocr = json_object_get(status, "ocr");
    const json_t *problem = json_object_get(json_object_get(status, "shrinking"), "problem");
    bool queue_in_use = json_number_at(ocr, "running") || json_number_value(json_object_get(ocr, "waitSeconds")) > 0;
    if (queue_in_use)
        printf("  OCR       %ju running, %ju waiting, %ju run again\n", (uintmax_t)json_number_at(ocr, "running"),
               (uintmax_t)json_number_at(ocr, "waiting"), (uintmax_t)json_number_at(ocr, "reruns"));
    if (problem) {
        fputs("  cannot shrink the JVMs, as ", stdout);
        print_string(problem);
        putchar('\n');
    }
}

static Label time_of(const json_t *event) {
    time_t time = (time_t)min_u64(json_number_at(event, "time"), UINT32_MAX);
    Label label;
    strftime(label.text, sizeof label.text, "%m-%d %T", gmtime_r(&time, &(struct tm){0}));
    return label;
}

static void print_failed_documents(const json_t *documents) {
    size_t count = json_array_size(documents);
    if (count)
        report_heading("Failed documents, in UTC");
    for (size_t i = 0; i < min_u64(count, DOCUMENT_ROWS); i++) {
        const json_t *document = json_array_get(documents, i);
        AUTO_FREE char *name = str_printable(json_string_value(json_object_get(document, "name")) ?: "(no name)");
        AUTO_FREE char *details =
            str_format("%s, from %s to %s", label_count(json_number_at(document, "bytes"), "byte").text,
                       json_string_at(document, "client"), json_string_at(document, "path"));
        AUTO_FREE char *safe_details = str_printable(details);
        printf("  %s  %s: ", time_of(document).text, name);
        print_string(json_object_get(document, "message"));
        printf("\n    %s\n    SHA-256 ", safe_details);
        print_string(json_object_get(document, "sha256"));
        puts(json_object_get(document, "sha256") ? "" : "unknown");
    }
    if (count > DOCUMENT_ROWS)
        printf("  and %zu more, which --json lists\n", count - DOCUMENT_ROWS);
}

static void print_ends(const json_t *ends, size_t rows) {
    report_heading("Recent ends, in UTC");
    for (size_t i = 0; i < rows; i++) {
        const json_t *end = json_array_get(ends, i);
        printf("  %s  pid %-8s%10s  ", time_of(end).text, label_number(json_number_at(end, "pid")).text,
               mib_at(end, "peakBytes").text);
        print_string(json_object_get(end, "message"));
        if (json_number_at(end, "busyMillis") >= MS_PER_SECOND)
            printf(", %ju s in", (uintmax_t)(json_number_at(end, "busyMillis") / MS_PER_SECOND));
        putchar('\n');
    }
    if (!rows)
        puts("  none");
}

static void print_health(const json_t *unhealthy) {
    if (!unhealthy)
        return;
    print_styled(RED, "Tika is not healthy: ");
    print_string(unhealthy);
    putchar('\n');
}

static void print_lines(const char *start, const json_t *lines) {
    for (size_t i = 0; i < json_array_size(lines); i++) {
        fputs(start, stdout);
        print_string(json_array_get(lines, i));
        putchar('\n');
    }
}

static void print_recommendation(const json_t *status) {
    const json_t *recommendation = json_object_get(status, "recommendation");
    const json_t *peaks = json_object_get(status, "peaks");
    report_heading("Recommended limit");
    if (!json_is_object(recommendation)) {
        puts("  none, until a fork has been seen");
        return;
    }
    bool some_failed = json_object_get(recommendation, "forFailedBytes");
    printf("  %s%s, from %s of watching\n", mib_at(recommendation, "bytes").text,
           some_failed ? " for the documents that came back" : "",
           label_span(json_number_at(status, "watchedSeconds")).text);
    if (json_is_true(json_object_get(recommendation, "tooEarly")))
        puts("  that is too little to go by: give it a day of real load");
    print_lines("    ", json_object_get(recommendation, "settings"));
    print_lines("  at that limit, ", json_object_get(recommendation, "costs"));
    if (json_number_at(peaks, "heldBackLimitBytes"))
        printf("  work has waited for memory in %s, so more would be faster\n",
               mib_at(peaks, "heldBackLimitBytes").text);
    if (some_failed)
        printf("  others ran out of memory in %s; if you need them, try %s\n", mib_at(peaks, "failedLimitBytes").text,
               mib_at(recommendation, "forFailedBytes").text);
}

void report_status(const json_t *status) {
    const json_t *plan = json_object_get(status, "plan");
    const json_t *processes = json_object_get(status, "processes");
    const json_t *ends = json_object_get(status, "ends");
    size_t spare_rows = ROWS - min_u64(json_array_size(processes), ROWS - LEAST_END_ROWS);
    size_t end_rows = min_u64(json_array_size(ends), min_u64(spare_rows, ROWS - 1));
    print_summary(status, plan);
    print_health(json_object_get(status, "unhealthy"));
    if (processes) {
        print_bar(status, plan);
        print_processes(processes, ROWS - max_u64(end_rows, 1), mode_of(plan));
        print_remedies(status);
        print_ends(ends, end_rows);
        print_failed_documents(json_object_get(status, "failed_documents"));
        if (json_object_get(status, "requests") && !json_object_get(status, "failed_documents"))
            puts("\nFailed documents are in the log. Only a running sizer lists them, and only to its user or root.");
    }
    report_findings("Findings", json_object_get(status, "findings"));
    print_recommendation(status);
}
