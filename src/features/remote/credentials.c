/*
 * Keeps the credentials of assumed roles, and renews them.
 *
 * Each process has its own, for each user mapping.  They are renewed by the
 * first request after half their lifetime, which leaves the other half for STS
 * to recover from a failure.  Times are on the monotonic clock, so neither a
 * skewed nor a stepped wall clock delays a renewal.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/util/monotonic.h"
#include "features/remote/credentials.h"
#include "features/remote/sts.h"

#define MAX_CACHED_ROLES 64

/* A failing STS must not stall requests whose credentials are still good. */
#define EARLY_TIMEOUT_MS 5000
#define LONGEST_EARLY_PAUSE_MS 60000
#define SHORTEST_EARLY_MS 100

typedef struct AssumedRole
{
	MemoryContext memory; /* NULL if the entry is free */
	Oid mapping;
	Str fingerprint;
	RemoteCredentials credentials;
	int64 renew_at;
	int64 expires_at;
} AssumedRole;

static AssumedRole cache[MAX_CACHED_ROLES];

static void
forget(AssumedRole *entry)
{
	if (entry->memory != NULL)
		MemoryContextDelete(entry->memory);
	*entry = (AssumedRole){0};
}

/* Returns NULL unless the role has credentials that are still good. */
static AssumedRole *
find(const RemoteRole *role)
{
	for (AssumedRole *entry = cache; entry < cache + MAX_CACHED_ROLES; entry++)
	{
		if (entry->mapping != role->mapping)
			continue;
		if (str_equal(entry->fingerprint, role->fingerprint) &&
			monotonic_now() < entry->expires_at)
			return entry;
		forget(entry);
	}
	return NULL;
}

/* Frees the mapping's own entry, or else the one that expires first. */
static AssumedRole *
make_room(const RemoteRole *role)
{
	AssumedRole *chosen = cache;

	for (AssumedRole *entry = cache; entry < cache + MAX_CACHED_ROLES; entry++)
	{
		if (chosen->mapping != role->mapping &&
			(entry->mapping == role->mapping ||
			 entry->expires_at < chosen->expires_at))
			chosen = entry;
	}
	forget(chosen);
	return chosen;
}

static RemoteCredentials
copy_credentials(const RemoteCredentials *credentials)
{
	return (RemoteCredentials){pstrdup(credentials->access_key_id),
							   pstrdup(credentials->secret_access_key),
							   pstrdup(credentials->session_token)};
}

/* Makes one attempt at STS, and caches the credentials if it succeeds. */
static bool
renew(AssumeRoleCall *call, int timeout_ms)
{
	const RemoteRole *role = call->request.remote->role;
	int64 asked_at = monotonic_now();
	AssumedRole *entry;
	MemoryContext outer;

	if (!assume_role_attempt(call, timeout_ms))
		return false;

	entry = make_room(role);
	entry->memory = AllocSetContextCreate(TopMemoryContext,
										  "dynamo assumed role",
										  ALLOCSET_SMALL_SIZES);
	outer = MemoryContextSwitchTo(entry->memory);
	entry->fingerprint = str_copy(role->fingerprint);
	entry->credentials = copy_credentials(&call->credentials);
	MemoryContextSwitchTo(outer);
	entry->renew_at = asked_at + call->lifetime_ms / 2;
	entry->expires_at = asked_at + call->lifetime_ms;

	/* This comes last, so that find() never sees a half-made entry. */
	entry->mapping = role->mapping;
	return true;
}

/* Tries once to replace credentials that are still good. */
static void
renew_early(const Remote *remote, AssumedRole *entry, int timeout_ms)
{
	AssumeRoleCall call = assume_role_begin(remote);
	int64 left = monotonic_until(entry->expires_at);
	int64 patience = Max(left / 4, SHORTEST_EARLY_MS);

	if (renew(&call, (int) Min(patience, Min(timeout_ms, EARLY_TIMEOUT_MS))))
		return;
	entry->renew_at = monotonic_now() + Min(patience, LONGEST_EARLY_PAUSE_MS);
	ereport(LOG,
			errmsg("could not %s again on server \"%s\": %s",
				   call.request.action, remote->server,
				   remote_request_cause(&call.request, &call.reply, call.code,
										call.message)),
			errdetail("Its credentials expire in %d s.", (int) (left / 1000)));
}

/* Returns NULL if the role has no credentials that are still good. */
static const AssumedRole *
find_fresh(const Remote *remote, int timeout_ms)
{
	AssumedRole *entry = find(remote->role);

	if (entry == NULL || monotonic_now() < entry->renew_at)
		return entry;
	renew_early(remote, entry, timeout_ms);
	return find(remote->role);
}

RemoteCredentials
credentials_get(const Remote *remote)
{
	const AssumedRole *entry;
	AssumeRoleCall call;

	if (remote->role == NULL)
		return remote->mapping_key;
	if ((entry = find_fresh(remote, remote->timeout_ms)) != NULL)
		return copy_credentials(&entry->credentials);

	call = assume_role_begin(remote);
	while (!renew(&call, remote->timeout_ms))
	{
		if (!remote_reply_is_transient(&call.reply) ||
			!remote_request_back_off(&call.request))
			remote_request_fail(&call.request, &call.reply, call.code,
								call.message);
	}
	return call.credentials;
}

RemoteCredentials
credentials_get_in_cleanup(const Remote *remote, int timeout_ms)
{
	const AssumedRole *entry;
	AssumeRoleCall call;

	if (remote->role == NULL)
		return remote->mapping_key;
	if ((entry = find_fresh(remote, timeout_ms)) != NULL)
		return copy_credentials(&entry->credentials);

	call = assume_role_begin(remote);
	return renew(&call, timeout_ms) ? call.credentials :
									  (RemoteCredentials){0};
}

void
credentials_drop(const Remote *remote, const RemoteCredentials *rejected)
{
	AssumedRole *entry = find(remote->role);

	if (entry != NULL &&
		strcmp(entry->credentials.session_token, rejected->session_token) == 0)
		forget(entry);
}
