/* The TCP connections to a port in our network namespace, from the kernel's socket diagnostics. */
#pragma once

#include <stdint.h>

/* How many are in use: their peer has spoken last, bytes are queued, or some have passed within `quiet_ms`. That leaves
 * out those which a client only keeps open. Returns the count, or a negative errno. */
int connections_in_use(uint16_t port, uint32_t quiet_ms);
