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

static bool read_reserve(const char *string, void *field) {
    Reserve *reserve = field;
    reserve->set = true;
    if (!str_ends_with(string, "%"))
        return value_read(&VALUE_SIZE, string, &reserve->bytes);
    AUTO_FREE char *number = str_format("%.*s", (int)strlen(string) - 1, string);
    return parse_percentage(number, &reserve->ppm) == 0 &&
           reserve->ppm <= (uint64_t)MAX_RESERVE_PERCENT * PPM_PER_PERCENT;
}

static bool read_pid(const char *string, void *field) {
    PidChoice *choice = field;
    uint64_t number = 0;
    choice->kind = str_equal(string, "auto") ? PID_AUTO : str_equal(string, "self") ? PID_SELF : PID_GIVEN;
    bool valid =
        choice->kind != PID_GIVEN || (parse_integer(string, &number) == 0 && number >= 1 && number <= INT32_MAX);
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
    return (bracketed || !strchr(address->host, ':')) && value_read(&VALUE_PORT, colon + 1, &address->port);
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

bool value_read(const ValueKind *kind, const char *string, void *field) {
    if (kind->read)
        return kind->read(string, field);
    uint64_t *number = field;
    return kind->number.parse(string, number) == 0 && *number >= kind->number.least && *number <= kind->number.most;
}

const ValueKind VALUE_SWITCH = {NULL, "true or false", .read = read_switch};
const ValueKind VALUE_CHOICE = {NULL, "true or false", .read = read_choice};
const ValueKind VALUE_FILE = {"FILE", "a path", .read = read_string};
const ValueKind VALUE_DIRECTORY = {"DIR", "a path", .read = read_string};
const ValueKind VALUE_NAME = {"NAME", "a name", .read = read_string};
const ValueKind VALUE_URL = {"URL", "a URL that starts with http:// or https://", .read = read_url};
const ValueKind VALUE_ADDRESS = {"ADDRESS:PORT", "an address and a port, such as 127.0.0.1:9464, [::]:9464 or :9464",
                                 .read = read_address};
const ValueKind VALUE_CPUS = {"N", "a number of CPUs above 0, such as 8, 1.5 or 1500m",
                              .number = {parse_cpus, 1, MAX_MILLICORES}};
/* A bare 512 is far more often a forgotten unit than half a kilobyte. */
const ValueKind VALUE_MEMORY = {"SIZE", "a size from 1Mi to 64Ti, such as 4Gi, 2000Mi or 4g",
                                .number = {parse_size, MIB, MAX_BYTES}};
const ValueKind VALUE_HEAP = {"SIZE", "a size from 16Mi to 64Ti, such as 2Gi, 512Mi or 2g",
                              .number = {parse_size, SMALLEST_HEAP_BYTES, MAX_BYTES}};
const ValueKind VALUE_SIZE = {"SIZE", "a size up to 1Ti, such as 512Mi or 0", .number = {parse_size, 0, 1024 * GIB}};
const ValueKind VALUE_RESERVE = {"SIZE|N%", "a size such as 256Mi, or a percentage up to 50%", .read = read_reserve};
const ValueKind VALUE_CLIENTS = {"N", "a whole number from 1 to 4096", .number = {parse_integer, 1, MAX_CLIENTS}};
const ValueKind VALUE_POOLS = {"N", "a whole number from 1 to 16", .number = {parse_integer, 1, MAX_POOLS}};
const ValueKind VALUE_CORES = {"N", "a whole number from 1 to 1024", .number = {parse_integer, 1, MAX_CORES_PER_FORK}};
const ValueKind VALUE_INTERVAL = {"SECONDS", "a time above 0, such as 10, 0.5 or 2m",
                                  .number = {parse_duration, 1, UINT32_MAX}};
const ValueKind VALUE_GRACE = {"SECONDS", "a time such as 30, 0 or 2m", .number = {parse_duration, 0, UINT32_MAX}};
const ValueKind VALUE_PORT = {"PORT", "a port from 1 to 65535", .number = {parse_integer, 1, UINT16_MAX}};
const ValueKind VALUE_PID = {"N|auto|self", "a process id, auto or self", .read = read_pid};
const ValueKind VALUE_VERSION = {"VERSION", "a Tika version from 2 on, such as 3, 4.1 or 4.1.0-1-full",
                                 .read = read_version};
const ValueKind VALUE_RESOURCES = {"LIST", "cpu, memory or cpu,memory", .read = read_resources};
