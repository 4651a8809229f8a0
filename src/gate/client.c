/* The client's side of a request: its upload, its answer, and how long it may take over either. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "gate/state.h"

#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"

/* The gate does nothing else while it reads an upload back for its hash, and the disk may be slow. */
#define MOST_UNHASHED_BYTES (64 * MIB)

enum {
    SILENCE_MS = 200000, /* as long as Tika itself waits for a client */
    CLOSING_MS = 5000,
    LONGEST_STALL_MS = 5000, /* of a client that has a turn, while others wait for one */
    SLOWEST_BYTES_PER_MS = 64,
    ABANDONED_MS = 3600000, /* Tika works on after a client has gone, but no longer than this */
    SCARCE_READ_BYTES = 2048,
};

GateRequest *request_new(Gate *gate) {
    GateRequest *request = memory_new(sizeof *request);
    request->active_ms = gate->now_ms;
    message_begin_request(&request->question);
    TAILQ_INSERT_TAIL(&gate->all, request, of_all);
    gate->connections++;
    return request;
}

void client_accept(Gate *gate, int fd, const SocketAddress *peer) {
    GateRequest *request = request_new(gate);
    request->peer = *peer;
    request->client = sockets_add(&gate->sockets, fd, request);
    if (!request->client)
        request_free(gate, request);
}

static void forget_request(Gate *gate, GateRequest *request) {
    gate->counts->unfinished -= request->job.number != 0;
    spool_free(&gate->store, &request->upload);
    spool_free(&gate->store, &request->result);
    message_free(&request->answer);
    message_begin_request(&request->question);
    request->job = (Job){0};
    request->stalled_ms = 0;
}

void request_free(Gate *gate, GateRequest *request) {
    forget_request(gate, request);
    text_free(&request->unread);
    TAILQ_REMOVE(&gate->all, request, of_all);
    gate->connections--;
    free(request);
}

/* A connection inherits from the listener that closing resets it, so that a gate which is killed cuts no answer short
 * in silence. */
static void close_in_order(const GateRequest *request) {
    setsockopt(request->client->fd, SOL_SOCKET, SO_LINGER, &(struct linger){0}, sizeof(struct linger));
}

bool client_is_idle(const GateRequest *request) {
    return request->phase == PHASE_UPLOADING && !request->question.opening.length && !request->unread.length;
}

void client_drop(Gate *gate, GateRequest *request) {
    if (request->client && client_is_idle(request))
        close_in_order(request);
    socket_close(&request->client);
    /* Tika goes on with a document that it has, so that keeps its turn, and may yet be named. */
    bool is_at_work = request->phase == PHASE_RUNNING || request->phase == PHASE_JUDGING;
    if (!is_at_work || request->question.state != MESSAGE_WHOLE || !request_takes_turn(request))
        request_set_phase(gate, request, PHASE_DONE);
}

static void note_progress(const Gate *gate, GateRequest *request, uint64_t bytes) {
    request->active_ms = gate->now_ms;
    request->stalled_ms = excess_u64(request->stalled_ms, bytes / SLOWEST_BYTES_PER_MS);
}

static void begin_answering(Gate *gate, GateRequest *request, unsigned status) {
    if (request->client && status - FIRST_STATUS < STATUS_COUNT)
        gate->counts->answers[status - FIRST_STATUS]++;
    request->active_ms = gate->now_ms;
    request_set_phase(gate, request, request->client ? PHASE_ANSWERING : PHASE_DONE);
}

void client_give_answer(Gate *gate, GateRequest *request) {
    unsigned status = request->answer.parser.status_code;
    if (status == HTTP_STATUS_PAYLOAD_TOO_LARGE)
        gate_note(gate, &gate->counts->too_large_ms);
    if (request->job.lacked_memory && status == HTTP_STATUS_OK)
        gate_note(gate, &gate->counts->crowded_out_ms);
    begin_answering(gate, request, status);
}

static const char *status_line(unsigned status) {
    switch (status) {
    case HTTP_STATUS_BAD_REQUEST:
        return "400 Bad Request";
    case HTTP_STATUS_TOO_MANY_REQUESTS:
        return "429 Too Many Requests";
    case HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE:
        return "431 Request Header Fields Too Large";
    default:
        return "503 Service Unavailable";
    }
}

