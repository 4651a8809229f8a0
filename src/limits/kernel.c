#include "limits/kernel.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantity.h"
#include "proc/cgroup.h"
#include "proc/process.h"
#include "proc/usage.h"

#define DEFAULT_PERIOD_US 100000

int parse_limit(char *text, uint64_t *value) {
    text = str_trim(text);
    if (str_equal(text, "max") || str_equal(text, "-1")) {
        *value = UNLIMITED;
        return 0;
    }
    return parse_integer(text, value) < 0 ? -EINVAL : 0;
}

/* Rounded up, so that whole cores come out as the JVM has them. */
static int quota_millicores(uint64_t quota_us, uint64_t period_us, uint64_t *millicores) {
    if (quota_us == 0 || period_us == 0 || period_us == UNLIMITED)
        return -EINVAL;
    if (quota_us > UINT64_MAX / MILLICORES_PER_CORE)
        *millicores = UNLIMITED;
    else
        *millicores = min_u64(divide_up(quota_us * MILLICORES_PER_CORE, period_us), MAX_MILLICORES);
    return 0;
}

int parse_cpu_max(char *text, uint64_t *millicores) {
    char *period = str_trim(text);
    char *quota = strsep(&period, " ");
    uint64_t quota_us = 0;
    uint64_t period_us = DEFAULT_PERIOD_US;
    if (parse_limit(quota, &quota_us) < 0 || (period && parse_limit(period, &period_us) < 0))
        return -EINVAL;
    return quota_millicores(quota_us, period_us, millicores);
}

int parse_cpu_list(char *text, uint64_t *millicores) {
    uint64_t count = 0;
    text = str_trim(text);
    if (!*text) {
        *millicores = UNLIMITED;
        return 0;
    }
    for (char *range = NULL; (range = strsep(&text, ","));) {
        char *start = strsep(&range, "-");
        uint64_t first = 0;
        uint64_t last = 0;
        if (parse_integer(start, &first) < 0 || parse_integer(range ?: start, &last) < 0 || last < first ||
            last >= MAX_MILLICORES / MILLICORES_PER_CORE)
            return -EINVAL;
        count += last - first + 1;
    }
    *millicores = min_u64(count * MILLICORES_PER_CORE, MAX_MILLICORES);
    return 0;
}

/* Nine tenths of the three quarters that any node has for pods. */
enum { MEMORY_QOS_NODE_PERCENT = 67 };

/* Turns a file's content into an amount. */
typedef int Parser(char *content, uint64_t *amount);

/* v1 gives the smallest limit above a cgroup here, even where those ancestors are not mounted. */
static int v1_inherited(char *content, uint64_t *bytes) {
    *bytes = line_number(content, "hierarchical_memory_limit ", UNLIMITED);
    return 0;
}

typedef struct {
    Controller controller;
    const char *name;
    Parser *parse;
    bool leaf_only;        /* the kernel has already taken the ancestors into account */
    const char *companion; /* another file whose writing changes the amount */
} LimitFile;

/* The two versions share no name, so both are tried everywhere. */
static const LimitFile FILES[] = {
    {CONTROLLER_CPU, "cpu.max", parse_cpu_max, false, "../cgroup.subtree_control"},
    {CONTROLLER_CPU, "cpu.cfs_quota_us", parse_cpu_max, false, "cpu.cfs_period_us"},
    {CONTROLLER_CPUSET, "cpuset.cpus.effective", parse_cpu_list, false, "cpuset.cpus"},
    {CONTROLLER_CPUSET, "cpuset.effective_cpus", parse_cpu_list, true, NULL},
    {CONTROLLER_CPUSET, "cpuset.cpus", parse_cpu_list, true, NULL},
    {CONTROLLER_MEMORY, "memory.max", parse_limit, false, "../cgroup.subtree_control"},
    {CONTROLLER_MEMORY, "memory.high", parse_limit, false, NULL},
    {CONTROLLER_MEMORY, "memory.limit_in_bytes", parse_limit, false, NULL},
    {CONTROLLER_MEMORY, "memory.stat", v1_inherited, true, NULL},
};

typedef struct {
    const Probe *probe;
    Source source;
    Reading *reading;
} Walk;

static Resource resource_of(Controller controller) {
    return controller == CONTROLLER_MEMORY ? MEMORY : CPU;
}

/* In v2, cpuset.cpus is only a wish and memory.stat holds no limit. */
static bool applies(const LimitFile *file, const char *directory, bool at_leaf) {
    return !file->leaf_only || (at_leaf && !file_exists(directory, "cgroup.controllers") &&
                                !file_exists(directory, "cpuset.cpus.effective"));
}

/* A missing file means no limit, unless it gave the last bound and its controller has not been switched off. */
static bool may_be_missing(const Walk *walk, const LimitFile *file, const char *directory) {
    const Bound *last = &walk->probe->last->of[resource_of(file->controller)].usable;
    AUTO_FREE char *path = str_format("%s/%s", directory, file->name);
    if (last->source != walk->source || strcmp(last->origin, path) != 0)
        return true;
    AUTO_FREE char *controller = str_format("%.*s", (int)strcspn(file->name, "."), file->name);
    AUTO(text_free) Text enabled = {0};
    return file_read_small(directory, "cgroup.controllers", &enabled) >= 0 &&
           !str_lists(enabled.data, WHITESPACE, controller);
}

/* With MemoryQoS, the kubelet gives a container without a limit a memory.high of nine tenths of what the node has for
 * pods. On a unit of systemd's, the same number is somebody's choice. */
