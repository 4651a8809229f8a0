/* The static program's HTTP: none, as libcurl cannot be linked fully static. */
#include "base/http.h"

#include <errno.h>

bool http_available(void) {
    return false;
}

int http_request(const HttpRequest *request, Text *reply, Error *error) {
    (void)request, (void)reply;
    return error_set(error, -ENOSYS, "tika-sizer-static has no HTTP client");
}

char *http_url_beside(const char *url, unsigned port, const char *path) {
    (void)url, (void)port, (void)path;
    return NULL;
}
