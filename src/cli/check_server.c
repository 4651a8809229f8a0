#include "cli/check_server.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/http.h"

enum { WAIT_MS = 5000 };

/* `what` stands in for the URL, which may carry a password. */
static bool unreachable(const char *what, Error *error, Findings *findings) {
    error_context(error, 0, "cannot read Tika's %s", what);
    RAISE(findings, FINDING_TIKA_UNREACHABLE, error->text);
    return false;
}

static int get(const char *url, Text *reply, Error *error) {
    int status =
        http_request(&(HttpRequest){.url = url, .deadline_ms = clock_ms(CLOCK_MONOTONIC) + WAIT_MS}, reply, error);
    text_append(reply, "", 0);
    return status < 0 || status == 200 ? status : error_set(error, -EIO, "HTTP %d", status);
}

bool server_version(const char *url, TikaVersion *version, Findings *findings) {
    AUTO_FREE char *whole = str_format("%s%sversion", url, str_ends_with(url, "/") ? "" : "/");
    AUTO(text_free) Text reply = {0};
    Error error = {0};
    int r = get(whole, &reply, &error);
    if (r >= 0 && tika_version_parse(str_after(str_trim(reply.data), "Apache Tika ") ?: "", version) < 0)
        r = error_set(&error, -EBADMSG, "the reply does not name Apache Tika 2 or later");
    return r >= 0 || unreachable("version", &error, findings);
}

bool server_metrics(const char *url, Metrics *metrics, Findings *findings) {
    AUTO(text_free) Text reply = {0};
    Error error = {0};
    int r = get(url, &reply, &error);
    if (r >= 0 && !strstr(reply.data, "tika_"))
        r = error_set(&error, -EBADMSG, "the reply has none of Tika's meters");
    if (r < 0)
        return unreachable("metrics", &error, findings);
    *metrics = metrics_parse(reply.data);
    return true;
}
