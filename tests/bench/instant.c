/* A stand-in for Tika that answers every request at once, on the loopback port that it is given. Each request must come
 * in one piece, as a small one does. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static const char ANSWER[] = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 5\r\n\r\nwords";

static void watch(int events, int fd) {
    epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN, .data.fd = fd});
}

int main(int count, char **arguments) {
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)strtol(arguments[count - 1], NULL, 10)),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 || listen(listener, SOMAXCONN) < 0)
        return 1;
    int events = epoll_create1(0);
    watch(events, listener);
    for (;;) {
        struct epoll_event ready[64];
        char request[4096];
        for (int i = epoll_wait(events, ready, 64, -1); i-- > 0;) {
            int fd = ready[i].data.fd;
            if (fd == listener)
                watch(events, accept(listener, NULL, NULL));
            else if (read(fd, request, sizeof request) <= 0 || send(fd, ANSWER, sizeof ANSWER - 1, MSG_NOSIGNAL) < 0)
                close(fd);
        }
    }
}
