/* The collector settings that keep a JVM lean under a high ceiling. docs/benchmarks-guard.md has the measurements.
 *
 * They go in a file for -XX:Flags. A JVM reads that before every other option, wherever it is named, so whatever the
 * user sets wins, also where the sizer cannot see it. */
#pragma once

#include "base/text.h"

/* The file's lines, for JVMs whose heaps may grow to `ceiling_bytes`. */
Strings collector_settings(uint64_t ceiling_bytes);

/* Adds the options that make a JVM read the file at `path`. */
void collector_add_options(Strings *options, const char *path);

/* Whether the user's options, one or several in a string, hold one that cannot stand beside the file. */
bool collector_is_ruled_out(const char *options);

/* Adds the options that make a fork give up the garbage of one large document before it has taken the next. */
void collector_add_thrift(Strings *options);

/* Whether an option of the user's chooses a collector or a setting beside which those must not be added. */
bool collector_is_tuned_by(const char *option);
