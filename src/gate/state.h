/* The gate's state, and the steps that its files take on it.
 *
 *   UPLOADING -> WAITING -> RUNNING -> ANSWERING -> UPLOADING, CLOSING or DONE
 *                   ^          |           ^
 *                   +------ JUDGING -------+
 */
#pragma once

#include <sys/queue.h>

#include "gate/message.h"
#include "gate/protocol.h"
#include "gate/sockets.h"
#include "gate/spool.h"
#include "tika/forks.h"

typedef enum {
    PHASE_UPLOADING, /* or idle between two requests */
    PHASE_WAITING,   /* in the line */
    PHASE_RUNNING,
    PHASE_JUDGING, /* it may be lost, and waits for the daemon to say why */
    PHASE_ANSWERING,
    PHASE_CLOSING, /* what the client still sends is read, as a close would reset the answer away */
    PHASE_DONE,
} Phase;

typedef enum {
    KIND_PARSE, /* takes a turn, and can be sent twice */
    KIND_ONCE,  /* takes a turn, and is never sent twice */
    KIND_QUERY, /* parses nothing, and can be sent twice */
    KIND_OTHER,
} Kind;

/* One time that a request is sent to Tika. */
typedef struct {
    Socket *tika;
    uint64_t began_ms;
    uint64_t answered_ms; /* when the answer began to come */
    uint64_t ended_ms;
    uint64_t delayed_ms; /* for how long scanned pages waited meanwhile */
    uint64_t full_heaps; /* that JVMs have told of meanwhile, less those that another request accounts for */
    bool has_connected;
    bool upload_failed; /* Tika has stopped reading, and may have answered */
    bool had_company;
    bool is_passed_on; /* the client has some of the answer */
    bool is_untrusted; /* its JVM may have been shutting down, which kills its tesseracts first */
} Run;

/* What lasts from a request's first byte to its answer's last. */
typedef struct {
    Kind kind;
    uint64_t number;     /* in the order of arrival; 0 for a request of the gate's own */
    uint64_t queued_ms;  /* when it last joined the line */
    uint64_t refused_ms; /* when Tika first turned it away */
    uint64_t losses;
    bool runs_alone;
    bool lacked_memory; /* when it was last lost */
    bool sent_first_byte;
    Run run;
} Job;

/* A client's connection, and its present request. */
typedef struct GateRequest {
    Phase phase;
    Socket *client; /* NULL once it has gone, and for a request of the gate's own */
    SocketAddress peer;
    uint64_t active_ms;  /* when the client last sent or took a byte */
    uint64_t stalled_ms; /* for how long it has kept others from their turn, less a credit for the bytes it has moved */
    Text unread;         /* the start of its next request */
    Message question;
    Message answer;
    Spool upload;
    Spool result;
    Job job;
    TAILQ_ENTRY(GateRequest) of_all;
    TAILQ_ENTRY(GateRequest) of_phase; /* the line, or those that have a turn */
} GateRequest;

typedef TAILQ_HEAD(, GateRequest) GateRequests;

typedef struct {
    uint64_t bytes;
    uint8_t sha256[SHA256_DIGEST_SIZE];
} Culprit;

enum { MAX_SPARE_CONNECTIONS = 128, REMEMBERED_CULPRITS = 256, BUFFER_BYTES = 65536 };

typedef struct {
    int link;
    int listener; /* negative once the gate is closing */
    int jvm_events;
    const char *output_dir;
    GateOrders orders;
    GateCounts *counts;
    uint64_t now_ms;
    Store store;

    GateRequests all;
    GateRequests line;
    GateRequests turns;
    uint64_t connections;
    uint64_t max_connections;
    uint64_t arrivals;
    uint64_t arrivals_before_hold;

    /* What is known of Tika. */
    uint64_t down_since_ms; /* 0 while it takes connections */
    uint64_t up_since_ms;   /* 0 once it has shown that it is ready */
    uint64_t retry_ms;      /* nothing is sent to it before */
    uint64_t pages_waited_ms;
    uint64_t warm_until_ms; /* after which it may have no fork */
    pid_t failed_jvm;       /* one that serves every request, and has run out of heap */
    uint64_t failed_jvm_busy_ms;
    int status_file; /* of Tika 3's server */
    Socket *spare[MAX_SPARE_CONNECTIONS];
    size_t spare_count;
    uint64_t spare_used_ms;

    Culprit culprits[REMEMBERED_CULPRITS];
    uint64_t culprit_count;

    Text scratch;
    char buffer[BUFFER_BYTES];
    Sockets sockets;
} Gate;

