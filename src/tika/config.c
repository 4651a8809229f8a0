#include "tika/config.h"

#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "tika/jvm_options.h"

int config_check_jvm_args(const Strings *arguments, Error *error) {
    size_t bytes = 0;
    for (size_t i = 0; i < arguments->count; i++)
        bytes += strlen(arguments->items[i]) + 1;
    if (arguments->count > MAX_JVM_ARGS || bytes > MAX_JVM_ARGS_BYTES)
        return error_input(error, "forkedJvmArgs: more than the limit of 4,096 entries and 128 KiB");
    return 0;
}

void config_discard_sizes(TikaConfig *config) {
    if (!config->copy.length)
        return; /* Tika 3 reads the XML itself, so what is there stays */
    Strings kept = {0};
    for (size_t i = 0; i < config->jvm_args.count; i++)
        if (!jvm_argument_sets_size(config->resolved_jvm_args.items[i]))
            strings_add(&kept, "%s", config->jvm_args.items[i]);
    strings_free(&config->jvm_args);
    strings_free(&config->resolved_jvm_args);
    strings_add_all(&config->resolved_jvm_args, &kept);
    config->jvm_args = kept;
    config->workload.num_clients = 0;
    JvmSizes *sizes = &config->workload.fork;
    sizes->heap_bytes = 0;
    sizes->heap_ppm = 0;
    sizes->max_ram_bytes = 0;
    sizes->cpus = 0;
}

void config_free(TikaConfig *config) {
    text_free(&config->copy);
    free(config->temp_dir);
    strings_free(&config->jvm_args);
    strings_free(&config->resolved_jvm_args);
    *config = (TikaConfig){0};
}
