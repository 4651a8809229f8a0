/* What every run of the pipeline is given. Only a reload changes it. */
#pragma once

#include "sizer/settings.h"
#include "tika/config.h"
#include "tika/program.h"
#include "tika/start_command.h"

typedef enum {
    PURPOSE_REPORT, /* plan, check and suggest */
    PURPOSE_EXEC,   /* in Tika's own container */
    PURPOSE_WRITE,
    PURPOSE_WATCH,
} Purpose;

typedef struct {
    Settings settings;
    Purpose purpose;
    ProcessEnv env; /* whose variables and files the config is read with */
    TikaConfig config;
    StartCommand command; /* under exec */
    Overrides overrides;  /* from that command, or from the running Tika's, and the variables */
    Platform platform;
} Inputs;

/* Inputs with our own environment, and no config yet. */
Inputs inputs_new(const Settings *settings, Purpose purpose);
void inputs_free(Inputs *inputs);

/* Reads the config. On failure the one read before stays. */
int inputs_load_config(Inputs *inputs, Error *error);

/* Whether a sizer stays beside Tika, and sees its processes. */
bool inputs_observe(const Inputs *inputs);

/* Whether the version alone, and no option, asks for OCR to be budgeted. */
bool inputs_imply_ocr(const Inputs *inputs);

/* The request for these limits, from the config, the command and the settings. */
Request inputs_request(const Inputs *inputs, const Limits *limits);
