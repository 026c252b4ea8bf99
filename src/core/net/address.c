/* Network addresses, with no name lookup. */
#include "postgres.h"

#include <arpa/inet.h>

#include "core/net/address.h"

bool
address_parse(const char *text, int port, SockAddr *address)
{
	struct sockaddr_in *v4 = (struct sockaddr_in *) &address->addr;
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *) &address->addr;

	if (pg_strcasecmp(text, "localhost") == 0)
		text = "127.0.0.1";
	else if (strcmp(text, "*") == 0)
		text = "0.0.0.0";

	*v4 = (struct sockaddr_in){AF_INET, htons(port)};
	address->salen = sizeof(*v4);
	if (inet_pton(AF_INET, text, &v4->sin_addr) == 1)
		return true;

	*v6 = (struct sockaddr_in6){AF_INET6, htons(port)};
	address->salen = sizeof(*v6);
	return inet_pton(AF_INET6, text, &v6->sin6_addr) == 1;
}

bool
address_is_loopback(const char *text)
{
	SockAddr address;
	const struct sockaddr_in *v4 = (struct sockaddr_in *) &address.addr;
	const struct sockaddr_in6 *v6 = (struct sockaddr_in6 *) &address.addr;

	if (!address_parse(text, 0, &address))
		return false;
	if (address.addr.ss_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);
	return ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool
address_host_is_loopback(Str host)
{
	char *name = str_to_cstring(host);
	char *end = name + host.len;
	char *colon = strrchr(name, ':');

	if (colon != NULL && colon[1 + strspn(colon + 1, "0123456789")] == '\0')
		end = colon;
	if (name[0] == '[' && end[-1] == ']')
	{
		name++;
		end--;
	}
	*end = '\0';
	return address_is_loopback(name);
}
