#include "gate/message.h"

#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/units.h"

#define CRLF "\r\n"
#define HTTP2_PREFACE "PRI * HTTP/2.0" CRLF CRLF "SM" CRLF CRLF

enum { FIRST_OPENING_BYTES = 512 };

static void add(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

static bool is_request(const Message *message) {
    return message->parser.type == HTTP_REQUEST;
}

static int add_to_head(llhttp_t *parser, const char *bytes, size_t length) {
    Message *message = parser->data;
    if (message->state != MESSAGE_HEAD) /* a trailer, which Tika does not read */
        return HPE_OK;
    text_append(&message->opening, bytes, length);
    if (message->opening.length <= MAX_HEAD_BYTES)
        return HPE_OK;
    message->state = MESSAGE_HEAD_TOO_LARGE;
    return -1;
}

static int add_string_to_head(llhttp_t *parser, const char *string) {
    return add_to_head(parser, string, strlen(string));
}

static int end_line(Message *message, const char *ending) {
    int r = add_string_to_head(&message->parser, ending);
    message->line_at = message->opening.length;
    return r;
}

static int on_method_complete(llhttp_t *parser) {
    return add_string_to_head(parser, " ");
}

/* Tika is always asked in HTTP/1.1, in which the end of an answer can be told from the end of Tika. */
static int on_url_complete(llhttp_t *parser) {
    return end_line(parser->data, " HTTP/1.1" CRLF);
}

static int on_status_complete(llhttp_t *parser) {
    Message *message = parser->data;
    char start[sizeof "HTTP/1.1 65535 "];
    snprintf(start, sizeof start, "HTTP/1.1 %03u ", parser->status_code);
    AUTO(text_free) Text phrase = message->opening;
    message->opening = (Text){0};
    text_reserve(&message->opening, FIRST_OPENING_BYTES);
    add(&message->opening, start);
    add(&message->opening, text_str(&phrase));
    return end_line(message, CRLF);
}

static int on_header_field_complete(llhttp_t *parser) {
    return add_string_to_head(parser, ": ");
}

/* The value if the line has this header, or NULL. */
static const char *value_of(const char *line, const char *name) {
    size_t length = strlen(name);
    return strncasecmp(line, name, length) == 0 && line[length] == ':' ? line + length + strlen(": ") : NULL;
}

static bool is_of_one_hop(const char *line) {
    static const char *const NAMES[] = {"Content-Length", "Transfer-Encoding", "Connection", "Keep-Alive",
                                        "Upgrade",        "HTTP2-Settings",    "Trailer",    "TE"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (value_of(line, NAMES[i]))
            return true;
    return false;
}

static int on_header_value_complete(llhttp_t *parser) {
    Message *message = parser->data;
    if (message->state != MESSAGE_HEAD)
        return HPE_OK;
    Text *head = &message->opening;
    while (head->data[head->length - 1] == '\t' ||
           (head->data[head->length - 1] == ' ' && head->data[head->length - 2] != ':'))
        head->data[--head->length] = '\0';

    const char *line = head->data + message->line_at;
    if (*line == ':' || strcasecmp(value_of(line, "Transfer-Encoding") ?: "chunked", "chunked") != 0)
        return -1;
    bool expects_continue = strcasecmp(value_of(line, "Expect") ?: "", "100-continue") == 0;
    message->expects_continue |= expects_continue;
    if (!expects_continue && !is_of_one_hop(line))
        return end_line(message, CRLF);
    head->length = message->line_at;
    head->data[head->length] = '\0';
    return HPE_OK;
}

static const char *connection_header(Asker asker) {
    if (asker.is_http_1_0)
        return asker.keeps_alive ? "Connection: keep-alive" CRLF : "";
    return asker.keeps_alive ? "" : "Connection: close" CRLF;
}

static int complete_request_head(Message *message) {
    const llhttp_t *parser = &message->parser;
    bool is_http_1_0 = parser->http_minor == 0;
    message->writes_chunks = parser->flags & F_CHUNKED;
    if (parser->http_major != 1 || (is_http_1_0 && message->writes_chunks))
        return -1;
    message->asker = (Asker){
        .is_http_1_0 = is_http_1_0,
        .wants_no_body = parser->method == HTTP_HEAD,
        .keeps_alive = message->keeps_alive,
    };
    message->expects_continue &= !is_http_1_0;
    if (is_http_1_0 && !strcasestr(message->opening.data, CRLF "Host:"))
        add(&message->opening, "Host: localhost" CRLF);
    return HPE_OK;
}

static void complete_answer_head(Message *message) {
    llhttp_t *parser = &message->parser;
    Asker *asker = &message->asker;
    bool has_no_length = !(parser->flags & F_CONTENT_LENGTH);
    bool has_no_body = asker->wants_no_body || parser->status_code == HTTP_STATUS_NO_CONTENT ||
                       parser->status_code == HTTP_STATUS_NOT_MODIFIED;
    if (has_no_body)
        parser->flags |= F_SKIPBODY;
    message->keeps_alive = llhttp_should_keep_alive(parser);
    message->writes_chunks = has_no_length && !has_no_body && !asker->is_http_1_0;
    asker->keeps_alive &= message->keeps_alive && (!has_no_length || has_no_body || !asker->is_http_1_0);
    message->ending = ending_new(strcasestr(message->opening.data, CRLF "Content-Encoding: gzip" CRLF));
    add(&message->opening, connection_header(*asker));
}

static bool is_interim(const Message *message) {
    return !is_request(message) && message->parser.status_code < HTTP_STATUS_OK;
}

static int on_headers_complete(llhttp_t *parser) {
    Message *message = parser->data;
    Text *head = &message->opening;
    parser->upgrade = false;
    message->keeps_alive = llhttp_should_keep_alive(parser);
    if (is_interim(message))
        return HPE_OK;
    if (!is_request(message))
        complete_answer_head(message);
    else if (complete_request_head(message) < 0)
        return -1;

    if (parser->flags & F_CONTENT_LENGTH) {
        char line[sizeof "Content-Length: 18446744073709551615" CRLF];
        message->declared_bytes = parser->content_length;
        snprintf(line, sizeof line, "Content-Length: %ju" CRLF, (uintmax_t)parser->content_length);
        add(head, line);
    }
    add(head, message->writes_chunks ? "Transfer-Encoding: chunked" CRLF CRLF : CRLF);
    message->head_length = head->length;
    message->state = MESSAGE_BODY;
    text_append(message->out, head->data, head->length);
    return HPE_OK;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t length) {
    Message *message = parser->data;
    if (length == 0)
        return HPE_OK;
    text_append(&message->opening, bytes, min_u64(length, excess_u64(OPENING_BYTES, message->body_bytes)));
    message->body_bytes += length;
    if (message->ending)
        ending_add(message->ending, bytes, length);
    if (message->is_hashed)
        sha256_update(&message->hash, length, (const uint8_t *)bytes);
    if (message->writes_chunks)
        text_add(message->out, "%zx" CRLF, length);
    text_append(message->out, bytes, length);
    if (message->writes_chunks)
        add(message->out, CRLF);
    return HPE_OK;
}

static int on_message_complete(llhttp_t *parser) {
    Message *message = parser->data;
    if (is_interim(message)) {
        text_free(&message->opening);
        return HPE_OK;
    }
    if (message->writes_chunks)
        add(message->out, "0" CRLF CRLF);
    message->state = MESSAGE_WHOLE;
    return HPE_PAUSED;
}

static const llhttp_settings_t CALLBACKS = {
    .on_method = add_to_head,
    .on_method_complete = on_method_complete,
    .on_url = add_to_head,
    .on_url_complete = on_url_complete,
    .on_status = add_to_head,
    .on_status_complete = on_status_complete,
    .on_header_field = add_to_head,
    .on_header_field_complete = on_header_field_complete,
    .on_header_value = add_to_head,
    .on_header_value_complete = on_header_value_complete,
    .on_headers_complete = on_headers_complete,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

void message_free(Message *message) {
    ending_free(message->ending);
    text_free(&message->opening);
    *message = (Message){0};
}

void message_begin_request(Message *message) {
    message_free(message);
    llhttp_init(&message->parser, HTTP_REQUEST, &CALLBACKS);
}

void message_begin_answer(Message *message, Asker asker) {
    message_free(message);
    llhttp_init(&message->parser, HTTP_RESPONSE, &CALLBACKS);
    message->asker = asker;
}

void message_begin_hash(Message *message) {
    sha256_init(&message->hash);
    message->is_hashed = true;
}

size_t message_read(Message *message, const char *bytes, size_t length, Text *out) {
    if (message->state == MESSAGE_HTTP2)
        text_append(out, bytes, length);
    if (message->state > MESSAGE_BODY)
        return message->state == MESSAGE_HTTP2 ? length : 0;
    if (is_request(message))
        text_reserve(&message->opening, FIRST_OPENING_BYTES);
    message->parser.data = message;
    message->out = out;
    llhttp_errno_t result = llhttp_execute(&message->parser, bytes, length);
    if (result == HPE_OK)
        return length;
    size_t taken = (size_t)(llhttp_get_error_pos(&message->parser) - bytes);
    if (result == HPE_PAUSED_H2_UPGRADE) {
        message->state = MESSAGE_HTTP2;
        add(out, HTTP2_PREFACE);
        text_append(out, bytes + taken, length - taken);
        return length;
    }
    if (result != HPE_PAUSED && message->state != MESSAGE_HEAD_TOO_LARGE)
        message->state = MESSAGE_BAD;
    return result == HPE_PAUSED ? taken : length;
}

void message_read_end(Message *message, Text *out) {
    message->out = out;
    if (message->state == MESSAGE_BODY)
        llhttp_finish(&message->parser);
}

char *message_path(const Message *request) {
    const char *target = strchr(text_str(&request->opening), ' ') ?: " ";
    return strndup(target + 1, strcspn(target + 1, " ?#")) ?: str_format("/");
}

char *message_header(const Message *message, const char *name) {
    const char *head = text_str(&message->opening);
    for (const char *line = head; line < head + message->head_length; line += strcspn(line, "\n") + 1) {
        const char *value = value_of(line, name);
        if (value)
            return str_format("%.*s", (int)strcspn(value, CRLF), value);
    }
    return NULL;
}

const char *message_body(const Message *message) {
    return text_str(&message->opening) + message->head_length;
}

void message_write_answer(Text *out, Asker asker, const char *status, const char *headers, const char *body) {
    text_add(out, "HTTP/1.1 %s" CRLF "%s%sContent-Length: %zu" CRLF CRLF "%s", status, headers,
             connection_header(asker), strlen(body), asker.wants_no_body ? "" : body);
}
