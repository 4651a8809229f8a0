/* The files in the output directory. A running Tika holds on to these names, so they never change. */
#pragma once

#include "plan/plan.h"
#include "tika/jvm_options.h"

#define CONFIG_NAME "tika-config.json"
#define ENV_NAME "tika.env"
#define COLLECTOR_NAME "collector.flags"
#define PLAN_NAME "plan.json"
#define LAST_LIMITS_NAME ".limits"
#define HISTORY_NAME ".heaps"
#define FORMAT_1_HISTORY_NAME ".history"
#define MARKS_NAME ".marks"
#define SEEN_NAME ".seen"
#define SOCKET_NAME ".guard"
#define TEMP_PREFIX ".tmp-"

typedef struct {
    char text[96];
} FileName;

/* fork-POOLSxCLIENTS[-shared]-PARENTHEAPm.args: the name is all that is needed to keep the file right. */
FileName argfile_name(Shape shape);

/* Whether this is the name of a fork argfile, and of which shape. */
bool argfile_shape(const char *name, Shape *shape);
