/* The owner's side of the guard: it keeps one running, gives it its orders and logs its kills. */
#pragma once

#include "guard/link.h"
#include "kube/events.h"

typedef struct {
    const char *root;
    /* Optional. The guard's process calls it if the owner dies, and exits when it returns. */
    void (*on_orphaned)(void *context);
    void *context;
    /* Hears each report. */
    void (*on_report)(void *listener, const Report *report);
    void *listener;

    int events; /* readable whenever owner_dispatch() has work */
    int child_signals;

    pid_t guard; /* 0 while none runs */
    int link;
    uint64_t started_ms;
    int start_failure;
    Order order;
    bool order_sent;
    bool elastic; /* what the files hold */

    Condition condition;
    uint64_t last_serial;
    Kills kills;
} Owner;

/* The members up to `listener` must be set. Blocks SIGCHLD. The guard itself starts with the first order. */
int owner_start(Owner *owner, Error *error);

/* Ends the guard. An owner that was never started must be all zeros. */
void owner_stop(Owner *owner);

/* Passes the order on if it is news, to a guard that is started first if none runs. */
void owner_order(Owner *owner, const Order *order);

/* Takes the guard's reports. Returns whether to run the pipeline again. */
bool owner_dispatch(Owner *owner);

/* Raises guard-blind and guard-cannot-help. */
void owner_review(const Owner *owner, Findings *findings);

/* Whether an order still has to reach a guard, so that the pipeline should run again soon. */
bool owner_is_behind(const Owner *owner);

/* Whether a guard runs, and can see and signal Tika. */
bool owner_is_guarding(const Owner *owner);
