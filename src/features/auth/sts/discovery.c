/*
 * Fetches issuers' keys by OpenID Connect's discovery, and caches them.
 *
 * The cache is in shared memory, because a standby cannot store the keys, and
 * executors come and go.  Anyone can send a token that names an unknown key.
 * So only one process at a time asks an issuer, and a pause follows.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/item/json_text.h"
#include "core/net/outbound.h"
#include "core/request/context.h"
#include "core/request/fast_path.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/auth/sts/discovery.h"
#include "features/auth/sts/jwk.h"
#include "core/messages/sts.h"

#define SLOT_COUNT 16
#define DOCUMENT_MAX_BYTES (1024 * 1024)

/* These are in milliseconds. */
#define FRESH_FOR (5 * 60 * 1000)
#define USABLE_FOR (60 * 60 * 1000) /* while the issuer cannot be reached */
#define PAUSE_AFTER_FETCH 1000
#define PAUSE_WHILE_USABLE (30 * 1000) /* after a failure */
#define DOCUMENT_TIMEOUT 4000
#define FETCH_TIMEOUT (2 * DOCUMENT_TIMEOUT + 1000)
#define POLL_INTERVAL 25

/* The times are by monotonic_now(). */
typedef struct KeySlot
{
	char url[ISSUER_URL_MAX + 1];
	TimestampTz added_at; /* registering the issuer again drops its keys */
	int64 used_at;
	int64 fetched_at;
	int64 tried_at;		  /* when the last fetch ended, well or not */
	int64 fetching_until; /* a fetch is under way, unless this has passed */
	char keys[KEY_SET_MAX_BYTES + 1]; /* empty until there are some */
} KeySlot;

static struct
{
	LWLock lock;
	KeySlot slots[SLOT_COUNT];
} * shared;

static void
initialize(void)
{
	shared_lock_initialize(&shared->lock);
}

void
discovery_init(void)
{
	shared_request("dynamo issuers' keys", sizeof(*shared), &shared,
				   initialize);
}

/* Takes the lock, and returns the issuer's slot, replacing the idlest. */
static KeySlot *
lock_slot(const Issuer *issuer)
{
	KeySlot *idlest = shared->slots;

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	for (KeySlot *slot = shared->slots; slot < shared->slots + SLOT_COUNT;
		 slot++)
	{
		if (slot->added_at == issuer->added_at &&
			strcmp(slot->url, issuer->url) == 0)
			return slot;
		if (slot->used_at < idlest->used_at)
			idlest = slot;
	}
	*idlest = (KeySlot){.added_at = issuer->added_at,
						.used_at = monotonic_now()};
	strlcpy(idlest->url, issuer->url, sizeof(idlest->url));
	return idlest;
}

static void
copy_slot(const Issuer *issuer, KeySlot *copy)
{
	KeySlot *slot = lock_slot(issuer);

	slot->used_at = monotonic_now();
	*copy = *slot;
	LWLockRelease(&shared->lock);
}

/* Returns false if another process has begun a fetch since the copy. */
static bool
claim_fetch(const Issuer *issuer, const KeySlot *copy)
{
	KeySlot *slot = lock_slot(issuer);
	int64 now = monotonic_now();
	bool is_free = slot->fetching_until <= now &&
				   slot->tried_at == copy->tried_at;

	if (is_free)
		slot->fetching_until = now + FETCH_TIMEOUT;
	LWLockRelease(&shared->lock);
	return is_free;
}

/* keys is NULL after a failure. */
static void
finish_fetch(const Issuer *issuer, const Json *keys)
{
	const char *text = keys ? json_to_cstring(keys) : NULL;
	KeySlot *slot = lock_slot(issuer);

	slot->tried_at = monotonic_now();
	slot->fetching_until = 0;
	if (text != NULL)
	{
		slot->fetched_at = slot->tried_at;
		strlcpy(slot->keys, text, sizeof(slot->keys));
	}
	LWLockRelease(&shared->lock);
}

/* The cause is for the administrator, and not for whoever sent the token. */
static const Json *
fail(const Issuer *issuer, const char *cause)
{
	ereport(LOG,
			errmsg("could not fetch the keys of issuer \"%s\": %s",
				   issuer->url, cause),
			errhidestmt(true));
	return NULL;
}

