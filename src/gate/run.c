/* Tika's side of a request: the connection, the upload and the answer. */
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "gate/state.h"

/* An answer that has been coming for this long is passed on, well before any known client gives up on a silent one. */
enum { LONGEST_HOLD_MS = 20000 };

void run_close_spare(Gate *gate, const Socket *socket) {
    for (size_t i = gate->spare_count; i-- > 0;) {
        if (socket && gate->spare[i] != socket)
            continue;
        socket_close(&gate->spare[i]);
        gate->spare[i] = gate->spare[--gate->spare_count];
    }
}

static Socket *connect_to_tika(Gate *gate, GateRequest *request) {
    const SocketAddress *tika = &gate->orders.tika;
    /* A spare one may turn out to be closed, which only a request that can be sent twice gets over. */
    bool may_be_sent_twice = request->job.kind == KIND_PARSE || request->job.kind == KIND_QUERY;
    if (gate->spare_count && may_be_sent_twice && request->question.state == MESSAGE_WHOLE) {
        Socket *spare = gate->spare[--gate->spare_count];
        spare->owner = request;
        return spare;
    }
    int fd = tika->v4.sin_port ? socket(tika->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
    if (fd >= 0 && connect(fd, &tika->any, sizeof *tika) < 0 && errno != EINPROGRESS)
        close_fd(&fd);
    if (fd < 0)
        return NULL;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return sockets_add(&gate->sockets, fd, request);
}

void run_begin(Gate *gate, GateRequest *request) {
    Run *run = &request->job.run;
    *run = (Run){.began_ms = gate->now_ms, .is_passed_on = request_is_tunnel(request)};
    GateRequest *other = NULL;
    TAILQ_FOREACH(other, &gate->turns, of_phase)
    if (request_takes_turn(request) && other->job.number) {
        run->had_company = true; /* also of one that is being judged, whose JVM may be about to end */
        other->job.run.had_company |= other->phase == PHASE_RUNNING;
    }
    request_set_phase(gate, request, PHASE_RUNNING);
    request->upload.sent_bytes = 0;
    message_begin_answer(&request->answer, request->question.asker);
    request->answer.state = request_is_tunnel(request) ? MESSAGE_HTTP2 : MESSAGE_HEAD;
    run->tika = connect_to_tika(gate, request);
    if (!run->tika)
        loss_conclude(gate, request);
}

static bool send_upload(Gate *gate, GateRequest *request) {
    Run *run = &request->job.run;
    Spool *upload = &request->upload;
    if (!spool_unsent_bytes(upload) || !run->tika->writable || run->upload_failed)
        return false;
    int64_t sent = spool_send(upload, run->tika->fd);
    if (sent < 0) {
        run->tika->writable = false;
        run->upload_failed = sent != -EAGAIN;
        run->tika->readable |= run->upload_failed;
        return run->upload_failed;
    }
    run->has_connected = true;
    gate->up_since_ms = gate->down_since_ms ? gate->now_ms : gate->up_since_ms;
    gate->down_since_ms = 0;
    if (upload->is_full && !spool_unsent_bytes(upload) && request->question.state != MESSAGE_WHOLE)
        spool_drop(&gate->store, upload);
    return true;
}

static void keep_connection(Gate *gate, GateRequest *request) {
    Run *run = &request->job.run;
    if (!request->answer.keeps_alive || request->question.state != MESSAGE_WHOLE || run->tika->readable ||
        spool_unsent_bytes(&request->upload) || gate->spare_count == MAX_SPARE_CONNECTIONS)
        return;
    run->tika->owner = NULL;
    gate->spare[gate->spare_count++] = run->tika;
    gate->spare_used_ms = gate->now_ms;
    run->tika = NULL;
}

static bool read_answer(Gate *gate, GateRequest *request) {
    Run *run = &request->job.run;
    Message *answer = &request->answer;
    bool is_held_back = request->result.is_full || (request_is_tunnel(request) && spool_unsent_bytes(&request->result));
    ssize_t length = is_held_back ? -EAGAIN : socket_receive(run->tika, gate->buffer, BUFFER_BYTES);
    if (length == -EAGAIN)
        return false;
    if (answer->state == MESSAGE_HEAD) {
        answer->asker.keeps_alive &= gate_keeps_alive(gate, request);
        run->answered_ms = gate->now_ms;
    }
    gate->scratch.length = 0;
    size_t taken = length > 0 ? message_read(answer, gate->buffer, (size_t)length, &gate->scratch) : 0;
    if (length == 0)
        message_read_end(answer, &gate->scratch);
    if (request->client)
        spool_add(&gate->store, &request->result, &gate->scratch);
    if (answer->state == MESSAGE_WHOLE && length > 0 && taken == (size_t)length)
        keep_connection(gate, request);
    if (length <= 0 || (answer->state > MESSAGE_BODY && answer->state != MESSAGE_HTTP2))
        loss_conclude(gate, request);
    return true;
}

bool run_step(Gate *gate, GateRequest *request) {
    Run *run = &request->job.run;
    if (request->phase != PHASE_RUNNING)
        return false;
    if (!request->client)
        spool_free(&gate->store, &request->result);
    bool is_overdue = request->answer.state == MESSAGE_BODY && gate->now_ms >= run->answered_ms + LONGEST_HOLD_MS;
    if (!run->is_passed_on && (request->result.is_full || (is_overdue && !run->full_heaps))) {
        run->is_passed_on = true;
        return true;
    }
    bool has_sent = send_upload(gate, request);
    return read_answer(gate, request) || has_sent;
}
