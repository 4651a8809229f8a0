#include "kube/events.h"

#include <ctype.h>
#include <errno.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/text.h"

static bool is_due(const Posted *posted, const Findings *findings, FindingCode code) {
    return findings_have(findings, code) && posted->news_hash[code] != findings->of[code].news_hash &&
           finding_level(code) >= LEVEL_WARNING && code != FINDING_API_UNAVAILABLE;
}

bool events_due(Posted *posted, const Findings *findings) {
    bool due = false;
    for (FindingCode code = 0; code < FINDING_COUNT; code++) {
        if (!findings_have(findings, code))
            posted->news_hash[code] = 0;
        due = due || is_due(posted, findings, code);
    }
    return due;
}

/* no-cpu-limit becomes NoCpuLimit. */
static Text reason_of(const char *code) {
    Text reason = {0};
    for (const char *at = code; *at; at++)
        if (*at != '-')
            text_add(&reason, "%c", at == code || at[-1] == '-' ? toupper(*at) : *at);
    return reason;
}

static json_t *make_event(const KubeApi *api, const char *uid, FindingCode code, const Finding *finding) {
    AUTO_FREE char *message = str_format("%s: %s; fix: %s", finding_name(code), finding->message, finding->fix);
    /* The same warning about the same pod has the same name, so the server turns away a restarted sizer's repeat. */
    AUTO_FREE char *identity = str_format("%s %s %s", api->pod, uid, message);
    AUTO_FREE char *name = str_format("tika-sizer.%s.%016jx", finding_name(code), (uintmax_t)str_hash(identity));
    AUTO(text_free) Text reason = reason_of(finding_name(code));
    char now[sizeof "2000-01-01T00:00:00Z"] = "";
    time_t seconds = time(NULL);
    strftime(now, sizeof now, "%FT%TZ", gmtime_r(&seconds, &(struct tm){0}));

    /* clang-format off */
    return json_pack("{ss ss s{ss ss} s{ss ss ss ss ss} ss ss ss s{ss} ss ss si}",
        "apiVersion", "v1", "kind", "Event",
        "metadata", "name", name, "namespace", api->namespace_name,
        "involvedObject", "apiVersion", "v1", "kind", "Pod", "name", api->pod, "namespace", api->namespace_name,
            "uid", uid,
        "type", "Warning", "reason", reason.data, "message", message,
        "source", "component", "tika-sizer",
        "firstTimestamp", now, "lastTimestamp", now, "count", 1);
    /* clang-format on */
}

int events_post(const KubeApi *api, const char *uid, Posted *posted, const Findings *findings, uint64_t deadline_ms,
                Error *error) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++) {
        if (!is_due(posted, findings, code))
            continue;
        json_auto_t *event = make_event(api, uid, code, &findings->of[code]);
        int r = kube_api_call(api, "events", event, deadline_ms, NULL, error);
        if (r < 0 && r != -EEXIST)
            return r;
        posted->news_hash[code] = findings->of[code].news_hash;
    }
    return 0;
}
