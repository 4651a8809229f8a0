/* The API server, as a pod reaches it with its service account. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    char *url; /* of the pod's namespace */
    char *account_dir;
    char *namespace_name;
    char *pod;
} KubeApi;

/* Finds the server and the pod's name without a request. A NULL `account_dir` or `pod` means the usual one. */
int kube_api_open(const char *account_dir, const char *pod, KubeApi *api, Error *error);
void kube_api_close(KubeApi *api);

/* Gets `path` in the namespace, or posts `body` there. `reply` is optional. A 409 is -EEXIST, and an answer that
 * waiting cannot change is -EACCES. */
int kube_api_call(const KubeApi *api, const char *path, const json_t *body, uint64_t deadline_ms, json_t **reply,
                  Error *error);
