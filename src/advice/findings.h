/* What the sizer has to tell an operator. A code stands at most once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { LEVEL_NOTICE, LEVEL_WARNING, LEVEL_ERROR } Level;

/* In the order in which they are shown. */
typedef enum {
    FINDING_LIKELY_SLIP,
    FINDING_NO_CPU_LIMIT,
    FINDING_NO_MEMORY_LIMIT,
    FINDING_LIMIT_UNCONFIRMED,
    FINDING_LIMIT_UNREADABLE,
    FINDING_SHARED_LIMIT,
    FINDING_OWN_CONTAINER,
    FINDING_API_UNAVAILABLE,
    FINDING_RESIZE_PENDING,

    FINDING_DOES_NOT_FIT,
    FINDING_HEAP_OVERCOMMIT,
    FINDING_TOO_FEW_CORES,
    FINDING_OVER_PROVISIONED,
    FINDING_SMALL_HEAP,
    FINDING_SMALL_PARENT_HEAP,
    FINDING_INHERITED_JVM_OPTIONS,
    FINDING_COMMAND_LINE_WINS,
    FINDING_JAVA_OPTS_IGNORED,
    FINDING_XML_HEAP_WINS,
    FINDING_CONFIG_REFUSED,
    FINDING_OCR_NOT_BUDGETED,
    FINDING_OFF_HEAP_NOT_BUDGETED,
    FINDING_SETTING_NEEDED,
    FINDING_REQUEST_BELOW_LIMIT,

    FINDING_WRITE_FAILED,
    FINDING_RELOAD_FAILED,
    FINDING_POLLING_ONLY,
    FINDING_GUARD_BLIND,
    FINDING_GUARD_CANNOT_HELP,
    FINDING_LIMIT_EXCEEDED,
    FINDING_OCR_NOT_QUEUED,
    FINDING_OCR_TIMED_OUT,
    FINDING_LISTEN_FAILED,
    FINDING_NOT_GATED,
    FINDING_REQUESTS_WAITING,
    FINDING_REQUESTS_TURNED_AWAY,
    FINDING_TOO_LARGE,

    FINDING_NOT_WIRED,
    FINDING_RESTART_NEEDED,
    FINDING_RESTART_ADDS_FORKS,
    FINDING_CPU_THROTTLED,
    FINDING_OOM_KILLED,
    FINDING_TEMP_ON_TMPFS,
    FINDING_OCR_THREADS_UNLIMITED,

    FINDING_TIKA_UNREACHABLE,
    FINDING_POOL_SATURATED,
    FINDING_FORKS_WAITING,
    FINDING_REQUESTS_REJECTED,
    FINDING_FORK_OOM_RESTARTS,
    FINDING_FORK_TIMEOUT_RESTARTS,
    FINDING_FORK_CRASH_RESTARTS,
    FINDING_PARENT_HEAP_HIGH,

    FINDING_COUNT
} FindingCode;

typedef struct {
    char *message; /* NULL while the finding does not stand */
    char *fix;
    Level level;
    uint64_t news_hash; /* changes when the finding is worth saying again; 0 while it does not stand */
} Finding;

typedef struct {
    Finding of[FINDING_COUNT];
} Findings;

/* Raises a finding, in place of an earlier one with that code. It takes over both strings. */
void findings_raise(Findings *findings, FindingCode code, char *message, char *fix);

/* For a message whose details keep changing: it is news again only when this topic or its fix changes. */
void findings_set_topic(Findings *findings, FindingCode code, const char *topic);

/* Makes a finding a notice, where its cause does no harm yet. */
void findings_soften(Findings *findings, FindingCode code);

/* Raises all that stands in `more`, in place of what stood with those codes. */
void findings_add_all(Findings *findings, const Findings *more);

/* The same for one code. */
void findings_add(Findings *findings, const Findings *more, FindingCode code);

void findings_clear(Findings *findings, FindingCode code);

bool findings_have(const Findings *findings, FindingCode code);

/* Whether any warning or error stands. */
bool findings_are_serious(const Findings *findings);

void findings_free(Findings *findings);

const char *finding_name(FindingCode code);
const char *level_name(Level level);
