/* The findings about how Tika is started: its command, its variables, its config and its temp directory. */
#pragma once

#include "plan/plan.h"
#include "sizer/inputs.h"

void setup_review(const Inputs *inputs, const Request *request, const Plan *plan, Findings *findings);

/* Raises temp-on-tmpfs for a Tika with these variables, files and JVM options. `usual` is its temp directory unless
 * something names another, and may be NULL. */
void setup_review_temp(const TikaConfig *config, const ProcessEnv *env, const Strings *jvm_args, const char *usual,
                       Findings *findings);

/* Raises java-opts-ignored if the variable is set and these JVM options do not come from it. */
void setup_review_java_opts(const ProcessEnv *env, const Strings *jvm_args, const char *why, Findings *findings);
