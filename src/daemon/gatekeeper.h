/* The daemon's side of the gate: it holds the sockets, keeps a gate running, and records the documents that fail. */
#pragma once

#include "base/loop.h"
#include "daemon/recorder.h"
#include "gate/protocol.h"
#include "tika/setup.h"

/* The guard holds these too. So the port stays open, and the gate keeps its link, while the daemon is replaced. */
typedef enum { HELD_LISTENER, HELD_TIKAS_PORT, HELD_LINK, HELD_GATES_LINK, HELD_COUNT } HeldSocket;

typedef struct {
    GateCounts *counts; /* NULL where there is no gate */
    int sockets[HELD_COUNT];
    Address address;
    Address moved; /* where exec has put Tika, if it has */
    char temp_dir[PATH_MAX];

    GateOrders orders; /* the caller keeps them up to date */
    GateOrders sent;
    int pidfd;
    pid_t unreaped;
    uint64_t check_ms;
    uint64_t checked_serial;
    unsigned silent_checks;
    json_t *failed_documents; /* the latest first; NULL for none */
} Gatekeeper;

#define NO_GATE ((Gatekeeper){.sockets = {-1, -1, -1, -1}, .pidfd = -1})

/* Takes the port, if the set-up asks for a gate. Under exec, it fills *moved with the `words` that start Tika behind
 * it. Where there can be no gate, it says why in setup->ungated. */
int gatekeeper_open(Gatekeeper *keeper, Setup *setup, const Strings *words, Strings *moved, Error *error);

/* Brings the orders up to date with the plan, and with the shape that is `running` if that has clients. */
void gatekeeper_configure(Gatekeeper *keeper, Setup *setup, const Plan *plan, Shape running, bool sees_tika);

/* For a daemon that takes the place of the one which this process was forked from. */
Gatekeeper gatekeeper_inherit(const Gatekeeper *lost);

/* Closes the port for every process that holds it. */
void gatekeeper_give_up(Gatekeeper *keeper);
void gatekeeper_free(Gatekeeper *keeper);

/* New connections are refused from now on. The gate goes on serving those that it has. */
void gatekeeper_close_port(const Gatekeeper *keeper);

/* Before each wait: starts a gate if none runs, or the one that does hangs, and passes on orders that are news. */
void gatekeeper_prepare(Gatekeeper *keeper, const char *output_dir, Wait *wait);

/* After SIGCHLD: ends a gate that has been stopped. */
void gatekeeper_check(Gatekeeper *keeper);

/* After each wait. Adds the lines that the JVMs have written, and returns whether a finding may change. */
bool gatekeeper_dispatch(Gatekeeper *keeper, const Wait *wait, Recorder *recorder, Strings *jvm_lines);

/* Adds `gated`, `requests` and `failed_documents`. */
void gatekeeper_add_status(const Gatekeeper *keeper, json_t *status);

/* Forgets the failed documents, and when requests last waited or were refused. */
void gatekeeper_reset(Gatekeeper *keeper);
