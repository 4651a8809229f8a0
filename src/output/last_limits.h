/* The last limits as a file, so that they outlive the sizer. */
#pragma once

#include "base/text.h"
#include "limits/merge.h"

Text render_last_limits(const LastLimits *last);

/* Those stored in the directory. A file that is missing or damaged holds none. */
LastLimits last_limits_load(const char *directory);
