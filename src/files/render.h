/* The content of the files that Tika starts from. */
#pragma once

#include "tika/config.h"

typedef struct {
    const Plan *plan;
    const TikaConfig *config;
    const char *directory; /* absolute; NULL when nothing will be written, and so no argfile can be named */
    bool observed;         /* a daemon stays to hear what becomes of the forks */
    bool pages_wait;       /* for their turns at tesseract */
} Rendering;

/* What the argfiles hold: the sizes, and under the guard the options that name the collector's settings. `plan` is for
 * the argfile's shape, which may be an earlier one than the rendering's. */
Strings fork_argfile_args(const Rendering *rendering, const Plan *plan);
Strings parent_jvm_args(const Rendering *rendering);

/* pipes.forkedJvmArgs: the user's, literal sizes that stop Tika from adding its own, and the argfile, which wins. */
Strings forked_jvm_args(const Rendering *rendering);

/* What tika.env holds, as NAME=value. */
Strings env_variables(const Rendering *rendering);

Text render_argfile(const Strings *arguments);

Text render_env(const Rendering *rendering);
