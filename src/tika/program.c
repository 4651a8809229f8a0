#include "tika/program.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/units.h"
#include "tika/jvm_options.h"

/* clang-format off */
const TikaFacts TIKAS[] = {
    [TIKA_3] = {.name = "3", .option = "3", .default_clients = 1},
    [TIKA_4_EARLY] = {.name = "4.0 alpha or beta", .option = "4.0.0-beta", .has_json_config = true,
                      .default_clients = 4},
    [TIKA_4_0] = {.name = "4.0", .option = "4.0", .has_json_config = true, .has_payload_limits = true,
                  .has_deadline = true,
                  .injects_heap = true, .caps_lone_fork = true},
    [TIKA_4_1] = {.name = "4.1 or later", .option = "4.1", .has_json_config = true, .has_payload_limits = true,
                  .has_deadline = true, .has_cache = true,
                  .injects_heap = true, .caps_lone_fork = true, .caps_small_slice = true},
    [TIKA_4_3] = {.name = "4.1 or later", .option = "4.3", .has_json_config = true, .has_payload_limits = true,
                  .has_deadline = true, .has_cache = true, .has_server_settings = true,
                  .injects_heap = true, .caps_lone_fork = true, .caps_small_slice = true},
};
/* clang-format on */

int tika_version_parse(const char *string, TikaVersion *version) {
    AUTO_FREE char *reference = str_format("%.*s", (int)strcspn(string, "@"), string);
    char *colon = strrchr(reference, ':');
    char *tag = colon ? colon + 1 : reference;
    if (str_equal(tag, "latest") || str_after(tag, "latest-")) {
        *version = TIKA_NEWEST;
        return 0;
    }

    tag += *tag == 'v';
    if (!isdigit((unsigned char)*tag))
        return -EINVAL;
    char *rest = NULL;
    unsigned long major = strtoul(tag, &rest, 10);
    if (*rest && *rest != '.' && *rest != '-')
        return -EINVAL;
    if (major < 2)
        return -ERANGE;

    unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    if (major <= 3)
        *version = TIKA_3;
    else if (major == 4 && (minor == 1 || minor == 2))
        *version = TIKA_4_1;
    else if (major > 4 || !str_after(rest, ".0"))
        *version = TIKA_NEWEST;
    else if (strcasestr(rest, "alpha") || strcasestr(rest, "beta") || str_after(rest, ".0.0-SNAPSHOT"))
        *version = TIKA_4_EARLY;
    else
        *version = TIKA_4_0;
    return 0;
}

/* A jar ends with the list of its files, which for Tika 3's takes about 4 MiB. */
#define JAR_LIST_BYTES (16 * MIB)
#define WATCHDOG_CLASS "org/apache/tika/server/core/TikaServerWatchDog.class"

/* The version in a name such as tika-server-standard-3.3.2.jar, or NULL. Plugins have versions of their own. */
static const char *version_in_name(const char *name) {
    static const char *const PREFIXES[] = {"tika-server-standard-", "tika-server-core-", "tika-server-", "tika-grpc-",
                                           "tika-core-"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES) && str_ends_with(name, ".jar"); i++) {
        const char *rest = str_after(name, PREFIXES[i]);
        if (rest && isdigit((unsigned char)*rest))
            return rest;
    }
    return NULL;
}

bool program_takes_config(Program program) {
    return program == PROGRAM_SERVER || program == PROGRAM_SERVER_PROCESS || program == PROGRAM_GRPC;
}

static bool name_tells(const char *path, TikaVersion *version) {
    return tika_version_parse(version_in_name(path_name(path)) ?: "", version) == 0;
}

static bool holds_watchdog(const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    size_t size = fd >= 0 && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    char *jar = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (jar == MAP_FAILED)
        return false;
    size_t length = min_u64(size, JAR_LIST_BYTES);
    bool found = memmem(jar + size - length, length, WATCHDOG_CLASS, strlen(WATCHDOG_CLASS));
    munmap(jar, size);
    return found;
}

static bool jar_tells(const char *path, TikaVersion *version) {
    AUTO_FREE char *target = realpath(path, NULL);
    if (name_tells(path, version) || (target && name_tells(target, version)))
        return true;
    if (!strstr(path_name(path), "tika") || !holds_watchdog(path))
        return false;
    *version = TIKA_3;
    return true;
}

static bool directory_tells(const char *path, TikaVersion *version) {
    DIR *directory = opendir(path);
    bool told = false;
    for (struct dirent *entry = NULL; directory && !told && (entry = readdir(directory));) {
        AUTO_FREE char *jar = str_format("%s/%s", path, entry->d_name);
        told = str_ends_with(jar, ".jar") && jar_tells(jar, version);
    }
    if (directory)
        closedir(directory);
    return told;
}

/* Tika 4's jar is thin, and has the rest in lib/ beside it. */
static bool entry_tells(const ProcessEnv *env, const char *entry, TikaVersion *version) {
    AUTO_FREE char *path = process_env_path(env, entry);
    AUTO_FREE char *directory = path_directory(path);
    AUTO_FREE char *libraries = str_format("%s/lib", directory);
    if (str_equal(path_name(path), "*"))
        return directory_tells(directory, version);
    return jar_tells(path, version) || (strstr(path_name(path), "tika") && directory_tells(libraries, version));
}

static char *class_path_of(const Java *java, const ProcessEnv *env) {
    const char *entries = java->class_path ?: process_env_variable(env, "CLASSPATH") ?: "";
    return str_format("%s", str_ends_with(java->main, ".jar") ? java->main : entries);
}

