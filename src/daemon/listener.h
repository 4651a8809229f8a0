/* Serves /metrics inside the caller's loop, with the gate's reader of HTTP. It never waits. */
#pragma once

#include <jansson.h>

#include "base/address.h"
#include "base/loop.h"
#include "gate/message.h"

enum { MAX_SCRAPERS = 32 };

typedef struct {
    int fd;
    uint64_t due_ms; /* when it is dropped; 0 while the place is free */
    bool is_answered;
    Message request;
} Scraper;

typedef struct {
    json_t *(*status)(void *context); /* a new object, or NULL while there is none */
    void *context;

    Scraper *scrapers; /* NULL until it listens */
    int socket;
    int events;
    Text metrics;
    uint64_t rendered_ms;
} Listener;

/* The members up to `context` must be set. */
int listener_start(Listener *listener, const Address *address, Error *error);

/* Before and after each wait. They do nothing for one that has not been started. */
void listener_prepare(const Listener *listener, Wait *wait);
void listener_serve(Listener *listener, const Wait *wait);

void listener_stop(Listener *listener);
