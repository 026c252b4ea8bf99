/*
 * Keeps the credentials of assumed roles, and renews them.
 *
 * Each process has its own, for each user mapping.  They are renewed by the
 * first request after half their lifetime, which leaves the other half for STS
 * to recover from a failure.  Times are on the monotonic clock, so neither a
 * skewed nor a stepped wall clock delays a renewal.
 *
 * A process that must not wait for STS asks credentials_are_ready() first.
 * That keeps a pending call for each mapping, and takes it a step further each
 * time it is asked.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/task/hold.h"
#include "core/util/monotonic.h"
#include "features/remote/credentials.h"
#include "features/remote/sts.h"

#define MAX_CACHED_ROLES 64
#define MAX_PENDING_CALLS 64

/* A pending call is dropped when nobody has asked about it for this long. */
#define ABANDONED_MS 60000

/* credentials_get() honors an answer of credentials_are_ready() this long. */
#define READY_MS 5000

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
	int64 ready_until;
} AssumedRole;

typedef struct PendingCall
{
	MemoryContext memory; /* NULL if the entry is free */
	Oid mapping;
	AssumeRoleCall call; /* with its own copy of the remote */
	bool is_started;	 /* false between attempts */
	int64 start_at;
	int64 asked_at;
} PendingCall;

static AssumedRole cache[MAX_CACHED_ROLES];
static PendingCall pending_calls[MAX_PENDING_CALLS];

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
			monotonic_now() < Max(entry->expires_at, entry->ready_until))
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

/* Caches the credentials that a call has got. */
static AssumedRole *
remember(const AssumeRoleCall *call)
{
	const RemoteRole *role = call->request.remote->role;
	AssumedRole *entry = make_room(role);
	MemoryContext outer;

	entry->memory = AllocSetContextCreate(TopMemoryContext,
										  "dynamo assumed role",
										  ALLOCSET_SMALL_SIZES);
	outer = MemoryContextSwitchTo(entry->memory);
	entry->fingerprint = str_copy(role->fingerprint);
	entry->credentials = remote_copy_credentials(&call->credentials);
	MemoryContextSwitchTo(outer);
	entry->renew_at = call->started_at + call->lifetime_ms / 2;
	entry->expires_at = call->started_at + call->lifetime_ms;

	/* This comes last, so that find() never sees a half-made entry. */
	entry->mapping = role->mapping;
	return entry;
}

/* Makes one attempt at STS, and caches the credentials if it succeeds. */
static bool
renew(AssumeRoleCall *call, int timeout_ms)
{
	assume_role_start(call, timeout_ms);
	if (!assume_role_finish(call))
		return false;
	(void) remember(call);
	return true;
}

static NORETURN void
raise_failure(const AssumeRoleCall *call)
{
	remote_request_fail(&call->request, &call->reply, call->code,
						call->message);
}

/* Returns a share of the time left, so that several renewals fit in it. */
static int
patience(const AssumedRole *entry, int longest_ms)
{
	int64 share = monotonic_until(entry->expires_at) / 4;

	return (int) Min(Max(share, SHORTEST_EARLY_MS), longest_ms);
}

static int
early_timeout(const AssumedRole *entry, int timeout_ms)
{
	return patience(entry, Min(timeout_ms, EARLY_TIMEOUT_MS));
}

/* Notes a failure to replace credentials that are still good. */
static void
postpone_renewal(AssumedRole *entry, const AssumeRoleCall *call)
{
	entry->renew_at = monotonic_now() +
					  patience(entry, LONGEST_EARLY_PAUSE_MS);
	ereport(LOG,
			errmsg("could not %s again on server \"%s\": %s",
				   call->request.action, call->request.remote->server,
				   remote_request_cause(&call->request, &call->reply,
										call->code, call->message)),
			errdetail("Its credentials expire in %d s.",
					  (int) (monotonic_until(entry->expires_at) / 1000)));
}

