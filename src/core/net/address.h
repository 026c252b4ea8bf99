/* Network addresses, with no name lookup. */
#ifndef DYNAMO_NET_ADDRESS_H
#define DYNAMO_NET_ADDRESS_H

#include "libpq/pqcomm.h"

#include "core/util/str.h"

/* Takes an IPv4 or IPv6 address, "localhost" or "*". */
extern bool address_parse(const char *text, int port, SockAddr *address);

extern bool address_is_loopback(const char *text);

/* The same for a host as a URL has it, with any brackets and port. */
extern bool address_host_is_loopback(Str host);

#endif
