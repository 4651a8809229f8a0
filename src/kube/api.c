#include "kube/api.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/http.h"

#define ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-_"
#define TOKEN_CHARACTERS NAME_CHARACTERS "~+/="

/* Whatever goes into a URL or a header is held to its alphabet, so that it cannot redirect the token. */
static bool made_of(const char *string, const char *alphabet) {
    return *string && !string[strspn(string, alphabet)];
}

static int read_account_file(const char *directory, const char *name, const char *alphabet, char **value,
                             Error *error) {
    AUTO(text_free) Text content = {0};
    int r = file_read_small(directory, name, &content);
    if (r < 0)
        return error_system(error, r, "%s/%s", directory, name);
    const char *trimmed = str_trim(content.data);
    if (!made_of(trimmed, alphabet))
        return error_set(error, -EBADMSG, "%s/%s: empty, or not a %s", directory, name, name);
    str_assign(value, trimmed);
    return 0;
}

int kube_api_open(const char *account_dir, const char *pod, KubeApi *api, Error *error) {
    const char *host = getenv("KUBERNETES_SERVICE_HOST") ?: "";
    const char *port = getenv("KUBERNETES_SERVICE_PORT") ?: "443";
    if (!made_of(host, NAME_CHARACTERS ":") || !made_of(port, DIGITS))
        return error_set(error, -ENXIO, "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT name no server");
    char host_name[HOST_NAME_MAX + 1] = "";
    gethostname(host_name, HOST_NAME_MAX);
    str_assign(&api->pod, pod ?: host_name);
    if (!made_of(api->pod, NAME_CHARACTERS))
        return error_set(error, -ENXIO, "'%s' is not a pod's name; pass --kube-pod", api->pod);

    str_assign(&api->account_dir, account_dir ?: ACCOUNT_DIR);
    int r = read_account_file(api->account_dir, "namespace", NAME_CHARACTERS, &api->namespace_name, error);
    if (r < 0)
        return r;
    bool ipv6 = strchr(host, ':') != NULL;
    api->url = str_format("https://%s%s%s:%s/api/v1/namespaces/%s", ipv6 ? "[" : "", host, ipv6 ? "]" : "", port,
                          api->namespace_name);
    return 0;
}

void kube_api_close(KubeApi *api) {
    free(api->url);
    free(api->account_dir);
    free(api->namespace_name);
    free(api->pod);
    *api = (KubeApi){0};
}

/* The reply's own text is never repeated: a server that is not the API's could put the token there. */
static int refusal(int status, Error *error) {
    if (status == 401)
        return error_set(error, -EACCES, "HTTP 401, the token was refused");
    if (status == 403)
        return error_set(error, -EACCES, "HTTP 403, RBAC forbids it");
    if (status == 404)
        return error_set(error, -EACCES, "HTTP 404, not found; is --kube-pod right?");
    return error_set(error, status == 409 ? -EEXIST : -EIO, "HTTP %d%s", status,
                     status / 100 == 3 ? ", a redirect, which is not followed" : "");
}

static int call(const KubeApi *api, const char *path, const json_t *body, uint64_t deadline_ms, json_t **reply,
                Error *error) {
    AUTO_FREE char *token = NULL; /* read for each call, as the kubelet rotates it */
    int r = read_account_file(api->account_dir, "token", TOKEN_CHARACTERS, &token, error);
    if (r < 0)
        return r;

    AUTO_FREE char *url = str_format("%s/%s", api->url, path);
    AUTO_FREE char *ca_file = str_format("%s/ca.crt", api->account_dir);
    AUTO_FREE char *json = body ? json_dumps(body, JSON_COMPACT) : NULL;
    AUTO(text_free) Text text = {0};
    int status = http_request(&(HttpRequest){url, ca_file, token, json, deadline_ms}, &text, error);
    if (status < 0)
        return status;
    if (status / 100 != 2)
        return refusal(status, error);
    if (reply && !(*reply = json_loads(text_str(&text), 0, NULL)))
        return error_set(error, -EBADMSG, "the reply is not JSON");
    return 0;
}

int kube_api_call(const KubeApi *api, const char *path, const json_t *body, uint64_t deadline_ms, json_t **reply,
                  Error *error) {
    int r = call(api, path, body, deadline_ms, reply, error);
    return r < 0 ? error_context(error, r, "%s %s", body ? "POST" : "GET", path) : 0;
}
