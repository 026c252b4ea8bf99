/*
 * Checks session tokens, and issues them.
 *
 * Each process caches the tokens that it has opened.  Any change to a catalog
 * that can end a session sends an invalidation, which empties the cache, so a
 * cached token needs only its expiry and its roles checked.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/util/exception.h"
#include "core/util/format.h"
#include "core/util/invalidation.h"
#include "core/util/role.h"
#include "core/util/secret.h"
#include "core/util/wall_clock.h"
#include "features/auth/access_keys.h"
#include "features/auth/policy/session_policy.h"
#include "features/auth/sts/revocation.h"
#include "features/auth/sts/sessions.h"
#include "features/auth/sts/trusts.h"
#include "core/messages/sts.h"

/* The cache starts afresh at this size, which is some thousands of tokens. */
#define CACHE_MAX_BYTES (16 * 1024 * 1024)

static const char *const catalog_names[] = {"access_keys", "session_key",
											"session_revocations",
											"web_identity_trusts"};

typedef struct CachedSession
{
	char key_id[GENERATED_ID_LENGTH];
	Str token;
	const SessionClaims *claims;
	Signer signer;

	/* These come from the access key that began the chain, if one did. */
	Principals origin;
	TimestampTz expires_at;
} CachedSession;

static MemoryContext cache_memory;
static HTAB *cache;
static Size cache_bytes;
static bool cache_is_current;
static Oid catalog_relids[lengthof(catalog_names)];

/* These two are read whenever the cache starts afresh. */
static Str signing_key;
static TimestampTz latest_revocation;

static void
on_invalidation(Oid relid)
{
	for (int i = 0; i < (int) lengthof(catalog_relids); i++)
	{
		if (!OidIsValid(relid) || relid == catalog_relids[i])
			cache_is_current = false;
	}
}

static void
on_role_change(Datum unused, int cache_id, uint32 hash)
{
	cache_is_current = false;
}

static bool
collect_signing_key(TupleTableSlot *row, void *key)
{
	*(Str *) key = str_from_cstring(
		MemoryContextStrdup(cache_memory, secret_text(row->tts_values[0])));
	return false;
}

/* Logical replication brings a blank key, with which anyone could sign. */
static Str
read_signing_key(void)
{
	Str key = {0};

	statement_run_internal("SELECT secret FROM dynamo_internal.session_key "
						   "WHERE NOT dynamo_internal.is_blank(secret) "
						   "ORDER BY id",
						   NULL, collect_signing_key, &key);
	if (key.data == NULL)
		exception_raise(EXC_UNAVAILABLE,
						"There is no key to sign session tokens with. "
						"dynamo_revoke_all_sessions() makes one");
	return key;
}

