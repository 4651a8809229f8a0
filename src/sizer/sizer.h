/* The pipeline that the commands share: gather, plan, publish, announce. */
#pragma once

#include "live/running.h"
#include "output/history.h"
#include "output/publish.h"
#include "sizer/announce.h"
#include "sizer/gather.h"

typedef enum {
    PURPOSE_REPORT, /* plan, check and suggest */
    PURPOSE_EXEC,   /* in Tika's own container */
    PURPOSE_WRITE,
    PURPOSE_WATCH,
} Purpose;

typedef struct {
    const Settings *settings;
    Purpose purpose;
    ProcessEnv env; /* whose variables and files the config is read with */
    TikaConfig config;
    Sources sources;

    Request request;
    Plan plan;
    Findings findings;

    Directory directory;
    Argfiles argfiles;
    History history;
    Running running;
    Announced announced;
} Sizer;

/* A sizer with our own env, which has read nothing yet. */
Sizer sizer_new(const Settings *settings, Purpose purpose);
void sizer_free(Sizer *sizer);

/* Reads the config. On failure the one read before stays. */
int sizer_load_config(Sizer *sizer, Error *error);

/* The request for these limits, from the config and the settings. */
Request sizer_request(const Sizer *sizer, const Limits *limits);

/* Plans for the limits last gathered, and starts the findings afresh. */
void sizer_plan(Sizer *sizer);

/* For a command that runs once: reads the config and the limits, waiting briefly for the API server, and plans. */
int sizer_prepare(Sizer *sizer, Error *error);

/* Takes up what an earlier sizer left in the output directory. sizer_new() does this. */
void sizer_recall(Sizer *sizer);

/* Writes the files, and adds the findings about the running Tika on the way. */
int sizer_publish(Sizer *sizer, Error *error);

Rendering sizer_rendering(const Sizer *sizer);
