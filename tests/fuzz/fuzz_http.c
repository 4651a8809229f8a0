#include "fuzz.h"

#include "gate/state.h"

/* Reads it in pieces of this size, as it may come from a socket. Returns how many bytes were taken. */
static size_t read_in_pieces(Message *message, const Text *bytes, size_t piece, Text *out) {
    size_t taken = 0;
    while (taken < bytes->length && (message->state <= MESSAGE_BODY || message->state == MESSAGE_HTTP2))
        taken += message_read(message, bytes->data + taken, min_u64(piece, bytes->length - taken), out);
    return taken;
}

static bool have_same_body(const Message *a, const Message *b) {
    uint8_t digests[2][SHA256_DIGEST_SIZE];
    struct sha256_ctx hashes[] = {a->hash, b->hash};
    for (size_t i = 0; i < COUNT_OF(hashes); i++)
        sha256_digest(&hashes[i], SHA256_DIGEST_SIZE, digests[i]);
    return a->body_bytes == b->body_bytes && memcmp(digests[0], digests[1], SHA256_DIGEST_SIZE) == 0;
}

/* What Tika is sent must be one request, which ends where the gate says, however the client's was cut up. */
static void check_request(const Text *bytes, size_t piece) {
    static GateCounts counts;
    static Gate gate = {.link = -1, .counts = &counts};
    GateRequest request = {.job.kind = KIND_PARSE};
    AUTO(message_free) Message at_once = {0};
    AUTO(message_free) Message by_tika = {0};
    AUTO(text_free) Text sent = {0};
    AUTO(text_free) Text unused = {0};
    message_begin_request(&request.question);
    message_begin_request(&at_once);
    message_begin_request(&by_tika);
    message_begin_hash(&at_once);
    message_begin_hash(&by_tika);
    size_t taken = read_in_pieces(&request.question, bytes, piece, &sent);
    request.upload.memory = sent;
    culprit_hash_upload(&gate, &request);
    size_t taken_at_once = read_in_pieces(&at_once, bytes, bytes->length, &unused);
    if (request.question.state == MESSAGE_WHOLE) {
        must(at_once.state == MESSAGE_WHOLE && taken == taken_at_once && have_same_body(&request.question, &at_once));
        must(read_in_pieces(&by_tika, &sent, sent.length, &unused) == sent.length);
        must(by_tika.state == MESSAGE_WHOLE && have_same_body(&request.question, &by_tika));
        culprit_remember(&gate, &request);
        must(culprit_is_known(&gate, &request));
    }
    if (request.question.head_length)
        culprit_report(&gate, &request, REASON_CRASH);
    message_free(&request.question);
}

/* A client must find the whole body in what it is sent. */
static void check_answer(const Text *bytes, size_t piece, Asker asker) {
    AUTO(message_free) Message answer = {0};
    AUTO(message_free) Message by_client = {0};
    AUTO(text_free) Text sent = {0};
    AUTO(text_free) Text unused = {0};
    message_begin_answer(&answer, asker);
    message_begin_answer(&by_client, asker);
    read_in_pieces(&answer, bytes, piece, &sent);
    message_read_end(&answer, &sent);
    if (answer.state != MESSAGE_WHOLE)
        return;
    must(read_in_pieces(&by_client, &sent, sent.length, &unused) == sent.length);
    message_read_end(&by_client, &unused);
    must(by_client.state == MESSAGE_WHOLE && by_client.body_bytes == answer.body_bytes);
}

/* Random bytes would seldom get past the first line. */
static Text after_first_line(const char *line, const uint8_t *data, size_t size) {
    Text text = {0};
    text_add(&text, "%s", line);
    text_append(&text, (const char *)data, size);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const REQUESTS[] = {
        "",
        "PUT /tika HTTP/1.0\r\n",
        "PUT /tika HTTP/1.1\r\nTransfer-Encoding: chunked\r\n",
        "POST /tika/form HTTP/1.1\r\nContent-Type: multipart/form-data\r\nContent-Length: 60\r\n",
    };
    static const char *const ANSWERS[] = {"", "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n", "HTTP/1.1 100 \r\n",
                                          "HTTP/1.0 204 \r\n"};
    if (size == 0)
        return 0;
    size_t piece = 1 + (data[0] >> 5U);
    AUTO(text_free) Text request = after_first_line(REQUESTS[data[0] % 4], data + 1, size - 1);
    AUTO(text_free) Text answer = after_first_line(ANSWERS[data[0] % 4], data + 1, size - 1);
    check_request(&request, piece);
    check_answer(&answer, piece,
                 (Asker){.is_http_1_0 = data[0] & 4U, .wants_no_body = data[0] & 8U, .keeps_alive = data[0] & 16U});
    return 0;
}
