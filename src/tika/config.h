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

/* Linux passes no longer string to a program, and tika.env has them all in one. */
#define MAX_JVM_ARGS_BYTES (128 * KIB)
enum { MAX_JVM_ARGS = 4096 };

typedef enum { OCR_UNMENTIONED, OCR_SET_UP, OCR_EXCLUDED } OcrSetting;

typedef struct {
    Text copy;        /* with gaps for the plan's values; empty for Tika 3, whose XML is never written again */
    struct stat file; /* zeros without a file */
    Workload workload;
    bool allow_pipes;
    bool both_pools;           /* the endpoints need the sync pool and the async one */
    Strings jvm_args;          /* forkedJvmArgs as written, less what was discarded */
    Strings resolved_jvm_args; /* the same, with the placeholders resolved that bear on size */
    OcrSetting ocr;
    char *temp_dir; /* pipes.tempDirectory */
    uint64_t metrics_port;
    uint64_t idle_ms; /* pipes.socketTimeoutMillis, after which a fork without work exits */

    /* Why this version of Tika would not start from the file as it is, and the way out. NULL if it would. */
    const char *refusal;
    const char *refusal_fix;
} TikaConfig;

/* For the readers: refuses a list of JVM arguments that is past its limits. */
int config_check_jvm_args(const Strings *arguments, Error *error);

/* Fills *config, which must be empty, or leaves it so. */
int config_load(const ConfigSource *source, TikaConfig *config, Error *error);

/* Discards the user's count, heap and CPU count, as ConfigSource.override does. */
void config_discard_sizes(TikaConfig *config);

void config_free(TikaConfig *config);
