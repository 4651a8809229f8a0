#include "limits/kube_pod.h"

#include <errno.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/quantity.h"
#include "base/units.h"

static json_t *find_named(const json_t *list, const char *name) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (str_equal(json_string_value(json_object_get(json_array_get(list, i), "name")) ?: "", name))
            return json_array_get(list, i);
    return NULL;
}

/* owner.resources.KIND.RESOURCE, or 0 when it is not set. */
static int read_amount(const json_t *owner, const char *kind, Resource resource, uint64_t *amount, Error *error) {
    const json_t *amounts = json_object_get(json_object_get(owner, "resources"), kind);
    const json_t *value = json_object_get(amounts, resource_name(resource));
    *amount = 0;
    if (value && parse_kubernetes_quantity(json_string_value(value) ?: "", resource == CPU ? MILLICORES_PER_CORE : 1,
                                           amount) < 0)
        return error_set(error, -EBADMSG, "resources.%s.%s is not a quantity", kind, resource_name(resource));
    *amount = min_u64(*amount, resource == CPU ? MAX_MILLICORES : MAX_BYTES);
    return 0;
}

static int read_limits(const json_t *owner, const char *origin, Reading *reading, Error *error) {
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        uint64_t amount = 0;
        int r = read_amount(owner, "limits", resource, &amount, error);
        if (r < 0)
            return r;
        bound_lower(&reading->limit[resource], amount ?: UNLIMITED, SOURCE_KUBERNETES, "%s", origin);
    }
    reading->answered = true;
    return 0;
}

static bool has_limit(const Reading *reading, Resource resource) {
    return reading->limit[resource].amount != UNLIMITED;
}

static int parse_pod(const json_t *document, const char *name, KubePod *pod, Error *error) {
    const json_t *spec = json_object_get(document, "spec");
    const json_t *status = json_object_get(document, "status");
    const json_t *container = find_named(json_object_get(spec, "containers"), name)
                                  ?: find_named(json_object_get(spec, "initContainers"), name);
    const json_t *state = find_named(json_object_get(status, "containerStatuses"), name)
                              ?: find_named(json_object_get(status, "initContainerStatuses"), name);
    if (!container)
        return error_set(error, -EACCES, "the pod has no container named '%s'", name);

    Reading whole_pod = reading_empty();
    Reading whole_pod_status = reading_empty();
    int r = read_limits(container, "the container's spec", &pod->spec, error);
    if (r == 0)
        r = read_amount(container, "requests", CPU, &pod->spec.request_millicores, error);
    if (r == 0)
        r = read_amount(container, "requests", MEMORY, &pod->spec.request_bytes, error);
    if (r == 0)
        r = read_limits(spec, "the pod's spec.resources", &whole_pod, error);
    if (r == 0)
        r = read_limits(state, "the container's status", &pod->status, error);
    if (r == 0)
        r = read_limits(status, "the pod's status.resources", &whole_pod_status, error);

    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        whole_pod.shared[resource] = whole_pod.limit[resource].amount < pod->spec.limit[resource].amount;
        /* The kubelet leaves a limit out of the status while it has nothing to report, which lifts no limit. */
        pod->status.partial[resource] = !has_limit(&pod->status, resource) &&
                                        (has_limit(&pod->spec, resource) ||
                                         (has_limit(&whole_pod, resource) && !has_limit(&whole_pod_status, resource)));
    }
    reading_merge(&pod->spec, &whole_pod);
    reading_merge(&pod->status, &whole_pod_status);
    pod->status.answered = json_object_get(state, "resources") || json_object_get(status, "resources");
    snprintf(pod->uid, sizeof pod->uid, "%s",
             json_string_value(json_object_get(json_object_get(document, "metadata"), "uid")) ?: "");
    return r;
}

int kube_pod_get(const KubeApi *api, const char *container, uint64_t deadline_ms, KubePod *pod, Error *error) {
    AUTO_FREE char *path = str_format("pods/%s", api->pod);
    json_auto_t *document = NULL;
    KubePod parsed = {.spec = reading_empty(), .status = reading_empty()};
    int r = kube_api_call(api, path, NULL, deadline_ms, &document, error);
    if (r == 0)
        r = parse_pod(document, container, &parsed, error);
    if (r == 0)
        *pod = parsed;
    return r;
}
