#include "tika/collector.h"

#include <string.h>

#include "base/units.h"

/* How long a JVM must go without a collection before it makes a full one and gives memory back. That can also hit a
 * parse that allocates little, and takes about a second for each GiB alive, so a larger heap waits longer. */
#define LEAST_IDLE_MS 10000
#define IDLE_MS_PER_GIB 5000

/* What malloc has freed goes back to the kernel this often. */
#define TRIM_INTERVAL_MS 10000

/* No setting here has a limit that depends on another, as MinHeapFreeRatio and MaxNewSize have. So none can clash with
 * one of the user's, and any other collector passes over those of G1. */
Strings collector_settings(uint64_t ceiling_bytes) {
    uint64_t idle_ms = max_u64(LEAST_IDLE_MS, ceiling_bytes / MIB * IDLE_MS_PER_GIB / (GIB / MIB));
    Strings lines = {0};
    /* G1 as the default in a small container too. +UseG1GC would stop a JVM whose user has chosen another. */
    strings_add(&lines, "+AlwaysActAsServerClassMachine");
    /* The heap grows with what is alive in it, and not towards its ceiling whenever collections are frequent. */
    strings_add(&lines, "+UnlockExperimentalVMOptions");
    strings_add(&lines, "G1ExpandByPercentOfAvailable=0");
    strings_add(&lines, "TrimNativeHeapInterval=%d", TRIM_INTERVAL_MS);
    strings_add(&lines, "-UnlockExperimentalVMOptions");
    strings_add(&lines, "G1PeriodicGCInterval=%ju", (uintmax_t)idle_ms);
    strings_add(&lines, "-G1PeriodicGCInvokesConcurrent");
    return lines;
}

void collector_add_options(Strings *options, const char *path) {
    /* A JVM that is too old or too new for a setting must still start. The file itself cannot say so. */
    strings_add(options, "-XX:+IgnoreUnrecognizedVMOptions");
    strings_add(options, "-XX:Flags=%s", path);
}

bool collector_is_ruled_out(const char *options) {
    /* A JVM reads only the last file that is named, and does not start if its default collector is turned off. */
    return strstr(options, "-XX:Flags=") || strstr(options, "-XX:-UseG1GC");
}

void collector_add_thrift(Strings *options) {
    strings_add(options, "-XX:MinHeapFreeRatio=10");
    strings_add(options, "-XX:MaxHeapFreeRatio=30");
}

bool collector_is_tuned_by(const char *option) {
    bool other_collector =
        str_after(option, "-XX:+Use") && str_ends_with(option, "GC") && !str_equal(option, "-XX:+UseG1GC");
    return other_collector || strstr(option, "HeapFreeRatio=") || str_after(option, "-Xminf") ||
           str_after(option, "-Xmaxf") || str_after(option, "-XX:VMOptionsFile=");
}
