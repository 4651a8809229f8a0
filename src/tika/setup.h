/* How the user has set Tika up: the choices, the config, the command and the variables. A request follows from it. */
#pragma once

#include "tika/config.h"
#include "tika/start_command.h"

typedef struct {
    bool set;
    TikaVersion value;
    bool known;     /* from the option, from TIKA_VERSION or from Tika's jars */
    bool corrected; /* Tika's jar is of another release than the option states, and `value` is the jar's */
    TikaVersion stated;
    bool full; /* Tika will find tesseract, by the tag of its image or by its PATH */
} VersionChoice;

typedef struct {
    bool set;
    bool value;
} Choice;

/* What the options say. */
typedef struct {
    const char *config_path;
    bool override_config;
    VersionChoice version;
    uint64_t pools;
    Policy policy; /* its external_bytes is UNLIMITED unless set */
    Choice ocr;
    bool wired; /* the command itself gives Tika what exec exports */
    Address gate_address;
} Choices;

/* Why exec leaves Tika to size itself. */
typedef enum {
    DOUBT_NONE,
    DOUBT_COMMAND, /* no java command can be read */
    DOUBT_PROGRAM, /* its JVM runs no server of Tika 2 or later */
    DOUBT_NO_JAR,
    DOUBT_VERSION,
    DOUBT_CONFIG, /* Tika 4 cannot be given ours */
    DOUBT_TWO_CONFIGS,
} Doubt;

/* Why there is no gate, though one is asked for. */
typedef enum {
    UNGATED_NOT,
    UNGATED_UNWIRED,
    UNGATED_COMMAND,
    UNGATED_TLS,
    UNGATED_PORTS,
    UNGATED_ADDRESS,
    UNGATED_METRICS,
    UNGATED_SAME_ADDRESS,
} Ungated;

typedef struct {
    Choices choices;
    ProcessEnv env; /* whose variables and files the config is read with */
    TikaConfig config;
    bool has_command; /* under exec */
    StartCommand command;
    Doubt doubt;
    bool runs_another; /* the Tika that runs has started from files for another major release */
    TikaVersion running;
    Process examined; /* the last Tika whose jars were read */
    Ungated ungated;
    char *plugins;
    Overrides overrides; /* from that command, or from the running Tika's, and the variables */
    Platform platform;
    bool guard_possible;
    char *usual_temp_dir; /* Tika's /tmp as we reach it; NULL if it is in another container */
} Setup;

void setup_free(Setup *setup);

/* Reads the config, which the files in `output_dir`, if there is one, must not replace. On failure the one read before
 * stays. */
int setup_load_config(Setup *setup, const char *output_dir, Error *error);

/* Takes the version that Tika's jar has, whatever an option or a variable says. */
void setup_take_version(Setup *setup, TikaVersion of_jar);

/* Takes the overrides that a running Tika was started with. They stand when it has gone. */
void setup_learn_from(Setup *setup, const char *root, const Process *tika);

/* A request with no limits yet, and with all that the set-up would have budgeted. */
Request setup_wishes(const Setup *setup);

/* The request for these limits, with as much of that as they have room for. */
Request setup_request(const Setup *setup, const Limits *limits, bool guard_blind);

/* Where Tika listens, by its options, its settings and its config. */
Address setup_tika_address(const Setup *setup);

/* As far as that shows before any word of the command is changed. */
Ungated setup_why_ungated(const Setup *setup);
