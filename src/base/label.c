#include "base/label.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

static Label with_unit(uint64_t number, const char *unit) {
    Label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64 "%s", number, unit);
    return label;
}

Label label_number(uint64_t number) {
    return with_unit(number, "");
}

Label label_count(uint64_t count, const char *noun) {
    Label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
    return label;
}

Label label_cpus(uint64_t millicores) {
    Label label;
    snprintf(label.text, sizeof label.text, "%.10g", (double)millicores / MILLICORES_PER_CORE);
    return label;
}

Label label_mib(uint64_t bytes) {
    return with_unit(bytes / MIB, " MiB");
}

Label label_quantity(uint64_t bytes) {
    return bytes % GIB == 0 ? with_unit(bytes / GIB, "Gi") : with_unit(divide_up(bytes, MIB), "Mi");
}

Label label_jvm_size(uint64_t bytes) {
    return bytes > 0 && bytes % MIB == 0 ? with_unit(bytes / MIB, "m") : label_number(bytes);
}
