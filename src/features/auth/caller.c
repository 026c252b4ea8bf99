/* Who is behind the running request, beyond its role. */
#include "postgres.h"

#include "libpq/libpq-be.h"
#include "miscadmin.h"

#include "features/auth/caller.h"

static const Transport *http_transport;
static const RoleSession *current_session;

void
caller_set(const Transport *transport, const RoleSession *session)
{
	http_transport = transport;
	current_session = session;
}

void
caller_clear(void)
{
	caller_set(NULL, NULL);
}

const RoleSession *
caller_session(void)
{
	return current_session;
}

Str
caller_tag(Str key)
{
	const Json *tags = current_session ? current_session->tags : NULL;

	for (int i = 0; tags != NULL && i < tags->count; i++)
	{
		if (str_equal_folded(tags->members[i].name, key))
			return tags->members[i].value->text;
	}
	return (Str){0};
}

static bool
is_encrypted(Port *port)
{
#ifdef ENABLE_GSS
	if (be_gssapi_get_enc(port))
		return true;
#endif
	return port->ssl_in_use;
}

Transport
caller_transport(void)
{
	if (http_transport != NULL)
		return *http_transport;
	if (MyProcPort == NULL || MyProcPort->raddr.addr.ss_family == AF_UNIX)
		return (Transport){.is_secure = true};
	return (Transport){MyProcPort->raddr, is_encrypted(MyProcPort)};
}