char *program_find_plugins(const Java *java, const ProcessEnv *env) {
    AUTO_FREE char *list = java->main && !file_exists(".", "plugins") ? class_path_of(java, env) : NULL;
    for (char *rest = list, *entry = NULL; (entry = strsep(&rest, ":"));) {
        AUTO_FREE char *jar = realpath(entry, NULL);
        AUTO_FREE char *directory = path_directory(jar ?: entry);
        AUTO_FREE char *plugins = str_format("%s/plugins", directory);
        if (file_exists(directory, "plugins"))
            return realpath(plugins, NULL);
    }
    return NULL;
}

bool program_version(const Java *java, const ProcessEnv *env, TikaVersion *version) {
    if (!java->main)
        return false;
    AUTO_FREE char *list = class_path_of(java, env);
    for (char *rest = list, *entry = NULL; (entry = strsep(&rest, ":"));)
        if (*entry && entry_tells(env, entry, version))
            return true;
    if (!program_overrides(java, env).no_fork)
        return false;
    *version = TIKA_3;
    return true;
}

uint64_t program_count_ports(const char *ports) {
    AUTO_FREE char *list = str_format("%s", ports);
    uint64_t count = 0;
    for (char *rest = str_trim(list), *item = NULL; (item = strsep(&rest, ","));) {
        const char *first = strsep(&item, "-");
        uint64_t from = 0;
        uint64_t to = 0;
        if (parse_integer(first, &from) < 0 || parse_integer(item ?: first, &to) < 0)
            return 0;
        count += min_u64(max_u64(from, to) - min_u64(from, to), MAX_PORTS) + 1;
    }
    return min_u64(count, MAX_PORTS);
}

/* The server starts one pool for the endpoints that answer at once, and another for /async. */
bool program_needs_both_pools(const char *endpoints) {
    static const char *const SYNC[] = {"tika", "rmeta", "meta", "unpack", "detect", "pipes"};
    bool sync = false;
    for (size_t i = 0; i < COUNT_OF(SYNC); i++)
        sync = sync || str_lists(endpoints, ",", SYNC[i]);
    return !*endpoints || (sync && str_lists(endpoints, ",", "async"));
}

/* The first --serverSetting wins, and the variable comes after all of them. */
static const char *server_setting(const Java *java, const ProcessEnv *env, const char *prefix, const char *variable) {
    const Strings *words = &java->program_args;
    for (size_t i = 0; i < words->count; i++) {
        const char *setting = java_option_at(words->items + i, words->count - i, "--serverSetting", "--serverSetting");
        if (setting && str_after(setting, prefix))
            return str_after(setting, prefix);
    }
    return process_env_variable(env, variable);
}

/* Of Tika 3's list of ports, it has the first. */
static Address address_of(const char *host, const char *port) {
    Address address = {.port = strtoul(port ?: "", NULL, 10)};
    snprintf(address.host, sizeof address.host, "%s", host ?: "");
    return address;
}

static bool prefers_ipv4(const Java *java, const ProcessEnv *env) {
    static const char OPTION[] = "-Djava.net.preferIPv4Stack=true";
    return strings_contain(&java->jvm_args, OPTION) ||
           strstr(process_env_variable(env, "JAVA_TOOL_OPTIONS") ?: "", OPTION) ||
           strstr(process_env_variable(env, "JDK_JAVA_OPTIONS") ?: "", OPTION) ||
           strstr(process_env_variable(env, VARIABLE_READ_LAST) ?: "", OPTION);
}

Overrides program_overrides(const Java *java, const ProcessEnv *env) {
    const Strings *words = &java->program_args;
    Overrides overrides = {
        .no_fork = strings_contain(words, "-noFork") || strings_contain(words, "--noFork"),
        .default_collector = java->main && !jvm_users_sizes(env, &(Strings){0}, STRETCH_ALL).tunes_collector,
        .ports = program_count_ports(java_option(java, "-p", "--port") ?: ""),
        .only_prints_help = strings_contain(words, "--help") || strings_contain(words, "-?"),
        .prefers_ipv4 = prefers_ipv4(java, env),
        .serves_tls = server_setting(java, env, "tlsConfig", "TIKA_SERVER_SETTING_TLS_CONFIG"),
        .serves_metrics = java_option(java, "--metricsPort", "--metricsPort") ||
                          server_setting(java, env, "metricsPort=", "TIKA_SERVER_SETTING_METRICS_PORT"),
        .by_option = address_of(java_option(java, "-h", "--host"), java_option(java, "-p", "--port")),
        .by_setting = address_of(server_setting(java, env, "host=", "TIKA_SERVER_SETTING_HOST"),
                                 server_setting(java, env, "port=", "TIKA_SERVER_SETTING_PORT")),
    };
    const char *allow_pipes = server_setting(java, env, "allowPipes=", "TIKA_SERVER_SETTING_ALLOW_PIPES");
    const char *endpoints = server_setting(java, env, "endpoints=", "TIKA_SERVER_SETTING_ENDPOINTS");
    AUTO_FREE char *flag = str_format("%s", allow_pipes ?: "");
    bool allowed = false;
    if (parse_boolean(str_trim(flag), &allowed) == 0)
        overrides.allow_pipes = allowed ? OVERRIDE_ON : OVERRIDE_OFF;
    if (endpoints)
        overrides.both_pools = program_needs_both_pools(endpoints) ? OVERRIDE_ON : OVERRIDE_OFF;
    return overrides;
}