static inline bool request_takes_turn(const GateRequest *request) {
    return request->job.kind == KIND_PARSE || request->job.kind == KIND_ONCE;
}

static inline bool request_is_tunnel(const GateRequest *request) {
    return request->question.state == MESSAGE_HTTP2;
}

static inline bool gate_has_server(const Gate *gate) {
    return fork_facts(gate->orders.serving.mode)->is_server;
}

static inline bool gate_has_shared_jvm(const Gate *gate) {
    return gate->orders.serving.mode != MODE_PER_CLIENT;
}

/* Whether a client may keep its connection after this answer. */
static inline bool gate_keeps_alive(const Gate *gate, const GateRequest *request) {
    return request->question.state == MESSAGE_WHOLE && gate->listener >= 0 &&
           gate->now_ms >= gate->orders.drains_until_ms;
}

/* client.c: the client's side. */

void client_accept(Gate *gate, int fd, const SocketAddress *peer);

/* Moves some bytes. Returns whether it may be able to move more. */
bool client_step(Gate *gate, GateRequest *request);
void client_check_time(Gate *gate, GateRequest *request, uint64_t elapsed_ms);

/* Each ends the request: with Tika's answer, or with one of ours. */
void client_give_answer(Gate *gate, GateRequest *request);
PRINTF_LIKE(4) void client_refuse(Gate *gate, GateRequest *request, unsigned status, const char *format, ...);

/* Ends the connection. Unless it is idle, that is by a reset, which no client takes for the end of an answer. */
void client_drop(Gate *gate, GateRequest *request);
bool client_is_idle(const GateRequest *request);
GateRequest *request_new(Gate *gate);
void request_free(Gate *gate, GateRequest *request);

/* line.c: who waits, and whose turn it is. */

void line_join(Gate *gate, GateRequest *request);

/* Takes it out of the line, or its turn away. */
void request_set_phase(Gate *gate, GateRequest *request, Phase phase);

/* The next that may be sent to Tika now, or NULL. */
GateRequest *line_next(Gate *gate);

void line_check_time(Gate *gate, GateRequest *request);

/* run.c: Tika's side. */

void run_begin(Gate *gate, GateRequest *request);
bool run_step(Gate *gate, GateRequest *request);
void run_close_spare(Gate *gate, const Socket *socket);

/* loss.c: what follows when a run has ended. */

void loss_take_jvm_events(Gate *gate);
void loss_conclude(Gate *gate, GateRequest *request);

/* For one that is being judged: acts once the reason is known, or will not be. */
void loss_judge(Gate *gate, GateRequest *request);

/* Whether a request that is sent now would go to a JVM that is about to end. */
bool loss_is_in_progress(Gate *gate);

/* warming.c: a word for Tika to parse, so that it starts a fork or keeps the one that it has. Nobody gets the answer.
 */

/* When one is due, unless another request comes first. */
uint64_t warming_due_ms(const Gate *gate);
GateRequest *warming_request(Gate *gate);

/* After any run that took a turn. `status` is 0 unless Tika has taken the request, and answered it. */
void warming_take_answer(Gate *gate, const GateRequest *request, unsigned status);

/* culprits.c */

/* Few uploads ever need a hash. This takes it of what is stored, and the rest is then hashed as it comes. */
void culprit_hash_upload(Gate *gate, GateRequest *request);

void culprit_report(Gate *gate, GateRequest *request, Reason reason);
void culprit_remember(Gate *gate, GateRequest *request);
bool culprit_is_known(Gate *gate, GateRequest *request);

/* Sets one of the times in the counts, and tells the daemon if that may change a finding. */
void gate_note(const Gate *gate, _Atomic uint64_t *time_ms);
void gate_tell(const Gate *gate, const GateEvent *event);
