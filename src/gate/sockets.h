/* The gate's connections, and what epoll has last said of each. It reports edges, so a flag stands until a call finds
 * that it no longer holds. */
#pragma once

#include <sys/epoll.h>
#include <sys/types.h>

#include "base/text.h"

/* The gate never has more descriptors. */
enum { MAX_DESCRIPTORS = 16384 };

typedef struct {
    int fd;
    uint32_t serial; /* tells an event of this connection from one of an earlier with its number; 0 once closed */
    bool readable;
    bool writable;
    bool has_hung_up; /* the peer sends no more, but may still read */
    bool is_broken;
    struct GateRequest *owner; /* NULL for a spare connection to Tika */
} Socket;

typedef struct {
    int events;
    uint32_t serial;
    Socket by_fd[MAX_DESCRIPTORS];
} Sockets;

/* Takes over the descriptor. NULL if it cannot be watched. */
Socket *sockets_add(Sockets *sockets, int fd, struct GateRequest *owner);

/* The socket that an event is about, with its flags brought up to date. NULL if that has been closed. */
Socket *sockets_take_event(Sockets *sockets, const struct epoll_event *event);

/* Has epoll report it again, for work that was left so that others get their turn. */
void sockets_revisit(const Sockets *sockets, const Socket *socket);

/* As recv(), but with a negative errno. -EAGAIN costs no call where the flag tells it. */
ssize_t socket_receive(Socket *socket, char *buffer, size_t size);

void socket_close(Socket **socket);
