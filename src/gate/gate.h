/* The gate: a process that relays HTTP to Tika. It holds requests until Tika can take them, runs a lost one again, and
 * names a document that fails by itself. It signals nothing, and logs nothing. */
#pragma once

#include "gate/protocol.h"

typedef struct {
    int listener;
    int link;
    GateCounts *counts;
    const char *output_dir;
    const char *temp_dir;
    GateOrders orders;
} GateStart;

/* Relays until the daemon's end of the link has closed and the keeper has gone. It then finishes what it has taken. */
int gate_run(const GateStart *start);
