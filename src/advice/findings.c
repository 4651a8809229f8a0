#include "advice/findings.h"

#include <stdlib.h>

#include "base/cleanup.h"
#include "base/text.h"

static const struct {
    const char *name;
    Level level;
} CODES[FINDING_COUNT] = {
    [FINDING_LIKELY_SLIP] = {"likely-slip", LEVEL_NOTICE},
    [FINDING_NO_CPU_LIMIT] = {"no-cpu-limit", LEVEL_WARNING},
    [FINDING_NO_MEMORY_LIMIT] = {"no-memory-limit", LEVEL_WARNING},
    [FINDING_LIMIT_UNCONFIRMED] = {"limit-unconfirmed", LEVEL_WARNING},
    [FINDING_LIMIT_UNREADABLE] = {"limit-unreadable", LEVEL_WARNING},
    [FINDING_SHARED_LIMIT] = {"shared-limit", LEVEL_WARNING},
    [FINDING_OWN_CONTAINER] = {"own-container", LEVEL_WARNING},
    [FINDING_API_UNAVAILABLE] = {"api-unavailable", LEVEL_WARNING},
    [FINDING_RESIZE_PENDING] = {"resize-pending", LEVEL_NOTICE},
    [FINDING_DOES_NOT_FIT] = {"does-not-fit", LEVEL_ERROR},
    [FINDING_HEAP_OVERCOMMIT] = {"heap-overcommit", LEVEL_WARNING},
    [FINDING_TOO_FEW_CORES] = {"too-few-cores", LEVEL_WARNING},
    [FINDING_OVER_PROVISIONED] = {"over-provisioned", LEVEL_WARNING},
    [FINDING_SMALL_HEAP] = {"small-heap", LEVEL_WARNING},
    [FINDING_SMALL_PARENT_HEAP] = {"small-parent-heap", LEVEL_NOTICE},
    [FINDING_INHERITED_JVM_OPTIONS] = {"inherited-jvm-options", LEVEL_WARNING},
    [FINDING_COMMAND_LINE_WINS] = {"command-line-wins", LEVEL_WARNING},
    [FINDING_JAVA_OPTS_IGNORED] = {"java-opts-ignored", LEVEL_NOTICE},
    [FINDING_XML_HEAP_WINS] = {"xml-heap-wins", LEVEL_NOTICE},
    [FINDING_CONFIG_REFUSED] = {"config-refused", LEVEL_NOTICE},
    [FINDING_OCR_NOT_BUDGETED] = {"ocr-not-budgeted", LEVEL_NOTICE},
    [FINDING_OFF_HEAP_NOT_BUDGETED] = {"off-heap-not-budgeted", LEVEL_NOTICE},
    [FINDING_SETTING_NEEDED] = {"setting-needed", LEVEL_NOTICE},
    [FINDING_REQUEST_BELOW_LIMIT] = {"request-below-limit", LEVEL_NOTICE},
    [FINDING_WRITE_FAILED] = {"write-failed", LEVEL_ERROR},
    [FINDING_RELOAD_FAILED] = {"reload-failed", LEVEL_WARNING},
    [FINDING_POLLING_ONLY] = {"polling-only", LEVEL_NOTICE},
    [FINDING_GUARD_BLIND] = {"guard-blind", LEVEL_WARNING},
    [FINDING_GUARD_CANNOT_HELP] = {"guard-cannot-help", LEVEL_WARNING},
    [FINDING_LIMIT_EXCEEDED] = {"limit-exceeded", LEVEL_WARNING},
    [FINDING_OCR_NOT_QUEUED] = {"ocr-not-queued", LEVEL_WARNING},
    [FINDING_OCR_TIMED_OUT] = {"ocr-timed-out", LEVEL_ERROR},
    [FINDING_LISTEN_FAILED] = {"listen-failed", LEVEL_WARNING},
    [FINDING_NOT_GATED] = {"not-gated", LEVEL_NOTICE},
    [FINDING_REQUESTS_WAITING] = {"requests-waiting", LEVEL_WARNING},
    [FINDING_REQUESTS_TURNED_AWAY] = {"requests-turned-away", LEVEL_WARNING},
    [FINDING_TOO_LARGE] = {"too-large", LEVEL_NOTICE},
    [FINDING_NOT_WIRED] = {"not-wired", LEVEL_WARNING},
    [FINDING_RESTART_NEEDED] = {"restart-needed", LEVEL_WARNING},
    [FINDING_RESTART_ADDS_FORKS] = {"restart-adds-forks", LEVEL_NOTICE},
    [FINDING_CPU_THROTTLED] = {"cpu-throttled", LEVEL_WARNING},
    [FINDING_OOM_KILLED] = {"oom-killed", LEVEL_WARNING},
    [FINDING_TEMP_ON_TMPFS] = {"temp-on-tmpfs", LEVEL_WARNING},
    [FINDING_OCR_THREADS_UNLIMITED] = {"ocr-threads-unlimited", LEVEL_WARNING},
    [FINDING_TIKA_UNREACHABLE] = {"tika-unreachable", LEVEL_WARNING},
    [FINDING_POOL_SATURATED] = {"pool-saturated", LEVEL_WARNING},
    [FINDING_FORKS_WAITING] = {"forks-waiting", LEVEL_NOTICE},
    [FINDING_REQUESTS_REJECTED] = {"requests-rejected", LEVEL_NOTICE},
    [FINDING_FORK_OOM_RESTARTS] = {"fork-oom-restarts", LEVEL_WARNING},
    [FINDING_FORK_TIMEOUT_RESTARTS] = {"fork-timeout-restarts", LEVEL_WARNING},
    [FINDING_FORK_CRASH_RESTARTS] = {"fork-crash-restarts", LEVEL_WARNING},
    [FINDING_PARENT_HEAP_HIGH] = {"parent-heap-high", LEVEL_NOTICE},
};

