#include "gate/sockets.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SERIAL_SHIFT = 32 };

static int watch(const Sockets *sockets, int operation, const Socket *socket) {
    struct epoll_event event = {
        .events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
        .data.u64 = (uint64_t)socket->serial << SERIAL_SHIFT | (uint32_t)socket->fd,
    };
    return epoll_ctl(sockets->events, operation, socket->fd, &event);
}

Socket *sockets_add(Sockets *sockets, int fd, struct GateRequest *owner) {
    sockets->serial = sockets->serial + 1 ?: 1;
    Socket socket = {.fd = fd, .serial = sockets->serial, .writable = true, .owner = owner};
    if (fd >= MAX_DESCRIPTORS || watch(sockets, EPOLL_CTL_ADD, &socket) < 0) {
        close(fd);
        return NULL;
    }
    sockets->by_fd[fd] = socket;
    return &sockets->by_fd[fd];
}

Socket *sockets_take_event(Sockets *sockets, const struct epoll_event *event) {
    Socket *socket = &sockets->by_fd[(uint32_t)event->data.u64];
    if (!socket->serial || socket->serial != event->data.u64 >> SERIAL_SHIFT)
        return NULL;
    socket->is_broken |= (event->events & EPOLLERR) != 0;
    socket->has_hung_up |= socket->is_broken || event->events & (EPOLLRDHUP | EPOLLHUP);
    socket->readable |= socket->has_hung_up || event->events & EPOLLIN;
    socket->writable |= socket->is_broken || event->events & EPOLLOUT;
    return socket;
}

void sockets_revisit(const Sockets *sockets, const Socket *socket) {
    if (socket)
        watch(sockets, EPOLL_CTL_MOD, socket);
}

ssize_t socket_receive(Socket *socket, char *buffer, size_t size) {
    if (!socket->readable)
        return -EAGAIN;
    ssize_t length = recv(socket->fd, buffer, size, 0);
    int cause = errno;
    /* A short read has emptied it, but for an end that has been reported already. */
    socket->readable = length == (ssize_t)size || socket->has_hung_up;
    return length < 0 ? -cause : length;
}

void socket_close(Socket **socket) {
    if (!*socket)
        return;
    close((*socket)->fd);
    **socket = (Socket){0};
    *socket = NULL;
}