void client_refuse(Gate *gate, GateRequest *request, unsigned status, const char *format, ...) {
    char words[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);

    if (request->job.run.is_passed_on || request_is_tunnel(request))
        socket_close(&request->client);
    Asker *asker = &request->answer.asker;
    *asker = request->question.asker;
    asker->keeps_alive &= gate_keeps_alive(gate, request);
    bool may_pass = status == HTTP_STATUS_TOO_MANY_REQUESTS;
    AUTO_FREE char *body = str_format("tika-sizer: %s\n", words);
    AUTO(text_free) Text answer = {0};
    message_write_answer(&answer, *asker, status_line(status),
                         may_pass ? "Content-Type: text/plain\r\nRetry-After: 5\r\n" : "Content-Type: text/plain\r\n",
                         body);
    spool_free(&gate->store, &request->result);
    spool_add(&gate->store, &request->result, &answer);
    begin_answering(gate, request, status);
}

static Kind kind_of(const Message *question) {
    uint8_t method = question->parser.method;
    if (method == HTTP_GET || method == HTTP_HEAD || method == HTTP_OPTIONS)
        return KIND_QUERY;
    AUTO_FREE char *path = message_path(question);
    char *rest = path + (*path == '/');
    const char *endpoint = strsep(&rest, "/");
    if (str_lists("tika rmeta meta unpack detect", " ", endpoint))
        return KIND_PARSE;
    return str_equal(endpoint, "pipes") ? KIND_ONCE : str_equal(endpoint, "language") ? KIND_QUERY : KIND_OTHER;
}

static void take_head(Gate *gate, GateRequest *request) {
    const Message *question = &request->question;
    request->job.number = ++gate->arrivals;
    request->job.kind = request_is_tunnel(request) ? KIND_OTHER : kind_of(question);
    gate->counts->unfinished++;
    request->upload.is_full |= question->declared_bytes > SPOOL_MAX_BYTES || request_is_tunnel(request);
    if (!question->expects_continue || question->state != MESSAGE_BODY)
        return;
    ssize_t sent = send(request->client->fd, CONTINUE, strlen(CONTINUE), MSG_NOSIGNAL);
    if (sent > 0 && (size_t)sent < strlen(CONTINUE))
        client_drop(gate, request);
}

static void take_upload(Gate *gate, GateRequest *request, const char *bytes, size_t length) {
    Message *question = &request->question;
    gate->scratch.length = 0;
    size_t taken = message_read(question, bytes, length, &gate->scratch);
    if (taken < length)
        text_append(&request->unread, bytes + taken, length - taken);
    if (question->state == MESSAGE_BAD) {
        client_refuse(gate, request, HTTP_STATUS_BAD_REQUEST, "this is not a valid HTTP/1 request");
        return;
    }
    if (question->state == MESSAGE_HEAD_TOO_LARGE) {
        client_refuse(gate, request, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE,
                      "the headers are larger than the limit of %d bytes", MAX_HEAD_BYTES);
        return;
    }
    spool_add(&gate->store, &request->upload, &gate->scratch);
    if (!request->job.number && question->state != MESSAGE_HEAD)
        take_head(gate, request);
    if (request->upload.is_full || max_u64(question->declared_bytes, question->body_bytes) > MOST_UNHASHED_BYTES)
        culprit_hash_upload(gate, request);
    if (request->phase == PHASE_UPLOADING && (question->state == MESSAGE_WHOLE || request->upload.is_full)) {
        request->job.runs_alone = culprit_is_known(gate, request);
        line_join(gate, request);
    }
}

static bool awaits_upload(const GateRequest *request) {
    return (request->phase == PHASE_UPLOADING || request->phase == PHASE_RUNNING) &&
           request->question.state != MESSAGE_WHOLE && !request->upload.is_full && !request->job.run.upload_failed;
}

static bool read_upload(Gate *gate, GateRequest *request) {
    if (request->unread.length) {
        AUTO(text_free) Text unread = request->unread;
        request->unread = (Text){0};
        take_upload(gate, request, unread.data, unread.length);
        return true;
    }
    bool is_scarce = request->phase == PHASE_UPLOADING && store_is_full(&gate->store);
    ssize_t length = socket_receive(request->client, gate->buffer, is_scarce ? SCARCE_READ_BYTES : BUFFER_BYTES);
    if (length > 0) {
        note_progress(gate, request, (uint64_t)length);
        take_upload(gate, request, gate->buffer, (size_t)length);
    } else if (length == 0 && request_is_tunnel(request)) {
        shutdown(request->job.run.tika->fd, SHUT_WR);
        request->job.run.upload_failed = true;
    } else if (length != -EAGAIN) {
        client_drop(gate, request);
    }
    return length > 0;
}

