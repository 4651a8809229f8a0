/* What the user asked for, by option or by variable. 0 and NULL mean "not set". */
#pragma once

#include <sys/types.h>

#include "limits/downward.h"
#include "plan/findings.h"
#include "plan/request.h"
#include "proc/process.h"
#include "tika/version.h"

typedef struct {
    enum { PID_NONE, PID_SELF, PID_AUTO, PID_GIVEN } kind;
    pid_t number;
} PidChoice;

typedef struct {
    bool set;
    TikaVersion value;
    bool known; /* from the option, from TIKA_VERSION or from Tika's jars */
    bool full;  /* the tag of an image with tesseract */
} VersionChoice;

typedef struct {
    bool set;
    bool value;
} Choice;

typedef struct {
    const char *text;
    char host[256]; /* "" for every address */
    uint64_t port;
} Address;

typedef struct {
    const char *output_dir; /* absolute */
    const char *config_path;
    bool override_config;
    VersionChoice version;
    uint64_t pools;

    const char *root; /* "" for none */
    uint64_t stated[RESOURCE_COUNT];
    const char *cgroup_dir;
    PidChoice pid;
    Process command; /* beside exec --guard: the process that exec has become, which is no source of limits */
    Downward downward;
    const char *kube_container;
    const char *kube_pod;
    const char *kube_account_dir;

    Policy policy; /* its external_bytes is UNLIMITED unless set */
    Choice ocr;
    uint64_t heap_bytes; /* for suggest */

    bool strict;
    bool json;
    uint64_t interval_ms;
    bool recycle_forks;
    uint64_t recycle_grace_ms;
    Address listen;
    const char *tika_url;
    const char *metrics_url;
    uint64_t tika_port;
    uint64_t delay_ms;
    uint64_t timeout_ms;

    const Findings *slips; /* what may be mistyped; optional */
    uint64_t given;        /* a bit for each option that is set, by its place in the table */
    char **operands;       /* what follows the options, ending in NULL */
} Settings;

/* Whether --pid names Tika's process. */
static inline bool settings_follow_tika(const Settings *settings) {
    return settings->pid.kind == PID_AUTO || settings->pid.kind == PID_GIVEN;
}

/* Whether the limits can be known without Tika's process. */
static inline bool settings_have_other_source(const Settings *settings) {
    return settings->cgroup_dir || settings->downward.directory || settings->kube_container ||
           (settings->stated[CPU] && settings->stated[MEMORY]);
}
