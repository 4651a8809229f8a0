/* The static program's HTTP client, as libcurl cannot be linked fully static: plain HTTP to this machine alone. */
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "base/address.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/http.h"
#include "base/loop.h"

bool http_is_libcurl(void) {
    return false;
}

static int send_request(int fd, const HttpRequest *request, uint16_t port, const char *path) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const char *body = request->body ?: "";
    AUTO_FREE char *text =
        str_format("%s %s HTTP/1.0\r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n%s", request->method ?: "GET",
                   path, request->content_type ?: "text/plain", strlen(body), body);
    uint64_t seconds = divide_up(excess_u64(request->deadline_ms, clock_now_ms()) + 1, MS_PER_SECOND);
    struct timeval patience = {.tv_sec = (time_t)seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0 || send(fd, text, strlen(text), MSG_NOSIGNAL) < 0)
        return -errno;
    return 0;
}

int http_request(const HttpRequest *request, Text *reply, Error *error) {
    const char *rest = str_after(request->url, HTTP_LOOPBACK);
    if (!rest)
        return error_set(error, -ENOSYS, "tika-sizer-static speaks only plain HTTP, to this machine");
    char *path = NULL;
    uint16_t port = (uint16_t)strtoul(rest, &path, 10);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int r = fd < 0 ? -errno : send_request(fd, request, port, path);
    if (r == 0)
        r = file_read_fd(fd, HTTP_MAX_REPLY_BYTES, reply);
    if (r < 0)
        return error_set(error, r, "%s", strerror(r == -EAGAIN ? ETIMEDOUT : -r));
    const char *status = str_after(text_str(reply), "HTTP/1.1 ") ?: str_after(text_str(reply), "HTTP/1.0 ");
    if (!status)
        return error_set(error, -EBADMSG, "the reply is not HTTP");
    AUTO(text_free) Text whole = *reply;
    *reply = (Text){0};
    const char *end_of_headers = strstr(text_str(&whole), "\r\n\r\n");
    text_add(reply, "%s", end_of_headers ? end_of_headers + 4 : "");
    return (int)min_u64(strtoul(status, NULL, 10), 999);
}

char *http_url_beside(const char *url, unsigned port, const char *path) {
    (void)url, (void)port, (void)path;
    return NULL;
}

int address_look_up(const char *host, SocketAddress *resolved) {
    (void)host, (void)resolved;
    return -ENOSYS;
}
