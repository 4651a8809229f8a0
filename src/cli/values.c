#include "cli/values.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/quantity.h"
#include "limits/gather.h"
#include "plan/constants.h"
#include "tika/setup.h"

enum { MAX_CORES_PER_FORK = 1024, MAX_RESERVE_PERCENT = 50 };

static bool read_switch(const char *string, void *field) {
    return parse_boolean(string, field) == 0;
}

static bool read_choice(const char *string, void *field) {
    Choice *choice = field;
    choice->set = true;
    return read_switch(string, &choice->value);
}

static bool read_string(const char *string, void *field) {
    *(const char **)field = string;
    return true;
}

static bool read_url(const char *string, void *field) {
    return (str_after(string, "http://") || str_after(string, "https://")) && read_string(string, field);
}

static bool within(int parsed, const void *field, uint64_t least, uint64_t most) {
    return parsed == 0 && *(const uint64_t *)field >= least && *(const uint64_t *)field <= most;
}

static bool read_cpus(const char *string, void *field) {
    return within(parse_cpus(string, field), field, 1, MAX_MILLICORES);
}

/* A bare 512 is far more often a forgotten unit than half a kilobyte. */
static bool read_memory(const char *string, void *field) {
    return within(parse_size(string, field), field, MIB, MAX_BYTES);
}

static bool read_heap(const char *string, void *field) {
    return within(parse_size(string, field), field, SMALLEST_HEAP_BYTES, MAX_BYTES);
}

static bool read_size(const char *string, void *field) {
    return within(parse_size(string, field), field, 0, 1024 * GIB);
}

static bool read_reserve(const char *string, void *field) {
    Reserve *reserve = field;
    reserve->set = true;
    if (!str_ends_with(string, "%"))
        return read_size(string, &reserve->bytes);
    AUTO_FREE char *number = str_format("%.*s", (int)strlen(string) - 1, string);
    return within(parse_percentage(number, &reserve->ppm), &reserve->ppm, 0,
                  (uint64_t)MAX_RESERVE_PERCENT * PPM_PER_PERCENT);
}

static bool read_clients(const char *string, void *field) {
    return within(parse_integer(string, field), field, 1, MAX_CLIENTS);
}

static bool read_pools(const char *string, void *field) {
    return within(parse_integer(string, field), field, 1, MAX_POOLS);
}

static bool read_cores(const char *string, void *field) {
    return within(parse_integer(string, field), field, 1, MAX_CORES_PER_FORK);
}

static bool read_interval(const char *string, void *field) {
    return within(parse_duration(string, field), field, 1, UINT32_MAX);
}

static bool read_grace(const char *string, void *field) {
    return parse_duration(string, field) == 0;
}

static bool read_port(const char *string, void *field) {
    return within(parse_integer(string, field), field, 1, UINT16_MAX);
}

static bool read_pid(const char *string, void *field) {
    PidChoice *choice = field;
    uint64_t number = 0;
    choice->kind = str_equal(string, "auto") ? PID_AUTO : str_equal(string, "self") ? PID_SELF : PID_GIVEN;
    bool valid = choice->kind != PID_GIVEN || within(parse_integer(string, &number), &number, 1, INT32_MAX);
    choice->number = (pid_t)number;
    return valid;
}

/* An IPv6 address has colons of its own, and so needs its brackets. */
static bool read_address(const char *string, void *field) {
    Address *address = field;
    const char *colon = strrchr(string, ':');
    if (!colon)
        return false;
    bool bracketed = *string == '[' && colon[-1] == ']';
    int length = (int)(colon - string) - (bracketed ? 2 : 0);
    snprintf(address->host, sizeof address->host, "%.*s", length, string + bracketed);
    return (bracketed || !strchr(address->host, ':')) && read_port(colon + 1, &address->port);
}

static bool read_version(const char *string, void *field) {
    VersionChoice *choice = field;
    choice->set = true;
    choice->known = true;
    choice->full = strstr(string, "-full") != NULL;
    return tika_version_parse(string, &choice->value) == 0;
}

static bool read_resources(const char *string, void *field) {
    bool *listed = field;
    listed[CPU] = str_lists(string, ",", "cpu");
    listed[MEMORY] = str_lists(string, ",", "memory");
    return str_lists("cpu memory cpu,memory memory,cpu", " ", string);
}

const ValueKind VALUE_SWITCH = {NULL, "true or false", read_switch};
const ValueKind VALUE_CHOICE = {NULL, "true or false", read_choice};
const ValueKind VALUE_FILE = {"FILE", "a path", read_string};
const ValueKind VALUE_DIRECTORY = {"DIR", "a path", read_string};
const ValueKind VALUE_NAME = {"NAME", "a name", read_string};
const ValueKind VALUE_URL = {"URL", "a URL that starts with http:// or https://", read_url};
const ValueKind VALUE_ADDRESS = {"ADDRESS:PORT", "an address and a port, such as 127.0.0.1:9464, [::]:9464 or :9464",
                                 read_address};
const ValueKind VALUE_CPUS = {"N", "a number of CPUs above 0, such as 8, 1.5 or 1500m", read_cpus};
const ValueKind VALUE_MEMORY = {"SIZE", "a size from 1Mi to 64Ti, such as 4Gi, 2000Mi or 4g", read_memory};
const ValueKind VALUE_HEAP = {"SIZE", "a size from 16Mi to 64Ti, such as 2Gi, 512Mi or 2g", read_heap};
const ValueKind VALUE_SIZE = {"SIZE", "a size up to 1Ti, such as 512Mi or 0", read_size};
const ValueKind VALUE_RESERVE = {"SIZE|N%", "a size such as 256Mi, or a percentage up to 50%", read_reserve};
const ValueKind VALUE_CLIENTS = {"N", "a whole number from 1 to 4096", read_clients};
const ValueKind VALUE_POOLS = {"N", "a whole number from 1 to 16", read_pools};
const ValueKind VALUE_CORES = {"N", "a whole number from 1 to 1024", read_cores};
const ValueKind VALUE_INTERVAL = {"SECONDS", "a time above 0, such as 10, 0.5 or 2m", read_interval};
const ValueKind VALUE_GRACE = {"SECONDS", "a time such as 30, 0 or 2m", read_grace};
const ValueKind VALUE_PORT = {"PORT", "a port from 1 to 65535", read_port};
const ValueKind VALUE_PID = {"N|auto|self", "a process id, auto or self", read_pid};
const ValueKind VALUE_VERSION = {"VERSION", "a Tika version from 2 on, such as 3, 4.1 or 4.1.0-1-full", read_version};
const ValueKind VALUE_RESOURCES = {"LIST", "cpu, memory or cpu,memory", read_resources};