static const Json *
fetch_document(const Issuer *issuer, const char *what, const char *url)
{
	OutboundReply reply = outbound_call(
		&(OutboundRequest){"GET", url, .ca_file = issuer->ca_file,
						   .max_reply_bytes = DOCUMENT_MAX_BYTES,
						   .timeout_ms = DOCUMENT_TIMEOUT});
	const Json *document;

	if (reply.status == 0)
		return fail(issuer, reply.failure);
	if (reply.status != 200)
		return fail(issuer, psprintf("its %s came with HTTP status %d", what,
									 reply.status));
	document = json_try_read(reply.body);
	return document ? document :
					  fail(issuer, psprintf("its %s is not JSON", what));
}

static const char *
text_member(const Json *object, const char *name)
{
	const Json *member = json_get(object, name);

	return member && member->kind == JSON_STRING ?
			   str_to_cstring(member->text) :
			   "";
}

static const Json *
fetch_keys(const Issuer *issuer)
{
	bool has_slash = issuer->url[strlen(issuer->url) - 1] == '/';
	const Json *found =
		fetch_document(issuer, "configuration",
					   psprintf("%s%s.well-known/openid-configuration",
								issuer->url, has_slash ? "" : "/"));
	const char *keys_url = text_member(found, "jwks_uri");

	if (found == NULL)
		return NULL;
	if (!json_member_is(found, "issuer", issuer->url))
		return fail(issuer, "its configuration names another issuer");

	/* Only an issuer on loopback may send us to a plain port there. */
	if (!issuer_url_is_safe(keys_url) ||
		(pg_strncasecmp(issuer->url, "https:", 6) == 0 &&
		 pg_strncasecmp(keys_url, "https:", 6) != 0))
		return fail(issuer, "its jwks_uri is not an https URL");
	if ((found = fetch_document(issuer, "key set", keys_url)) == NULL)
		return NULL;
	if (json_get(found, "keys") == NULL)
		return fail(issuer, "its key set is malformed");
	if ((found = jwk_usable_keys(found)) != NULL)
		return found;

	/* The issuer has answered, so its earlier keys are withdrawn. */
	(void) fail(issuer, "its key set has no usable key, or too many");
	return json_new(JSON_OBJECT);
}

static List *
cached_candidates(const KeySlot *copy, const Jwt *jwt, int64 now)
{
	if (*copy->keys == '\0' || now - copy->fetched_at > USABLE_FOR)
		return NIL;
	return jwk_candidates(json_read(str_from_cstring(copy->keys)),
						  jwt->algorithm, jwt->key_id);
}

/* Is the cache's answer final, or should the issuer be asked or waited for? */
static bool
is_settled(const KeySlot *copy, const List *keys, int64 now)
{
	if (keys == NIL)
		return now - copy->tried_at < PAUSE_AFTER_FETCH;
	return now - copy->fetched_at < FRESH_FOR ||
		   now - copy->tried_at < PAUSE_WHILE_USABLE ||
		   copy->fetching_until > now;
}

List *
discovery_keys(const Issuer *issuer, const Jwt *jwt)
{
	KeySlot *copy = palloc(sizeof(KeySlot));
	List *keys;

	for (;;)
	{
		copy_slot(issuer, copy);
		keys = cached_candidates(copy, jwt, copy->used_at);
		if (is_settled(copy, keys, copy->used_at))
			break;
		fast_path_leave(WORKLOAD_LONG);

		/* With no executor to be had, an HTTP worker cannot wait. */
		if (request_current()->must_not_wait && keys == NIL)
			exception_raise(EXC_ISSUER_UNREACHABLE, MSG_ISSUER_UNREACHABLE);
		if (request_current()->must_not_wait)
			break;
		if (claim_fetch(issuer, copy))
			finish_fetch(issuer, fetch_keys(issuer));
		else
			monotonic_sleep(POLL_INTERVAL);
	}
	if (keys == NIL && copy->fetched_at != copy->tried_at)
		exception_raise(EXC_ISSUER_UNREACHABLE, MSG_ISSUER_UNREACHABLE);
	return keys;
}