void findings_clear(Findings *findings, FindingCode code) {
    free(findings->of[code].message);
    free(findings->of[code].fix);
    findings->of[code] = (Finding){0};
}

void findings_set_topic(Findings *findings, FindingCode code, const char *topic) {
    AUTO_FREE char *news = str_format("%s\n%s", topic, findings->of[code].fix);
    findings->of[code].news_hash = str_hash(news);
}

void findings_raise(Findings *findings, FindingCode code, char *message, char *fix) {
    findings_clear(findings, code);
    findings->of[code] =
        (Finding){.message = str_printable(message), .fix = str_printable(fix), .level = CODES[code].level};
    findings_set_topic(findings, code, message);
    free(message);
    free(fix);
}

void findings_soften(Findings *findings, FindingCode code) {
    findings->of[code].level = LEVEL_NOTICE;
}

void findings_add(Findings *findings, const Findings *more, FindingCode code) {
    if (!findings_have(more, code))
        return;
    str_assign(&findings->of[code].message, more->of[code].message);
    str_assign(&findings->of[code].fix, more->of[code].fix);
    findings->of[code].level = more->of[code].level;
    findings->of[code].news_hash = more->of[code].news_hash;
}

void findings_add_all(Findings *findings, const Findings *more) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        findings_add(findings, more, code);
}

bool findings_have(const Findings *findings, FindingCode code) {
    return findings->of[code].message != NULL;
}

bool findings_are_serious(const Findings *findings) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (findings_have(findings, code) && findings->of[code].level >= LEVEL_WARNING)
            return true;
    return false;
}

void findings_free(Findings *findings) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        findings_clear(findings, code);
}

const char *finding_name(FindingCode code) {
    return CODES[code].name;
}

const char *level_name(Level level) {
    static const char *const NAMES[] = {
        [LEVEL_NOTICE] = "notice", [LEVEL_WARNING] = "warning", [LEVEL_ERROR] = "error"};
    return NAMES[level];
}
