/* What a stand-in and the daemon say to each other, each as one datagram at the queue's socket.
 *
 * The stand-in asks once for each run of tesseract, and keeps the connection open until that has ended. So a stand-in
 * that dies gives up its turn. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/socket.h>

enum {
    HEARTBEAT_MS = 1000,
    RECONNECT_MS = 100,
    MAX_RUNS = 4, /* of one page */
};

typedef enum {
    TURN_WANTED,
    TURN_DONE,
    TURN_HELD, /* its tesseract runs already, and this daemon does not know of it */
} TurnRequestKind;

typedef struct {
    TurnRequestKind kind;
    uint64_t since_ms;    /* when Tika started the stand-in */
    uint64_t image_bytes; /* what tesseract takes for the pixels; 0 if that is not known */
    uint64_t runs;        /* of this page so far */
    uint64_t peak_bytes;  /* the most that any of those took */
    uint64_t is_late;     /* it will be a late delivery, so Tika has stopped its clock */
} TurnRequest;

typedef enum {
    TURN_WAIT,
    TURN_GO,
    TURN_NOT_OURS, /* no JVM of this daemon's Tika has started it */
} TurnReplyKind;

typedef struct {
    TurnReplyKind kind;
    uint64_t timeout_ms; /* after which Tika gives a page up */
} TurnReply;

/* A side that hangs up with a message unread leaves an error, and its own last words are behind that. */
static inline ssize_t turn_receive(int link, void *message, size_t size) {
    ssize_t length = recv(link, message, size, 0);
    return length < 0 && errno == ECONNRESET ? recv(link, message, size, 0) : length;
}
