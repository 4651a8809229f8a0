/* The user's Tika config, and the facts in it that a plan depends on. */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "base/units.h"
#include "plan/model.h"
#include "tika/program.h"

#define MAX_CONFIG_BYTES MIB

typedef struct {
    const char *path; /* NULL for Tika's defaults */
    TikaVersion version;
    const ProcessEnv *env; /* resolves ${env:NAME} and finds argfiles */
    const char *plugins;   /* for a copy that has no plugin-roots; optional */
    bool override;         /* discard the user's count, heap and CPU count */
} ConfigSource;

/* Linux passes no longer string to a program, and tika.env has them all in one. */
#define MAX_JVM_ARGS_BYTES (128 * KIB)
enum { MAX_JVM_ARGS = 4096 };

typedef enum { OCR_UNMENTIONED, OCR_SET_UP, OCR_EXCLUDED } OcrSetting;

typedef struct {
    Text copy;        /* as text, since parsed it can take a hundred times the memory; empty for Tika 3 */
    struct stat file; /* zeros without a file */
    Workload workload;
    bool allow_pipes;
    bool sets_mode;            /* it has pipes.useSharedServer */
    bool both_pools;           /* the endpoints need the sync pool and the async one */
    Strings jvm_args;          /* forkedJvmArgs as written, less what was discarded */
    Strings resolved_jvm_args; /* the same, with the placeholders resolved that bear on size */
    bool has_deadline;
    OcrSetting ocr;
    uint64_t ocr_timeout_ms; /* for one page; 0 unless the config sets it */
    char *temp_dir;          /* pipes.tempDirectory */
    uint64_t port;           /* the first, where Tika 3 has several */
    char host[256];          /* "" unless the config sets it */
    bool hides_address;      /* its host or port is a placeholder that is not set here, or is wrong */
    bool serves_tls;
    uint64_t metrics_port;
    uint64_t task_timeout_ms; /* Tika 3's taskTimeoutMillis, or Tika 4's totalTaskTimeoutMillis */
    uint64_t client_wait_ms;  /* pipes.maxWaitForClientMillis */
    uint64_t idle_ms;         /* pipes.socketTimeoutMillis, after which a fork without work exits */

    /* Why this version of Tika would not start from the file as it is, and the way out. NULL if it would. */
    const char *refusal;
    const char *refusal_fix;
} TikaConfig;

/* For the readers: refuses a list of JVM arguments that is past its limits. */
int config_check_jvm_args(const Strings *arguments, Error *error);

/* Discards the user's count, heap and CPU count, as ConfigSource.override does. */
void config_discard_sizes(TikaConfig *config);

void config_free(TikaConfig *config);

/* The sizer's copy of a JSON config, with the plan's values. `pages_wait` says that scans queue for tesseract, while
 * Tika's time for their document runs. */
Text config_render(const TikaConfig *config, const Plan *plan, const Strings *jvm_args, bool pages_wait);

/* Takes the facts out of a JSON config, reading its values as loosely as Tika does. Blanks the text's comments. */
int config_read_json(Text *text, const ConfigSource *source, TikaConfig *config, Error *error);

/* The same for Tika 3's XML: the server's <forkedJvmArgs>, <port> and <noFork>, and whether it runs OCR. */
int config_read_xml(const Text *text, const ProcessEnv *env, TikaConfig *config, Error *error);

/* A value takes up to 160 bytes while the config is read, and an object or array 240 more. These limits keep that
 * within the 32 MiB of the sizer's own container. */
enum { MAX_CONFIG_DEPTH = 100, MAX_CONFIG_VALUES = 50000, MAX_CONFIG_CONTAINERS = 20000 };

/* Parses an object, blanking the text's comments on the way. An error gives the line, the column and the cause, and
 * never quotes the text, which may hold credentials. */
int json_text_parse(Text *text, json_t **document, Error *error);
