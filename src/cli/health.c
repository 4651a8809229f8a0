/* The two checks for a probe: ready asks the files and the guard, and health asks Tika too. */
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/local_tika.h"
#include "live/activity.h"
#include "output/plan_json.h"
#include "output/socket.h"

/* A parse starts a fork, so an idle Tika is left to rest for this long after its last one has gone. */
enum { REST_SECONDS = 300 };

enum { HTTP_NOT_FOUND = 404, HTTP_FAILED = 500 };

/* Longer than Tika waits for a fork to start. */
static const struct timeval PATIENCE = {.tv_sec = 90};

static bool stretches(const json_t *plan, const char *jvm) {
    const json_t *sizes = json_object_get(plan, jvm);
    return json_integer_value(json_object_get(sizes, "ceilingBytes")) >
           json_integer_value(json_object_get(sizes, "heapBytes"));
}

static bool needs_guard(const char *directory) {
    AUTO_FREE char *path = str_format("%s/%s", directory, PLAN_NAME);
    json_auto_t *plan = json_load_file(path, 0, NULL);
    return stretches(plan, "perFork") || stretches(plan, "parent");
}

int command_ready(const Settings *settings, Error *error) {
    const char *directory = settings->output_dir;
    int r = publish_check(directory, error);
    if (r == 0 && needs_guard(directory) && !socket_ask_guard(directory).guarding)
        r = error_set(error, -ESRCH, "%s has elastic heaps, and no guard answers", directory);
    return r < 0 ? error_context(error, r, "not ready") : STATUS_DONE;
}

/* The status of one request on loopback. The static program has no libcurl, and needs no more than this. */
static int ask(uint16_t port, const char *method_and_path, const char *body, Error *error) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    AUTO_FREE char *request = str_format("%s HTTP/1.0\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n\r\n%s",
                                         method_and_path, strlen(body), body);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &PATIENCE, sizeof PATIENCE);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
        return error_system(error, -errno, "Tika does not answer on port %u", port);
    AUTO(text_free) Text reply = {0};
    if (file_read_fd(fd, MIB, &reply) == -EAGAIN)
        return error_set(error, -ETIMEDOUT, "Tika has not answered in time on port %u", port);
    const char *status = str_after(text_str(&reply), "HTTP/1.1 ") ?: str_after(text_str(&reply), "HTTP/1.0 ");
    if (!status)
        return error_set(error, -EBADMSG, "port %u gives no answer in plain HTTP; with TLS, use ready", port);
    return (int)min_u64(strtoul(status, NULL, 10), 999);
}

static bool has_working_fork(const Tree *tree) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].part == PART_FORK && activity_has_begun("", &tree->members[i].process))
            return true;
    return false;
}

static bool is_resting(const char *directory) {
    json_auto_t *status = socket_ask(directory);
    const json_t *last_end = json_array_get(json_object_get(status, "ends"), 0);
    return reason_named(json_string_at(last_end, "reason")) == REASON_IDLE &&
           json_number_at(last_end, "time") + REST_SECONDS > json_number_at(status, "time");
}

/* While there is a fork, a parse would only queue behind its document. An end is recorded a moment after it. */
static bool parse_is_needless(const Tree *tree, const char *directory) {
    if (has_working_fork(tree) || is_resting(directory))
        return true;
    clock_sleep_ms(SETTLE_MS * 3 / 2);
    return is_resting(directory);
}

/* The config may have turned some endpoints off. */
static int parse_a_word(uint16_t port, Error *error) {
    static const char *const REQUESTS[] = {"PUT /tika", "PUT /rmeta", "PUT /meta"};
    int status = HTTP_NOT_FOUND;
    for (size_t i = 0; i < COUNT_OF(REQUESTS) && status == HTTP_NOT_FOUND; i++)
        status = ask(port, REQUESTS[i], "health", error);
    return status;
}

int command_health(const Settings *settings, Error *error) {
    int r = command_ready(settings, error);
    if (r < 0)
        return r;
    AUTO(local_tika_free) LocalTika tika = local_tika_find(settings);
    bool forks_start = parse_is_needless(&tika.tree, settings->output_dir);
    int status = forks_start ? ask(tika.port, "GET /version", "", error) : parse_a_word(tika.port, error);
    if (status >= HTTP_FAILED)
        status = error_set(error, -EIO, "Tika answers %d%s; see its log", status,
                           forks_start ? "" : ", as when no fork can start");
    return status < 0 ? error_context(error, status, "not healthy") : STATUS_DONE;
}