/* Returns NULL if the role has no credentials that are still good. */
static const AssumedRole *
find_fresh(const Remote *remote, int timeout_ms)
{
	AssumedRole *entry = find(remote->role);
	AssumeRoleCall call;

	if (entry == NULL ||
		monotonic_now() < Max(entry->renew_at, entry->ready_until))
		return entry;
	call = assume_role_begin(remote);
	if (!renew(&call, early_timeout(entry, timeout_ms)))
		postpone_renewal(entry, &call);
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
		return remote_copy_credentials(&entry->credentials);

	call = assume_role_begin(remote);
	while (!renew(&call, remote->timeout_ms))
	{
		if (!remote_reply_is_transient(&call.reply) ||
			!remote_request_back_off(&call.request))
			raise_failure(&call);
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
		return remote_copy_credentials(&entry->credentials);

	call = assume_role_begin(remote);
	return renew(&call, timeout_ms) ? call.credentials :
									  (RemoteCredentials){0};
}

/* Deleting the memory also abandons a request that is under way. */
static void
drop_call(PendingCall *pending)
{
	if (pending->memory != NULL)
		MemoryContextDelete(pending->memory);
	*pending = (PendingCall){0};
}

/*
 * Returns the role's pending call, or NULL.  On the way it drops the calls
 * that are abandoned, and one made with options that the mapping no longer
 * has.
 */
static PendingCall *
find_call(const RemoteRole *role)
{
	int64 now = monotonic_now();
	PendingCall *found = NULL;

	for (int i = 0; i < MAX_PENDING_CALLS; i++)
	{
		PendingCall *pending = &pending_calls[i];

		if (pending->memory == NULL)
			continue;
		if (now - pending->asked_at > ABANDONED_MS)
			drop_call(pending);
		else if (pending->mapping != role->mapping)
			continue;
		else if (str_equal(pending->call.request.remote->role->fingerprint,
						   role->fingerprint))
			found = pending;
		else
			drop_call(pending);
	}
	return found;
}

/* Returns NULL if too many calls are pending. */
static PendingCall *
add_call(const Remote *remote)
{
	PendingCall *pending = pending_calls;
	MemoryContext outer;

	while (pending->memory != NULL)
	{
		if (++pending == pending_calls + MAX_PENDING_CALLS)
			return NULL;
	}
	pending->memory = AllocSetContextCreate(TopMemoryContext,
											"dynamo call to STS",
											ALLOCSET_SMALL_SIZES);
	outer = MemoryContextSwitchTo(pending->memory);
	pending->call = assume_role_begin(remote_copy(remote));
	MemoryContextSwitchTo(outer);

	/* This comes last, so that find_call() never reads a half-made entry. */
	pending->mapping = remote->role->mapping;
	return pending;
}

/*
 * Takes a call as far as it goes without waiting.
 * entry has the credentials that are still good, or is NULL.  Returns the
 * entry to use now, or NULL.
 */
static AssumedRole *
advance_call(PendingCall *pending, AssumedRole *entry)
{
	AssumeRoleCall *call = &pending->call;
	int timeout_ms = call->request.remote->timeout_ms;
	int64 pause;

	pending->asked_at = monotonic_now();
	if (!pending->is_started && pending->asked_at >= pending->start_at)
	{
		hold_check_in_background();
		assume_role_start(call, entry ? early_timeout(entry, timeout_ms) :
										timeout_ms);
		pending->is_started = true;
	}
	outbound_poll(0);
	if (!pending->is_started || !assume_role_is_done(call))
		return entry;

	pending->is_started = false;
	if (assume_role_finish(call))
		return remember(call);
	if (entry != NULL)
	{
		postpone_renewal(entry, call);
		return entry;
	}
	pause = remote_request_pause(&call->request);
	if (!remote_reply_is_transient(&call->reply) || pause < 0)
		raise_failure(call);
	pending->start_at = monotonic_now() + pause;
	return NULL;
}

/* Runs advance_call() in the call's memory, and drops a call that is over. */
static AssumedRole *
attend_to_call(PendingCall *pending, AssumedRole *entry)
{
	MemoryContext outer = MemoryContextSwitchTo(pending->memory);
	AssumedRole *volatile usable = NULL;

	PG_TRY();
	{
		usable = advance_call(pending, entry);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(outer);
		drop_call(pending);
		PG_RE_THROW();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(outer);
	if (usable != NULL && !pending->is_started)
		drop_call(pending);
	return usable;
}

bool
credentials_are_ready(const Remote *remote)
{
	AssumedRole *entry;
	PendingCall *pending;

	if (remote->role == NULL)
		return true;
	entry = find(remote->role);
	if (entry != NULL && monotonic_now() >= entry->expires_at)
		entry = NULL;

	pending = find_call(remote->role);
	if (pending == NULL &&
		(entry == NULL || monotonic_now() >= entry->renew_at))
		pending = add_call(remote);
	if (pending != NULL)
		entry = attend_to_call(pending, entry);

	if (entry != NULL)
		entry->ready_until = monotonic_now() + READY_MS;
	return entry != NULL;
}

void
credentials_drop(const Remote *remote, const RemoteCredentials *rejected)
{
	AssumedRole *entry = find(remote->role);

	if (entry != NULL &&
		strcmp(entry->credentials.session_token, rejected->session_token) == 0)
		forget(entry);
}
