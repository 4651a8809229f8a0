#include <curl/curl.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>

#include "base/address.h"
#include "base/cleanup.h"
#include "base/http.h"
#include "base/loop.h"
#include "base/quantity.h"

bool http_is_libcurl(void) {
    return true;
}

static size_t collect(char *bytes, size_t size, size_t count, void *context) {
    Text *reply = context;
    if (reply->length + size * count > HTTP_MAX_REPLY_BYTES)
        return 0;
    text_append(reply, bytes, size * count);
    return size * count;
}

static void configure(CURL *curl, const HttpRequest *request) {
    uint64_t now_ms = clock_now_ms();
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(max_u64(request->deadline_ms, now_ms + 1) - now_ms));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP09_ALLOWED, 1L); /* to get the bytes of an answer that has no status */
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tika-sizer/" TIKA_SIZER_VERSION);
    if (request->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, request->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (request->bearer_token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->bearer_token);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
}

int http_request(const HttpRequest *request, Text *reply, Error *error) {
    CURL *curl = curl_easy_init();
    if (!curl)
        return error_set(error, -ENOMEM, "libcurl did not start");
    AUTO_FREE char *type = request->body ? str_format("Content-Type: %s", request->content_type) : NULL;
    struct curl_slist *headers = type ? curl_slist_append(NULL, type) : NULL;
    text_free(reply);
    configure(curl, request);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);

    long status = 0;
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);

    if (code == CURLE_WRITE_ERROR)
        return error_set(error, -EFBIG, "the reply is larger than %s", label_mib(HTTP_MAX_REPLY_BYTES).text);
    if (status == 0 && reply->length > 0)
        return error_set(error, -EBADMSG, "the reply is not HTTP");
    if (code != CURLE_OK)
        return error_set(error, -EIO, "%s", curl_easy_strerror(code));
    return (int)status;
}

char *http_url_beside(const char *url, unsigned port, const char *path) {
    CURLU *parts = curl_url();
    char *joined = NULL;
    char *result = NULL;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
        (!port || curl_url_set(parts, CURLUPART_PORT, label_number(port).text, 0) == CURLUE_OK) &&
        curl_url_set(parts, CURLUPART_PATH, path, 0) == CURLUE_OK)
        curl_url_get(parts, CURLUPART_URL, &joined, 0);
    str_assign(&result, joined);
    curl_free(joined);
    curl_url_cleanup(parts);
    return result;
}

/* Java prefers IPv4 too. */
int address_look_up(const char *host, SocketAddress *resolved) {
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0 &&
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET6}, &found) != 0)
        return -ENXIO;
    memcpy(resolved, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}
