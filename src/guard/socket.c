#include "guard/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/units.h"
#include "tika/json_text.h"

enum { BACKLOG = 16, ANSWER_WAIT_SECONDS = 3 };

/* The directory's own path may be longer than an address can be. */
static struct sockaddr_un address_in(const Directory *directory) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, directory->fd);
    return address;
}

int socket_listen(const Directory *directory) {
    struct sockaddr_un address = address_in(directory);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    unlinkat(directory->fd, SOCKET_NAME, 0);
    /* It takes no input, and tells no more than /proc does. */
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        fchmodat(directory->fd, SOCKET_NAME, 0666, 0) < 0 || listen(fd, BACKLOG) < 0)
        return -errno;
    int listener = fd;
    fd = -1;
    return listener;
}

bool socket_present(const Directory *directory) {
    struct stat status;
    return fstatat(directory->fd, SOCKET_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(status.st_mode);
}

void socket_answer(int listener, json_t *answer) {
    AUTO(text_free) Text text = {0};
    json_text_add(&text, answer);
    for (int i = 0; i < BACKLOG; i++) {
        AUTO_CLOSE int asker = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (asker < 0)
            return;
        send(asker, text.data, text.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

json_t *socket_ask(const char *directory_path) {
    static const struct timeval WAIT = {.tv_sec = ANSWER_WAIT_SECONDS};
    AUTO(directory_close) Directory directory = directory_open(directory_path);
    struct sockaddr_un address = address_in(&directory);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    AUTO(text_free) Text answer = {0};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &WAIT, sizeof WAIT);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &WAIT, sizeof WAIT);
    if (directory.fd < 0 || !socket_present(&directory) ||
        connect(fd, (struct sockaddr *)&address, sizeof address) < 0 || file_read_fd(fd, MIB, &answer) < 0)
        return NULL;
    return json_loads(answer.data, 0, NULL);
}
