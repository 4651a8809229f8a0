/* The files in the output directory. A running Tika holds on to these names, so they never change. */
#pragma once

#include "plan/model.h"

#define CONFIG_NAME "tika-config.json"
#define PARENT_ARGS_NAME "parent.args"
#define ENV_NAME "tika.env"
#define COLLECTOR_NAME "collector.flags"
#define PLAN_NAME "plan.json"
#define STAND_IN_NAME "tesseract"

/* exec sets this to the output directory, so that whatever its command starts can be known as its own. */
#define MARK_VARIABLE "TIKA_SIZED_BY"

/* The names that the stand-in gives its own process. They tell the guard whether a tesseract would be run again. */
#define RERUNNING_NAME "tika-ocr"
#define LAST_RUN_NAME "tika-ocr-last"

typedef struct {
    char text[96];
} FileName;

/* Tika cannot reload its config, but java reads an argfile each time that a fork starts. So the config names one, and a
 * resize rewrites it. The right heap depends on what a running parent cannot change, so each shape has its own:
 * fork-POOLSxCLIENTS[-shared]-PARENTHEAPm.args. The name is all that is needed to keep the file right. */
FileName argfile_name(Shape shape);

/* Whether this is the name of a fork argfile, and of which shape. */
bool argfile_shape(const char *name, Shape *shape);
