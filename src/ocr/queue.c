#include "ocr/queue.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/loop.h"

enum {
    MAX_TICKETS = 512, /* Tika 3 has 200 threads, and we may have only 1024 descriptors */
    ACCEPTS_AT_ONCE = 64,
    MAX_GENERATIONS = 16,
    ROLL_CALL_MS = 5 * RECONNECT_MS, /* for the stand-ins of an earlier daemon to come back to their places */
};

void queue_listen(Queue *queue, const Directory *directory) {
    if (queue->listener >= 0 && directory_has(directory, QUEUE_NAME, S_IFSOCK))
        return;
    close_fd(&queue->listener);
    queue->events = queue->events < 0 ? epoll_create1(EPOLL_CLOEXEC) : queue->events;
    queue->listener = queue->events < 0 ? -errno : directory_listen(directory, QUEUE_NAME, SOCK_SEQPACKET);
    queue->opens_ms = queue->opens_ms ?: clock_now_ms() + ROLL_CALL_MS;
    epoll_add(queue->events, queue->listener);
}

void queue_close(Queue *queue) {
    for (size_t i = 0; i < queue->count; i++)
        close_fd(&queue->tickets[i].fd);
    free(queue->tickets);
    close_fd(&queue->listener);
    close_fd(&queue->events);
    *queue = QUEUE_CLOSED;
}

static void reply(const Queue *queue, Ticket *ticket, TurnReplyKind kind, uint64_t now_ms) {
    TurnReply message = {.kind = kind, .timeout_ms = queue->timeout_ms};
    send(ticket->fd, &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL);
    ticket->told_ms = now_ms;
}

static bool find_caller(const char *root, const Sample *sample, pid_t pid, Process *caller) {
    for (int i = 0; i < MAX_GENERATIONS && process_read(root, pid, caller) == 0; i++) {
        if (process_same(caller, &sample->parent.process) || sample_find_fork(sample, caller))
            return true;
        pid = caller->parent_pid;
    }
    *caller = (Process){0};
    return false;
}

static bool is_tikas_user(const char *root, const Sample *sample, uid_t user) {
    AUTO_FREE char *directory = process_dir(root, sample->parent.process.pid);
    struct stat tika;
    return sample->parent.process.pid && stat(directory, &tika) == 0 && tika.st_uid == user;
}

static void end_wait(Queue *queue, const Ticket *ticket, uint64_t now_ms) {
    queue->counts.waited_ms += ticket_waits(ticket) ? now_ms - ticket->asked_ms : 0;
}

static void start_turn(Ticket *ticket, uint64_t now_ms) {
    ticket->given_ms = now_ms;
    cpu_use_update(&ticket->cpu, 0, now_ms);
}

/* A stand-in that hangs up without a word has been killed. */
static void read_ticket(Queue *queue, Ticket *ticket, uint64_t now_ms) {
    TurnRequest request = {0};
    ssize_t length = 0;
    while ((length = turn_receive(ticket->fd, &request, sizeof request)) == sizeof request &&
           request.kind != TURN_DONE) {
        if (!ticket->caller.pid && !request.is_late) {
            reply(queue, ticket, TURN_NOT_OURS, now_ms);
            break;
        }
        ticket->request = request;
        ticket->asked_ms = now_ms;
        if (request.kind == TURN_HELD)
            start_turn(ticket, now_ms);
    }
    if (length < 0 && errno == EAGAIN)
        return;
    if (length == sizeof request && request.peak_bytes && ticket_runs(ticket))
        experience_add(&queue->experience, &request);
    end_wait(queue, ticket, now_ms);
    ticket->gone_ms = length <= 0 && ticket->request.since_ms && !ticket->request.is_late ? now_ms : 0;
    epoll_ctl(queue->events, EPOLL_CTL_DEL, ticket->fd, NULL);
    close_fd(&ticket->fd);
}

/* Anyone can connect. A turn is for what a JVM of our Tika has started, and for a late delivery, which is no longer
 * below its JVM and is known by its user alone. */
