#include "base/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

char *address_text(const Address *address) {
    bool has_colons = strchr(address->host, ':');
    return str_format(has_colons ? "[%s]:%ju" : "%s:%ju", address->host, (uintmax_t)address->port);
}

int address_resolve(const Address *address, SocketAddress *resolved) {
    const char *host = str_equal(address->host, "localhost") ? LOOPBACK_HOST : *address->host ? address->host : "::";
    *resolved = (SocketAddress){.v6 = {0}};
    if (inet_pton(AF_INET, host, &resolved->v4.sin_addr) == 1)
        resolved->any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, host, &resolved->v6.sin6_addr) == 1)
        resolved->any.sa_family = AF_INET6;
    else if (address_look_up(host, resolved) < 0)
        return -ENXIO;
    resolved->v4.sin_port = htons((uint16_t)address->port); /* both families have it in this place */
    return 0;
}

static int bind_to(const Address *address) {
    SocketAddress resolved;
    int r = address_resolve(address, &resolved);
    if (r < 0)
        return r;
    int fd = socket(resolved.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (resolved.any.sa_family == AF_INET6) /* so that :: takes IPv4 too */
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, &resolved.any, sizeof resolved) == 0)
        return fd;
    r = -errno;
    close(fd);
    return r;
}

int address_listen(const Address *address, Error *error) {
    int fd = bind_to(address);
    if (fd == -EAFNOSUPPORT && !*address->host) /* a kernel without IPv6 */
        fd = bind_to(&(Address){.host = "0.0.0.0", .port = address->port});
    int r = fd < 0 ? fd : listen(fd, SOMAXCONN) < 0 ? -errno : 0;
    if (r == 0)
        return fd;
    close_fd(&fd);
    AUTO_FREE char *text = address_text(address);
    if (r != -ENXIO)
        return error_system(error, r, "cannot listen on %s", text);
    error_input(error, "cannot listen on %s: that name cannot be looked up, so give a number", text);
    return r;
}

int address_reserve(Address *address) {
    SocketAddress bound = {.v6 = {0}};
    int fd = bind_to(&(Address){.host = LOOPBACK_HOST});
    if (fd >= 0 && getsockname(fd, &bound.any, &(socklen_t){sizeof bound}) == 0)
        *address = address_of_socket(&bound);
    return fd;
}

bool address_is_loopback(const Address *address) {
    return str_lists("localhost " LOOPBACK_HOST, " ", address->host);
}

bool address_is_wildcard(const Address *address) {
    return !*address->host || str_lists("0.0.0.0 ::", " ", address->host);
}

bool address_overlaps(const Address *a, const Address *b) {
    SocketAddress first;
    SocketAddress second;
    if (a->port != b->port)
        return false;
    return address_is_wildcard(a) || address_is_wildcard(b) ||
           (address_resolve(a, &first) == 0 && address_resolve(b, &second) == 0 &&
            str_equal(address_of_socket(&first).host, address_of_socket(&second).host));
}

Address address_of_socket(const SocketAddress *peer) {
    enum { MAPPED_IPV4_OFFSET = 12 };
    Address address = {.port = ntohs(peer->v4.sin_port)};
    if (peer->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &peer->v4.sin_addr, address.host, sizeof address.host);
    else if (IN6_IS_ADDR_V4MAPPED(&peer->v6.sin6_addr))
        inet_ntop(AF_INET, peer->v6.sin6_addr.s6_addr + MAPPED_IPV4_OFFSET, address.host, sizeof address.host);
    else
        inet_ntop(AF_INET6, &peer->v6.sin6_addr, address.host, sizeof address.host);
    return address;
}