/* If this fails, the key stays unset, and so the next call starts again. */
static void
reset_cache(void)
{
	HASHCTL options = {.keysize = GENERATED_ID_LENGTH,
					   .entrysize = sizeof(CachedSession)};

	if (cache_memory == NULL)
	{
		cache_memory = AllocSetContextCreate(TopMemoryContext,
											 "dynamo sessions",
											 ALLOCSET_DEFAULT_SIZES);
		invalidation_watch(on_invalidation);
		invalidation_watch_roles(on_role_change);
	}
	signing_key = (Str){0};
	MemoryContextReset(cache_memory);
	options.hcxt = cache_memory;
	cache = hash_create("dynamo sessions", 64, &options,
						HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	cache_bytes = 0;

	format_require();
	for (int i = 0; i < (int) lengthof(catalog_names); i++)
		catalog_relids[i] = internal_relid(catalog_names[i]);
	cache_is_current = true;
	latest_revocation = revocation_latest();
	signing_key = read_signing_key();
}

static void
refresh_cache(void)
{
	if (!cache_is_current || signing_key.data == NULL ||
		cache_bytes > CACHE_MAX_BYTES)
		reset_cache();
}

/* A key that was revoked and made again under its id is another key. */
static void
require_origin(CachedSession *entry)
{
	const SessionClaims *claims = entry->claims;
	const ChainLink *first = &claims->links[0];
	const AccessKey *key;

	entry->expires_at = claims->session.expires_at;
	if (claims->trust_id != NULL)
	{
		if (!trust_exists(claims->trust_id, first->role))
			access_key_refuse();
		entry->origin = (Principals){first->role, first->had_login};
		return;
	}
	key = access_key_find(str_from_cstring(first->key_id));
	if (key == NULL || key->created_at != first->issued_at ||
		key->principals.role != first->role ||
		database_aclcheck(MyDatabaseId, first->role, ACL_CONNECT) !=
			ACLCHECK_OK)
		access_key_refuse();
	entry->origin = key->principals;
	entry->expires_at = Min(entry->expires_at, key->expires_at);
}

static void
require_unexpired(TimestampTz expires_at)
{
	if (expires_at <= GetCurrentStatementStartTimestamp())
		exception_raise(EXC_EXPIRED_TOKEN, MSG_EXPIRED_TOKEN);
}

static CachedSession
open_token(Str key_id, Str token)
{
	SessionClaims *claims = token_open(token, signing_key);
	CachedSession entry = {.claims = claims};
	const ListCell *cell;

	if (claims == NULL || !str_is(key_id, claims_last_link(claims)->key_id))
		access_key_refuse();
	require_unexpired(claims->session.expires_at);

	memcpy(entry.key_id, key_id.data, sizeof(entry.key_id));
	entry.token = str_copy(token);
	entry.signer = (Signer){token_secret(token, signing_key)};
	foreach(cell, claims->policy_texts)
		claims->session.policies =
			lappend(claims->session.policies,
					session_policy_parse(str_from_cstring(lfirst(cell))));
	return entry;
}

/*
 * The memory context joins the cache only at the end, so a refused token
 * leaves nothing there.
 */
static CachedSession *
load(Str key_id, Str token)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo session",
												 ALLOCSET_SMALL_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	CachedSession loaded = open_token(key_id, token);
	CachedSession *entry;

	MemoryContextSwitchTo(outer);
	require_origin(&loaded);
	if (revocation_covers(loaded.claims, latest_revocation))
		access_key_refuse();

	entry = hash_search(cache, loaded.key_id, HASH_ENTER, NULL);
	*entry = loaded;
	MemoryContextSetParent(memory, cache_memory);
	cache_bytes += sizeof(*entry) + MemoryContextMemAllocated(memory, true);
	return entry;
}

/* Each role of the chain must still be able to become the next. */
static void
require_chain(const CachedSession *entry)
{
	const ChainLink *links = entry->claims->links;

	if (lockout_reason(&entry->origin) != NULL)
		access_key_refuse();
	for (int i = 1; i < entry->claims->link_count; i++)
	{
		if (!lockout_allows_assuming(links[i - 1].role, links[i].role,
									 links[i].had_login))
			access_key_refuse();
	}
}

const RoleSession *
session_require(Str key_id, Str token, Signer **signer)
{
	CachedSession *entry;

	if (key_id.len != GENERATED_ID_LENGTH || token.len > TOKEN_MAX_BYTES)
		access_key_refuse();
	refresh_cache();
	entry = hash_search(cache, key_id.data, HASH_FIND, NULL);
	if (entry == NULL)
		entry = load(key_id, token);

	/* This need not take constant time, since a token is no use by itself. */
	if (!str_equal(entry->token, token))
		access_key_refuse();

	require_unexpired(entry->expires_at);
	require_chain(entry);
	*signer = &entry->signer;
	return &entry->claims->session;
}

/* This must not empty the cache under the session of the running request. */
static Str
current_signing_key(void)
{
	if (caller_session() == NULL)
		refresh_cache();
	return signing_key;
}

Json *
session_issue(const SessionClaims *claims)
{
	Str key = current_signing_key();
	Str token = token_seal(claims, key);
	Json *credentials = json_new(JSON_OBJECT);

	if (token.len > TOKEN_MAX_BYTES)
		exception_raise(EXC_POLICY_TOO_LARGE, MSG_PACKED_POLICY,
						(token.len * 100 - 1) / TOKEN_MAX_BYTES + 1);
	json_put(credentials, "AccessKeyId",
			 json_new_cstring(claims_last_link(claims)->key_id));
	json_put(credentials, "SecretAccessKey",
			 json_new_string(token_secret(token, key)));
	json_put(credentials, "SessionToken", json_new_string(token));
	json_put(credentials, "Expiration",
			 json_new_cstring(wall_clock_in_iso(claims->session.expires_at)));
	return credentials;
}
