#include "files/socket.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/units.h"
#include "files/directory.h"

enum { ANSWERS_AT_ONCE = 16, ANSWER_WAIT_MS = 3000 };

void socket_answer(int listener, const Text *answer) {
    for (int i = 0; i < ANSWERS_AT_ONCE; i++) {
        AUTO_CLOSE int asker = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (asker < 0)
            return;
        send(asker, answer->data, answer->length, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

static int connect_to(const char *directory_path) {
    AUTO(directory_close) Directory directory = directory_open(directory_path);
    return directory_connect(&directory, SOCKET_NAME, SOCK_STREAM);
}

json_t *socket_ask(const char *directory_path) {
    AUTO_CLOSE int fd = connect_to(directory_path);
    AUTO(text_free) Text answer = {0};
    /* It comes in one piece, and the daemon then hangs up. */
    if (fd < 0 || poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, ANSWER_WAIT_MS) <= 0)
        return NULL;
    return file_read_fd(fd, MIB, &answer) < 0 ? NULL : json_loads(answer.data, 0, NULL);
}

pid_t socket_listener_pid(const char *directory_path) {
    AUTO_CLOSE int fd = connect_to(directory_path);
    struct ucred peer = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

GuardStatus socket_ask_guard(const char *directory_path) {
    json_auto_t *answer = socket_ask(directory_path);
    return (GuardStatus){.guarding = json_is_true(json_object_get(answer, "guarding")),
                         .elastic = json_is_true(json_object_get(answer, "elastic")),
                         .gated = json_is_true(json_object_get(answer, "gated"))};
}
