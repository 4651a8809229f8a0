/* The baseline as a file, so that the last enforced limits outlive the sizer. */
#pragma once

#include "base/text.h"
#include "limits/merge.h"

Text render_baseline(const Baseline *baseline);

/* The baseline stored in the directory. One that is missing or damaged has not answered. */
Baseline baseline_load(const char *directory);
