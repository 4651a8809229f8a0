/* The user's Tika config, and the facts in it that a plan depends on. */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/units.h"
#include "plan/request.h"
#include "proc/process_env.h"
#include "tika/version.h"

#define MAX_CONFIG_BYTES MIB

typedef struct {
    const char *path; /* NULL for Tika's defaults */
    TikaVersion version;
    const ProcessEnv *env; /* resolves ${env:NAME} and finds argfiles */
    bool override;         /* discard the user's count, heap and CPU count */
} ConfigSource;

typedef struct {
    json_t *document; /* NULL for Tika 3, whose XML is never written again */
    struct stat file; /* zeros without a file */
    Workload workload;
    Strings jvm_args;          /* forkedJvmArgs as written, less what was discarded */
    Strings resolved_jvm_args; /* the same, with the placeholders resolved that bear on size */
    uint64_t metrics_port;
} TikaConfig;

/* Fills *config, which must be empty, or leaves it so. */
int config_load(const ConfigSource *source, TikaConfig *config, Error *error);

/* Discards the user's count, heap and CPU count, as ConfigSource.override does. */
void config_discard_sizes(TikaConfig *config);

void config_free(TikaConfig *config);
