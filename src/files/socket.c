#include "files/socket.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "base/units.h"
#include "files/directory.h"

enum { ANSWERS_AT_ONCE = 16, ANSWER_WAIT_MS = 3000 };

Text status_text(json_t *status, bool with_documents) {
    json_auto_t *told = json_copy(status);
    if (!with_documents)
        json_object_del(told, "failed_documents");
    Text text = {0};
    json_text_add(&text, told);
    return text;
}

void socket_answer(int listener, json_t *status) {
    for (int i = 0; i < ANSWERS_AT_ONCE; i++) {
        AUTO_CLOSE int asker = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (asker < 0)
            return;
        struct ucred peer = {.uid = (uid_t)-1};
        getsockopt(asker, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        AUTO(text_free) Text answer = status_text(status, peer.uid == geteuid() || peer.uid == 0);
        send(asker, answer.data, answer.length, MSG_DONTWAIT | MSG_NOSIGNAL);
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
