#include "daemon/listener.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "advice/metrics.h"
#include "base/cleanup.h"
#include "base/file.h"

#define REFUSAL_HEADERS "Content-Type: text/plain\r\nAllow: GET, HEAD\r\n"
#define REFUSAL "tika-sizer serves GET /metrics\n"

enum {
    PATIENCE_MS = 10000,
    FRESH_MS = 1000,           /* so that no number of scrapes makes the sizer look more often */
    ANSWER_BYTES = 256 * 1024, /* room in the socket for the largest, which is sent in one call */
};

int listener_start(Listener *listener, const Address *address, Error *error) {
    listener->socket = address_listen(address, error);
    if (listener->socket < 0)
        return error_context(error, listener->socket, "--listen");
    setsockopt(listener->socket, SOL_SOCKET, SO_SNDBUF, &(int){ANSWER_BYTES}, sizeof(int));
    listener->events = epoll_create1(EPOLL_CLOEXEC);
    listener->scrapers = memory_new(MAX_SCRAPERS * sizeof(Scraper));
    int r = epoll_add(listener->events, listener->socket);
    return r < 0 ? error_system(error, r, "--listen") : 0;
}

static void drop(const Listener *listener, Scraper *scraper) {
    if (scraper->due_ms) {
        epoll_ctl(listener->events, EPOLL_CTL_DEL, scraper->fd, NULL);
        close(scraper->fd);
    }
    message_free(&scraper->request);
    *scraper = (Scraper){0};
}

static const char *fresh_metrics(Listener *listener) {
    if (!listener->metrics.length || clock_now_ms() - listener->rendered_ms >= FRESH_MS) {
        json_auto_t *status = listener->status(listener->context);
        text_free(&listener->metrics);
        listener->metrics = render_metrics(status);
        listener->rendered_ms = clock_now_ms();
    }
    return listener->metrics.data;
}

static void answer(Listener *listener, Scraper *scraper) {
    const Message *request = &scraper->request;
    Asker asker = {.wants_no_body = request->asker.wants_no_body};
    AUTO_FREE char *path = message_path(request);
    const char *refusal = request->state == MESSAGE_HEAD_TOO_LARGE ? "431 Request Header Fields Too Large"
                          : request->state > MESSAGE_WHOLE         ? "400 Bad Request"
                          : !str_equal(path, "/metrics")           ? "404 Not Found"
                          : request->parser.method != HTTP_GET && !asker.wants_no_body ? "405 Method Not Allowed"
                                                                                       : NULL;
    AUTO(text_free) Text text = {0};
    if (refusal)
        message_write_answer(&text, asker, refusal, REFUSAL_HEADERS, REFUSAL);
    else
        message_write_answer(&text, asker, "200 OK", "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n",
                             fresh_metrics(listener));
    send(scraper->fd, text.data, text.length, MSG_NOSIGNAL);
    shutdown(scraper->fd, SHUT_WR);
    scraper->is_answered = true;
}

/* What follows the head is read only so that a close does not reset the answer away. */
static void read_request(Listener *listener, Scraper *scraper) {
    char buffer[4096];
    AUTO(text_free) Text unused = {0};
    ssize_t length = recv(scraper->fd, buffer, sizeof buffer, 0);
    if (length > 0 && !scraper->is_answered) {
        message_read(&scraper->request, buffer, (size_t)length, &unused);
        if (scraper->request.state != MESSAGE_HEAD)
            answer(listener, scraper);
    }
    if (length == 0 || (length < 0 && errno != EAGAIN) || clock_now_ms() >= scraper->due_ms)
        drop(listener, scraper);
}

/* The oldest connection makes way, so that idle clients cannot shut a scrape out. */
static void accept_scraper(Listener *listener) {
    int fd = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    Scraper *oldest = listener->scrapers;
    for (Scraper *scraper = listener->scrapers; scraper < listener->scrapers + MAX_SCRAPERS; scraper++)
        oldest = scraper->due_ms < oldest->due_ms ? scraper : oldest;
    drop(listener, oldest);
    *oldest = (Scraper){.fd = fd, .due_ms = clock_now_ms() + PATIENCE_MS};
    message_begin_request(&oldest->request);
    epoll_add(listener->events, fd);
}

static uint64_t next_due_ms(const Listener *listener) {
    uint64_t due_ms = NEVER;
    for (size_t i = 0; i < MAX_SCRAPERS; i++)
        due_ms = min_u64(due_ms, listener->scrapers[i].due_ms ?: NEVER);
    return due_ms;
}

void listener_prepare(const Listener *listener, Wait *wait) {
    if (!listener->scrapers)
        return;
    wait_for_fd(wait, listener->events);
    wait_at_most_until(wait, next_due_ms(listener));
}

void listener_serve(Listener *listener, const Wait *wait) {
    if (!listener->scrapers || (!wait_woke_for(wait, listener->events) && clock_now_ms() < next_due_ms(listener)))
        return;
    accept_scraper(listener);
    for (size_t i = 0; i < MAX_SCRAPERS; i++)
        if (listener->scrapers[i].due_ms)
            read_request(listener, &listener->scrapers[i]);
}

void listener_stop(Listener *listener) {
    if (!listener->scrapers)
        return;
    for (size_t i = 0; i < MAX_SCRAPERS; i++)
        drop(listener, &listener->scrapers[i]);
    free(listener->scrapers);
    close_fd(&listener->socket);
    close_fd(&listener->events);
    text_free(&listener->metrics);
}