static void accept_tickets(Queue *queue, const char *root, const Sample *sample, uint64_t now_ms) {
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        Ticket ticket = {.fd = accept4(queue->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)};
        if (ticket.fd < 0)
            return;
        struct ucred peer = {0};
        getsockopt(ticket.fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        ticket.stand_in = peer.pid;
        bool may_be_ours = find_caller(root, sample, peer.pid, &ticket.caller) || is_tikas_user(root, sample, peer.uid);
        if (queue->count == MAX_TICKETS || !may_be_ours) {
            reply(queue, &ticket, TURN_NOT_OURS, 0);
            close(ticket.fd);
            continue;
        }
        epoll_add(queue->events, ticket.fd);
        read_ticket(queue, &ticket, now_ms);
        queue->tickets = array_grow(queue->tickets, queue->count, sizeof ticket);
        queue->tickets[queue->count++] = ticket;
    }
}

static void follow_tesseract(Ticket *ticket, const Sample *sample, uint64_t now_ms) {
    for (const Tesseract *seen = sample->tesseracts; seen < sample->tesseracts + sample->tesseract_count; seen++) {
        if (seen->stand_in != ticket->stand_in)
            continue;
        cpu_use_update(&ticket->cpu, seen->cpu_ticks, now_ms);
        ticket->bytes = seen->bytes;
    }
}

/* Returns whether the ticket is still needed. A JVM that outlives the stand-in which it has killed has given the page
 * up, and goes on without its text. */
static bool record_ocr_timeout(Queue *queue, const char *root, const Ticket *ticket, uint64_t now_ms) {
    if (ticket->fd >= 0 || !ticket->gone_ms || process_gone(root, &ticket->caller))
        return ticket->fd >= 0;
    if (now_ms < ticket->gone_ms + SETTLE_MS)
        return true;
    queue->counts.timeouts++;
    queue->counts.timed_out_ms = now_ms;
    queue->counts.timed_out_age_ms = excess_u64(ticket->gone_ms, ticket->request.since_ms);
    return false;
}

void queue_take_news(Queue *queue, const char *root, const Sample *sample) {
    uint64_t now_ms = clock_now_ms();
    size_t kept = 0;
    for (Ticket *ticket = queue->tickets; ticket < queue->tickets + queue->count; ticket++) {
        if (ticket->fd >= 0)
            read_ticket(queue, ticket, now_ms);
        follow_tesseract(ticket, sample, now_ms);
        if (record_ocr_timeout(queue, root, ticket, now_ms))
            queue->tickets[kept++] = *ticket;
    }
    queue->count = kept;
    /* Last, so that a turn which a stand-in has passed to its child is never seen to be free. */
    accept_tickets(queue, root, sample, now_ms);
}

static void count_tickets(Queue *queue) {
    queue->counts.running = queue->counts.waiting = 0;
    for (const Ticket *ticket = queue->tickets; ticket < queue->tickets + queue->count; ticket++) {
        queue->counts.running += ticket_runs(ticket);
        queue->counts.waiting += ticket_waits(ticket);
    }
}

static void send_heartbeats(Queue *queue, uint64_t now_ms) {
    for (Ticket *ticket = queue->tickets; ticket < queue->tickets + queue->count; ticket++)
        if (ticket_waits(ticket) && now_ms - ticket->told_ms >= HEARTBEAT_MS)
            reply(queue, ticket, TURN_WAIT, now_ms);
}

Admission queue_give_turns(Queue *queue, Capacity capacity, bool may_exceed_budget) {
    uint64_t now_ms = capacity.now_ms;
    size_t next = 0;
    Admission admission = ADMIT_NOBODY;
    while (now_ms >= queue->opens_ms && (admission = turns_judge(queue->tickets, queue->count, &queue->experience,
                                                                 capacity, &next)) != ADMIT_NOBODY) {
        Ticket *ticket = &queue->tickets[next];
        if (admission != ADMIT_NEXT &&
            !(admission == ADMIT_OVER_BUDGET && may_exceed_budget && turns_has_paused(ticket, capacity)))
            break;
        end_wait(queue, ticket, now_ms);
        start_turn(ticket, now_ms);
        queue->counts.reruns += ticket->request.runs > 0;
        reply(queue, ticket, TURN_GO, now_ms);
    }
    count_tickets(queue);
    send_heartbeats(queue, now_ms);
    return admission;
}
