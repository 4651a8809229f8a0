#include "limits/machine.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/units.h"
#include "proc/kernel_text.h"

static void read_cpu_list(const char *directory, const char *name, const char *key, Source source, Bound *bound) {
    AUTO(text_free) Text content = {0};
    const char *value = file_read_small(directory, name, &content) == 0 ? line_value(content.data, key) : NULL;
    if (!value)
        return;
    AUTO_FREE char *list = str_format("%.*s", (int)strcspn(value, "\n"), value);
    uint64_t millicores = 0;
    if (parse_cpu_list(list, &millicores) == 0)
        bound_lower(bound, millicores, source, "%s/%s", directory, name);
}

void machine_read_affinity(const char *proc_dir, Source source, Reading *reading) {
    read_cpu_list(proc_dir, "status", "Cpus_allowed_list:", source, &reading->capacity[CPU]);
}

void machine_read(const Probe *probe, Reading *reading) {
    Bound *cpus = &reading->capacity[CPU];
    if (!probe->stated[CPU]) {
        read_cpu_list(probe->root, "sys/devices/system/cpu/online", "", SOURCE_MACHINE, cpus);
        if (cpus->amount == UNLIMITED)
            read_cpu_list(probe->root, "proc/self/status", "Cpus_allowed_list:", SOURCE_MACHINE, cpus);
    }

    AUTO(text_free) Text meminfo = {0};
    if (!probe->stated[MEMORY] && file_read_small(probe->root, "proc/meminfo", &meminfo) == 0) {
        uint64_t kib = line_number(meminfo.data, "MemTotal:", 0);
        if (kib > 0 && kib <= MAX_BYTES / KIB)
            bound_lower(&reading->capacity[MEMORY], kib * KIB, SOURCE_MACHINE, "%s/proc/meminfo", probe->root);
    }
}