static bool is_memory_qos(const Walk *walk, const LimitFile *file, const char *directory, uint64_t bytes) {
    uint64_t node_bytes = walk->probe->machine->capacity[MEMORY].amount;
    bool is_unit =
        (str_ends_with(directory, ".slice") || str_ends_with(directory, ".service")) && !strstr(directory, "/kubepods");
    return str_equal(file->name, "memory.high") && !is_unit && node_bytes != UNLIMITED &&
           bytes > node_bytes / 100 * MEMORY_QOS_NODE_PERCENT;
}

/* v1 has the period in a file of its own. With that added, its quota reads as v2's does. */
static void add_period(const LimitFile *file, const char *directory, Text *content) {
    AUTO(text_free) Text period = {0};
    if (!str_equal(file->name, "cpu.cfs_quota_us") || !isdigit((unsigned char)*content->data))
        return;
    file_read_small(directory, file->companion, &period);
    text_add(content, " %s", period.length ? period.data : "missing");
}

static int read_limit_file(const Walk *walk, const LimitFile *file, const char *directory, Error *error) {
    strings_add(walk->probe->watch_paths, "%s/%s", directory, file->name);
    if (file->companion)
        strings_add(walk->probe->watch_paths, "%s/%s", directory, file->companion);

    AUTO(text_free) Text content = {0};
    int r = file_read_small(directory, file->name, &content);
    if (r == -ENOENT && may_be_missing(walk, file, directory))
        return 0;
    if (r == -ENOENT && file_exists(directory, ""))
        return error_set(error, -ENODATA, "%s/%s: the file is gone", directory, file->name);
    if (r < 0)
        return error_system(error, r, "%s/%s", directory, file->name);
    uint64_t amount = 0;
    add_period(file, directory, &content);
    if (file->parse(content.data, &amount) < 0)
        return error_set(error, -EBADMSG, "%s/%s: %s", directory, file->name,
                         content.length ? "not a limit as the kernel writes it" : "the file is empty");

    Resource resource = resource_of(file->controller);
    bool is_limit = file->controller != CONTROLLER_CPUSET && !is_memory_qos(walk, file, directory, amount);
    bound_lower(is_limit ? &walk->reading->limit[resource] : &walk->reading->capacity[resource], amount, walk->source,
                "%s/%s", directory, file->name);
    return 0;
}

static int read_level(const Walk *walk, Controller controller, const char *directory, bool at_leaf, Error *error) {
    int r = 0;
    for (size_t i = 0; i < COUNT_OF(FILES) && r == 0; i++)
        if (FILES[i].controller == controller && applies(&FILES[i], directory, at_leaf))
            r = read_limit_file(walk, &FILES[i], directory, error);
    return r;
}

/* From there up, --cgroup tells the limits, and goes on telling them while Tika is down. */
static bool is_named_cgroup(const Walk *walk, const char *directory) {
    struct stat named;
    struct stat here;
    return walk->source == SOURCE_PROCESS && walk->probe->named_cgroup &&
           stat(walk->probe->named_cgroup, &named) == 0 && stat(directory, &here) == 0 && file_same(&named, &here);
}

static int read_controller(const Walk *walk, Controller controller, const CgroupPath *path, Error *error) {
    AUTO_FREE char *directory = str_format("%s", path->leaf);
    CgroupPath level = {directory, path->top_length};
    int r = 0;
    for (bool more = true; r == 0 && more && !is_named_cgroup(walk, directory); more = cgroup_path_ascend(&level))
        r = read_level(walk, controller, directory, str_equal(directory, path->leaf), error);
    if (r < 0)
        return r;
    /* A cgroup that was removed while we read has no files, which is not the same as no limits. */
    return access(path->leaf, X_OK) < 0 ? error_system(error, -errno, "%s", path->leaf) : 0;
}

static int read_cgroup(const Walk *walk, const Cgroup *cgroup, Error *error) {
    for (Controller controller = 0; controller < CONTROLLER_COUNT; controller++) {
        if (!cgroup->of[controller].leaf || walk->probe->stated[resource_of(controller)])
            continue;
        int r = read_controller(walk, controller, &cgroup->of[controller], error);
        if (r < 0)
            return r;
    }
    walk->reading->answered = true;
    return 0;
}

int cgroup_read_process(const Probe *probe, pid_t pid, Reading *reading, Error *error) {
    AUTO(cgroup_free) Cgroup cgroup = {0};
    AUTO_FREE char *proc_dir = process_dir(probe->root, pid);
    int r = cgroup_find(probe->root, pid, &cgroup, error);
    if (r == 0)
        r = read_cgroup(&(Walk){probe, pid ? SOURCE_PROCESS : SOURCE_CGROUP, reading}, &cgroup, error);
    machine_read_affinity(proc_dir, pid ? SOURCE_PROCESS : SOURCE_MACHINE, reading);
    return r;
}

int cgroup_read_directory(const Probe *probe, const char *directory, Reading *reading, Error *error) {
    AUTO(cgroup_free) Cgroup cgroup = {0};
    int r = cgroup_at(directory, &cgroup, error);
    return r < 0 ? r : read_cgroup(&(Walk){probe, SOURCE_CGROUP, reading}, &cgroup, error);
}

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

    uint64_t total_bytes = probe->stated[MEMORY] ? 0 : usage_of_machine_bytes(probe->root, "MemTotal:", 0);
    if (total_bytes)
        bound_lower(&reading->capacity[MEMORY], total_bytes, SOURCE_MACHINE, "%s/proc/meminfo", probe->root);
}
