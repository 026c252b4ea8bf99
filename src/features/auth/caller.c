/* Who is behind the running request, beyond its role. */
#include "postgres.h"

#include "libpq/libpq-be.h"
#include "miscadmin.h"

#include "features/auth/caller.h"
#include "features/auth/sts/session_tags.h"

static const Transport *http_transport;
static Str current_key_id;
static const RoleSession *current_session;

void
caller_set(const Transport *transport, Str key_id, const RoleSession *session)
{
	http_transport = transport;
	current_key_id = key_id;
	current_session = session;
}

void
caller_clear(void)
{
	caller_set(NULL, (Str){0}, NULL);
}

Str
caller_key_id(void)
{
	return current_key_id;
}

const RoleSession *
caller_session(void)
{
	return current_session;
}

Str
caller_tag(Str key)
{
	const Json *value = current_session ?
							session_tag_find(current_session->tags, key) :
							NULL;

	return value ? value->text : (Str){0};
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
