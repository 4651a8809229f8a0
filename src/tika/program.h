/* What a java command line tells of the Tika that it starts: its version, and what it adds to its config. */
#pragma once

#include "base/address.h"
#include "tika/java.h"

/* The releases of Tika that size themselves differently. */
typedef enum {
    TIKA_3,       /* and 2, which has the same watchdog */
    TIKA_4_EARLY, /* the alphas and betas of 4.0.0 */
    TIKA_4_0,
    TIKA_4_1,
    TIKA_4_3, /* and later */
    TIKA_NEWEST = TIKA_4_3,
} TikaVersion;

/* What differs between them. What differs in how they run is in MODES. */
typedef struct {
    const char *name;
    const char *option;       /* as --tika-version takes it */
    bool has_json_config;     /* the sizer gives it a copy; an XML config is only read */
    bool has_payload_limits;  /* pipes.maxIpcPayloadBytes and pipes.maxInlineBytes */
    bool has_deadline;        /* past totalTaskTimeoutMillis it answers 200 with the text that it has */
    bool has_cache;           /* a fork keeps embedded files in up to a quarter of its -Xmx */
    bool has_server_settings; /* --serverSetting and its variables */

    /* What it does unaided. */
    uint64_t default_clients; /* 0 where that follows from the cores */
    bool injects_heap;
    bool caps_lone_fork;   /* it gives even a single fork a count of CPUs */
    bool caps_small_slice; /* it raises a slice under two CPUs, and does not leave it out */
} TikaFacts;

extern const TikaFacts TIKAS[];

/* Reads 3, 4.1, latest, or an image tag or reference such as apache/tika:4.1.0-1-full. Returns 0, -EINVAL, or -ERANGE
 * for a release before 2. */
int tika_version_parse(const char *string, TikaVersion *version);

typedef enum { OVERRIDE_NONE, OVERRIDE_OFF, OVERRIDE_ON } Override;

/* What Tika's own options and variables add to its config. */
typedef struct {
    bool no_fork;           /* Tika 3 */
    uint64_t ports;         /* Tika 3; 0 unless given */
    Override allow_pipes;   /* from Tika 4.3 */
    Override both_pools;    /* from Tika 4.3: whether the endpoints need the sync pool and the async one */
    bool default_collector; /* its variables have been seen, and leave the collector alone */
    bool only_prints_help;
    bool prefers_ipv4;
    bool serves_tls;
    bool serves_metrics;
    Address by_option;  /* -h and -p */
    Address by_setting; /* from Tika 4.3 */
} Overrides;

/* Whether it is known to take its config as -c. */
bool program_takes_config(Program program);

/* Whether the jars or the options tell the version. `env` finds the jars. */
bool program_version(const Java *java, const ProcessEnv *env, TikaVersion *version);

Overrides program_overrides(const Java *java, const ProcessEnv *env);

/* How many servers Tika 3 starts for 9998, 9990-9999 or 9996,9998. 0 for any other form. */
uint64_t program_count_ports(const char *ports);

/* Whether a list of endpoints, divided by commas, needs both pools. */
bool program_needs_both_pools(const char *endpoints);

/* Tika 4 looks for its plugins in the working directory, and fails every parse without them. Returns the folder beside
 * its jars, as a new absolute path, if that is the only one. */
char *program_find_plugins(const Java *java, const ProcessEnv *env);
