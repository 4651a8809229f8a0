#include "files/render.h"

#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/quantity.h"
#include "plan/plan.h"
#include "tika/collector.h"
#include "tika/jvm_options.h"
#include "tika/names.h"

static void add_ceilings(Strings *arguments, uint64_t heap_bytes, uint64_t cpus) {
    strings_add(arguments, "-Xmx%s", label_jvm_size(heap_bytes).text);
    strings_add(arguments, "-XX:ActiveProcessorCount=%s", label_number(cpus).text);
}

/* One of the user's that is above our heap would stop the JVM. */
static void add_soft_heap(Strings *arguments, uint64_t soft_heap_bytes) {
    if (soft_heap_bytes)
        strings_add(arguments, "-XX:SoftMaxHeapSize=%s", label_jvm_size(soft_heap_bytes).text);
}

/* -Xms is always given, as an inherited one above our -Xmx would stop the JVM. */
static Strings size_args(const Plan *plan, uint64_t initial_heap_bytes, uint64_t heap_bytes, uint64_t cpus) {
    Strings arguments = {0};
    strings_add(&arguments, "-Xms%s", label_jvm_size(initial_heap_bytes).text);
    add_ceilings(&arguments, heap_bytes, cpus);
    /* -Xms0 leaves it to this percentage. An inherited one would have a JVM start out above its budget, so the JVM's
     * default is restored wherever -Xmx is above that. */
    if (MODES[plan->shape.mode].forks_inherit || plan_stretches(plan))
        strings_add(&arguments, "-XX:InitialRAMPercentage=1.5625");
    return arguments;
}

/* Under exec these variables are Tika's too. Forks inherit parent.args, so the answer holds for every JVM alike. */
static bool user_rules_out_collector(const TikaConfig *config) {
    bool ruled_out = collector_is_ruled_out(getenv("JAVA_TOOL_OPTIONS") ?: "") ||
                     collector_is_ruled_out(getenv("JDK_JAVA_OPTIONS") ?: "");
    for (size_t i = 0; i < config->jvm_args.count; i++)
        ruled_out = ruled_out || collector_is_ruled_out(config->jvm_args.items[i]);
    return ruled_out;
}

static void add_collector(Strings *arguments, const Rendering *rendering) {
    if (!rendering->plan->trip_bytes || !rendering->directory || user_rules_out_collector(rendering->config))
        return;
    strings_add(arguments, "-XX:Flags=%s/%s", rendering->directory, COLLECTOR_NAME);
}

Strings fork_argfile_args(const Rendering *rendering, const Plan *plan) {
    Strings arguments = size_args(plan, plan->fork_initial_heap_bytes, plan->fork_ceiling_bytes, plan->fork_cpus);
    add_soft_heap(&arguments, plan->fork_soft_heap_bytes);
    add_collector(&arguments, rendering);
    if (plan->fork_cache_bytes)
        strings_add(&arguments, CACHE_OPTION "%ju", (uintmax_t)plan->fork_cache_bytes);
    if (plan->thrifty_forks && !user_rules_out_collector(rendering->config))
        collector_add_thrift(&arguments, plan->fork_ceiling_bytes);
    return arguments;
}

Strings parent_jvm_args(const Rendering *rendering) {
    const Plan *plan = rendering->plan;
    /* Tika 3's child can only be reached through what it inherits from the watchdog, which commits no -Xms. */
    bool for_child = MODES[plan->shape.mode].forks_inherit;
    Strings arguments = for_child ? size_args(plan, 0, plan->fork_ceiling_bytes, plan->fork_cpus)
                                  : size_args(plan, 0, plan->parent_ceiling_bytes, plan->cores);
    add_soft_heap(&arguments, for_child ? plan->fork_soft_heap_bytes : plan->parent_soft_heap_bytes);
    add_collector(&arguments, rendering);
    return arguments;
}

Strings forked_jvm_args(const Rendering *rendering) {
    const Plan *plan = rendering->plan;
    Strings arguments = {0};
    strings_add_all(&arguments, &rendering->config->jvm_args);
    if (rendering->config->workload.fork.initial_heap_bytes > plan->fork_initial_heap_bytes)
        strings_add(&arguments, "-Xms%s", label_jvm_size(plan->fork_initial_heap_bytes).text);
    if (rendering->directory && !MODES[plan->shape.mode].forks_inherit) {
        /* Tika adds up the literal heaps and warns above 75%, so beside the argfile it is shown the assured one. */
        add_ceilings(&arguments, plan->fork_heap_bytes, plan->fork_cpus);
        strings_add(&arguments, "@%s/%s", rendering->directory, argfile_name(plan->shape).text);
        return arguments;
    }
    add_soft_heap(&arguments, plan->fork_soft_heap_bytes);
    add_ceilings(&arguments, plan->fork_ceiling_bytes, plan->fork_cpus);
    return arguments;
}

static void add_argument_list(Strings *variables, const char *name, const Strings *arguments) {
    AUTO(text_free) Text value = {0};
    for (size_t i = 0; i < arguments->count; i++)
        jvm_append_argument(&value, arguments->items[i]);
    strings_add(variables, "%s=%s", name, text_str(&value));
}

Strings env_variables(const Rendering *rendering) {
    const Plan *plan = rendering->plan;
    const char *threads = getenv("OMP_THREAD_LIMIT");
    AUTO(strings_free) Strings fork_args = forked_jvm_args(rendering);
    AUTO(strings_free) Strings parent_args = parent_jvm_args(rendering);
    Strings variables = {0};
    strings_add(&variables, "TIKA_NUM_CLIENTS=%s", label_number(plan->shape.num_clients).text);
    strings_add(&variables, "TIKA_FORK_CPUS=%s", label_number(plan->fork_cpus).text);
    strings_add(&variables, "TIKA_FORK_HEAP_MIB=%s", label_number(plan->fork_heap_bytes / MIB).text);
    add_argument_list(&variables, "TIKA_FORKED_JVM_ARGS", &fork_args);
    add_argument_list(&variables, "TIKA_PARENT_JVM_ARGS", &parent_args);
    if (rendering->config->copy.length)
        strings_add(&variables, "TIKA_CONFIG=%s/%s", rendering->directory, CONFIG_NAME);
    strings_add(&variables, "OMP_THREAD_LIMIT=%s", threads && *threads ? threads : "1");
    return variables;
}

Text render_env(const Rendering *rendering) {
    AUTO(strings_free) Strings variables = env_variables(rendering);
    Text text = {0};
    for (size_t i = 0; i < variables.count; i++) {
        char *value = variables.items[i];
        text_add(&text, "%s='", strsep(&value, "="));
        /* Of the ways to put a single quote between single quotes, sh and systemd agree on this one. */
        for (const char *part = NULL; (part = strsep(&value, "'"));)
            text_add(&text, "%s%s", part, value ? "'\"'\"'" : "'\n");
    }
    return text;
}

/* Only between quotes does the launcher read escapes, and take whitespace or a # as part of the word. */
static void add_argfile_line(Text *text, const char *argument) {
    if (!strpbrk(argument, WHITESPACE "\"'#")) {
        text_add(text, "%s\n", argument);
        return;
    }
    text_add(text, "\"");
    for (const char *at = argument; *at; at++) {
        if (*at == '\n' || *at == '\r')
            text_add(text, "\\%c", *at == '\n' ? 'n' : 'r');
        else
            text_add(text, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    text_add(text, "\"\n");
}

Text render_argfile(const Strings *arguments) {
    Text text = {0};
    for (size_t i = 0; i < arguments->count; i++)
        add_argfile_line(&text, arguments->items[i]);
    return text;
}