/* A client that has closed its half may wait for the answer, or may have gone. Only one that has gone resets the
 * connection when it is sent something, and every answer begins with the same letter. */
static void ask_whether_client_is_there(GateRequest *request) {
    if (request->client->has_hung_up && request->question.state == MESSAGE_WHOLE && !request->job.sent_first_byte &&
        !request->job.run.is_passed_on && request->phase != PHASE_ANSWERING)
        request->job.sent_first_byte = send(request->client->fd, "H", 1, MSG_NOSIGNAL) == 1;
}

static void end_answer(Gate *gate, GateRequest *request) {
    bool keeps_alive = request->answer.asker.keeps_alive && !request_is_tunnel(request);
    bool may_send_more =
        request->question.state != MESSAGE_WHOLE || request->unread.length || request->client->readable;
    forget_request(gate, request);
    request->phase = keeps_alive ? PHASE_UPLOADING : PHASE_CLOSING;
    if (keeps_alive)
        return;
    close_in_order(request);
    if (may_send_more)
        shutdown(request->client->fd, SHUT_WR);
    else
        client_drop(gate, request);
}

static bool has_answer_to_send(const GateRequest *request) {
    return request->phase == PHASE_ANSWERING ||
           (request->phase == PHASE_RUNNING && request->job.run.is_passed_on && spool_unsent_bytes(&request->result));
}

static bool send_answer(Gate *gate, GateRequest *request) {
    Spool *result = &request->result;
    result->sent_bytes += request->job.sent_first_byte;
    request->job.sent_first_byte = false;
    int64_t sent = !spool_unsent_bytes(result) ? 0
                   : request->client->writable ? spool_send(result, request->client->fd)
                                               : -EAGAIN;
    if (request->phase == PHASE_ANSWERING) /* only now, as it takes the kernel a while to forget a large file */
        spool_free(&gate->store, &request->upload);
    if (sent == -EAGAIN)
        request->client->writable = false;
    else if (sent < 0)
        client_drop(gate, request);
    if (sent < 0)
        return false;
    note_progress(gate, request, (uint64_t)sent);
    if (spool_unsent_bytes(result))
        return true;
    if (request->phase == PHASE_ANSWERING)
        end_answer(gate, request);
    else
        spool_free(&gate->store, result);
    return true;
}

static bool discard_input(Gate *gate, GateRequest *request) {
    ssize_t length = socket_receive(request->client, gate->buffer, BUFFER_BYTES);
    if (length <= 0 && length != -EAGAIN)
        client_drop(gate, request);
    return length > 0;
}

bool client_step(Gate *gate, GateRequest *request) {
    if (!request->client)
        return false;
    if (request->client->is_broken) {
        client_drop(gate, request);
        return true;
    }
    if (request->phase == PHASE_CLOSING)
        return discard_input(gate, request);
    ask_whether_client_is_there(request);
    bool has_read = awaits_upload(request) && read_upload(gate, request);
    bool has_sent = request->client && has_answer_to_send(request) && send_answer(gate, request);
    return has_read || has_sent;
}

void client_check_time(Gate *gate, GateRequest *request, uint64_t elapsed_ms) {
    uint64_t silent_ms = gate->now_ms - request->active_ms;
    if (!request->client) {
        if (silent_ms >= ABANDONED_MS)
            request_set_phase(gate, request, PHASE_DONE);
        return;
    }
    bool is_running = request->phase == PHASE_RUNNING;
    bool holds_tika_up = is_running && request_takes_turn(request) &&
                         (request->result.is_full || (awaits_upload(request) && !spool_unsent_bytes(&request->upload)));
    if (holds_tika_up && !TAILQ_EMPTY(&gate->line))
        request->stalled_ms += elapsed_ms;
    bool is_awaited = !request_is_tunnel(request) && (awaits_upload(request) || has_answer_to_send(request));
    if (!is_awaited && request->phase != PHASE_CLOSING)
        request->active_ms = gate->now_ms;
    else if (request->stalled_ms >= LONGEST_STALL_MS ||
             silent_ms >= (request->phase == PHASE_CLOSING ? CLOSING_MS : SILENCE_MS))
        client_drop(gate, request);
}
