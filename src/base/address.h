/* A TCP address as people write it, and the sockets for one. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

#define LOOPBACK_HOST "127.0.0.1"

typedef struct {
    char host[256]; /* "" for every address, of IPv4 and IPv6 */
    uint64_t port;  /* 0 for no address */
} Address;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

/* 127.0.0.1:9998, [::1]:9998 or :9998, as a new string. */
char *address_text(const Address *address);

/* -ENXIO for a name that cannot be looked up. */
int address_resolve(const Address *address, SocketAddress *resolved);

/* Looks up a host that is no number. Each program has its own, as the static one has no resolver. */
int address_look_up(const char *host, SocketAddress *resolved);

/* A listening socket that never waits. */
int address_listen(const Address *address, Error *error);

/* Takes a free port on loopback, and returns a socket that keeps the kernel from giving it out again. A server can
 * still listen there. */
int address_reserve(Address *address);

bool address_is_loopback(const Address *address);
bool address_is_wildcard(const Address *address);

/* Whether a client of one could reach a server on the other. */
bool address_overlaps(const Address *a, const Address *b);

/* The peer of a connection. */
Address address_of_socket(const SocketAddress *peer);
