/* One HTTP/1 request or answer, read by llhttp and written again for the next hop.
 *
 * The framing is always written anew. So Tika cannot see another end of a request than the gate does, and take the rest
 * for a second one, whose answer would go to the next client. */
#pragma once

#include <llhttp.h>
#include <nettle/sha2.h>

#include "base/text.h"
#include "gate/ending.h"

enum {
    MAX_HEAD_BYTES = 32 * 1024, /* four times what Tika takes */
    OPENING_BYTES = 1024,
};

typedef enum {
    MESSAGE_HEAD,
    MESSAGE_BODY,
    MESSAGE_WHOLE,
    MESSAGE_HTTP2, /* the connection is passed on as it is */
    MESSAGE_BAD,
    MESSAGE_HEAD_TOO_LARGE,
} MessageState;

/* What an answer must know of its request. */
typedef struct {
    bool is_http_1_0;
    bool wants_no_body; /* HEAD */
    bool keeps_alive;
} Asker;

typedef struct {
    llhttp_t parser;
    MessageState state;
    Text opening; /* the head as it is passed on, and the first OPENING_BYTES of the body */
    size_t head_length;
    Ending *ending;          /* of an answer, once its head is whole */
    uint64_t body_bytes;     /* so far */
    uint64_t declared_bytes; /* its Content-Length, or 0 */
    struct sha256_ctx hash;  /* of the body so far, if is_hashed */
    Asker asker;             /* an answer's stops keeping alive where the client's connection must close */
    bool is_hashed;
    bool expects_continue;
    bool keeps_alive; /* the connection that it came on */

    size_t line_at; /* in the opening: the header that is being read */
    bool writes_chunks;
    Text *out;
} Message;

/* Each frees what the message held before. */
void message_begin_request(Message *message);
void message_begin_answer(Message *message, Asker asker);
void message_free(Message *message);

/* Before its body begins. */
void message_begin_hash(Message *message);

/* Reads up to the end of the message, and adds what is to be passed on to `out`. Returns how many bytes it took. */
size_t message_read(Message *message, const char *bytes, size_t length, Text *out);

/* The connection has closed, which is how some answers end. */
void message_read_end(Message *message, Text *out);

/* The request's path, without its query, as a new string. */
char *message_path(const Message *request);

/* The value of a header as a new string, or NULL. */
char *message_header(const Message *message, const char *name);

/* The start of the body. */
const char *message_body(const Message *message);

/* Adds a whole answer of our own. `headers` is "", or lines that each end in CRLF. */
void message_write_answer(Text *out, Asker asker, const char *status, const char *headers, const char *body);
