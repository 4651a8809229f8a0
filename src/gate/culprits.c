/* The documents that have failed: what is told of one, and how it is known again. */
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/loop.h"
#include "gate/state.h"

void culprit_hash_upload(Gate *gate, GateRequest *request) {
    if (request->question.is_hashed || request->upload.has_gaps)
        return;
    AUTO(message_free) Message stored = {0};
    message_begin_request(&stored);
    message_begin_hash(&stored);
    for (uint64_t at = 0, length = 1; length && stored.state <= MESSAGE_BODY; at += length) {
        length = spool_read(&request->upload, at, gate->buffer, BUFFER_BYTES);
        gate->scratch.length = 0;
        message_read(&stored, gate->buffer, length, &gate->scratch);
    }
    request->question.hash = stored.hash;
    request->question.is_hashed = stored.body_bytes == request->question.body_bytes;
}

static Culprit identify(Gate *gate, GateRequest *request) {
    culprit_hash_upload(gate, request);
    Culprit culprit = {.bytes = request->question.body_bytes};
    struct sha256_ctx hash = request->question.hash;
    sha256_digest(&hash, sizeof culprit.sha256, culprit.sha256);
    return culprit;
}

static bool is_multipart(const Message *question) {
    AUTO_FREE char *type = message_header(question, "Content-Type");
    return type && strncasecmp(type, "multipart/", strlen("multipart/")) == 0;
}

void culprit_remember(Gate *gate, GateRequest *request) {
    if (request->question.state == MESSAGE_WHOLE && !culprit_is_known(gate, request))
        gate->culprits[gate->culprit_count++ % REMEMBERED_CULPRITS] = identify(gate, request);
}

/* A form has another boundary each time, so its size must do. */
bool culprit_is_known(Gate *gate, GateRequest *request) {
    const Message *question = &request->question;
    if (request->job.kind != KIND_PARSE || question->state != MESSAGE_WHOLE)
        return false;
    for (size_t i = 0; i < min_u64(gate->culprit_count, REMEMBERED_CULPRITS); i++) {
        const Culprit *known = &gate->culprits[i];
        if (known->bytes == question->body_bytes &&
            (is_multipart(question) ||
             memcmp(identify(gate, request).sha256, known->sha256, sizeof known->sha256) == 0))
            return true;
    }
    return false;
}

/* The value of a Content-Disposition's filename or filename*, as it is written. Returns whether there is one. */
static bool copy_file_name(const char *disposition, char *name, size_t size) {
    const char *parameter = strcasestr(disposition, "filename=") ?: strcasestr(disposition, "filename*=");
    if (!parameter || parameter > disposition + strcspn(disposition, "\r\n"))
        return false;
    const char *at = strchr(parameter, '=') + 1;
    bool is_quoted = *at == '"';
    size_t length = 0;
    for (at += is_quoted; length + 1 < size && !strchr(is_quoted ? "\"\r\n" : ";\r\n", *at); at++) {
        at += is_quoted && *at == '\\' && at[1] == '"';
        name[length++] = *at;
    }
    name[length] = '\0';
    return true;
}

static void find_file_name(const Message *question, char *name, size_t size) {
    AUTO_FREE char *disposition = message_header(question, "Content-Disposition");
    if (disposition && copy_file_name(disposition, name, size))
        return;
    AUTO_FREE char *plain = message_header(question, "File-Name") ?: message_header(question, "resourceName");
    snprintf(name, size, "%s", plain ?: "");
    const char *part = !plain && is_multipart(question) ? message_body(question) : NULL;
    while (part && (part = strcasestr(part, "\nContent-Disposition:")) && !copy_file_name(part + 1, name, size))
        part++;
}

void culprit_report(Gate *gate, GateRequest *request, Reason reason) {
    const Message *question = &request->question;
    GateEvent event = {.kind = GATE_EVENT_FAILED_DOCUMENT};
    FailedDocument *document = &event.document;
    document->time = clock_ms(CLOCK_REALTIME) / MS_PER_SECOND;
    document->client = request->peer;
    document->bytes = max_u64(question->declared_bytes, question->body_bytes);
    document->reason = reason;
    memcpy(document->sha256, identify(gate, request).sha256, sizeof document->sha256);
    document->is_hashed = question->is_hashed && question->state == MESSAGE_WHOLE;
    AUTO_FREE char *path = message_path(question);
    snprintf(document->path, sizeof document->path, "%s", path);
    find_file_name(question, document->name, sizeof document->name);
    gate->counts->failed[reason]++;
    gate_tell(gate, &event);
}
