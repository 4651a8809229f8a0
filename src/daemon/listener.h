/* Serves /metrics, with libmicrohttpd inside an sd-event loop. */
#pragma once

#include <jansson.h>
#include <systemd/sd-event.h>

#include "sizer/settings.h"

enum { MAX_CONNECTIONS = 32 };

typedef struct {
    json_t *(*status)(void *context); /* a new object, or NULL while there is none */
    void *context;

    struct MHD_Daemon *server;
    sd_event_source *io;
    sd_event_source *timer;
    int sockets[2 * MAX_CONNECTIONS]; /* of the connections, oldest first */
    size_t socket_count;
    struct MHD_Response *metrics;
    uint64_t rendered_ms;
} Listener;

/* The members up to `context` must be set. */
int listener_start(Listener *listener, sd_event *event, const Address *address, Error *error);
void listener_stop(Listener *listener);

/* Serves the metrics of whichever sizer holds the output directory, until SIGTERM or SIGINT. It writes nothing. */
int listener_relay(const Settings *settings, Error *error);
