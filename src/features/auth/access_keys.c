/*
 * Access keys, and each HTTP worker's cache of them.
 *
 * A trigger on the table sends an invalidation, which every transaction reads
 * as it starts, so a revoked key fails the very next request.  Roles are not
 * cached here: each request checks that its key's roles are not locked out.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "core/item/binary.h"
#include "core/util/exception.h"
#include "core/util/invalidation.h"
#include "core/util/role.h"
#include "core/util/secret.h"
#include "core/util/statement.h"
#include "features/auth/access_keys.h"
#include "features/auth/lockout.h"
#include "core/messages/access.h"

#define ID_MIN_LENGTH 3
#define ID_MAX_LENGTH 128
#define SECRET_MAX_LENGTH 256

typedef struct CachedKey
{
	char id[ID_MAX_LENGTH + 1];
	Principals principals;
	Signer signer;
} CachedKey;

static MemoryContext cache_memory;
static HTAB *cache;
static bool cache_is_current;
static Oid keys_relid;

static void
on_invalidation(Oid relid)
{
	if (!OidIsValid(relid) || relid == keys_relid)
		cache_is_current = false;
}

static void
reset_cache(void)
{
	HASHCTL options = {.keysize = ID_MAX_LENGTH + 1,
					   .entrysize = sizeof(CachedKey)};

	if (cache_memory == NULL)
	{
		cache_memory = AllocSetContextCreate(TopMemoryContext,
											 "dynamo access keys",
											 ALLOCSET_SMALL_SIZES);
		invalidation_watch(on_invalidation);
	}
	MemoryContextReset(cache_memory);
	options.hcxt = cache_memory;
	cache = hash_create("dynamo access keys", 16, &options,
						HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	keys_relid = internal_relid("access_keys");
	cache_is_current = true;
}

static bool
id_is_legal(Str id)
{
	for (int i = 0; i < id.len; i++)
	{
		if (IS_HIGHBIT_SET(id.data[i]) ||
			(!isalnum((unsigned char) id.data[i]) && id.data[i] != '_'))
			return false;
	}
	return id.len >= ID_MIN_LENGTH && id.len <= ID_MAX_LENGTH;
}

static bool
cache_key(TupleTableSlot *row, void *id)
{
	Str secret = str_from_cstring(
		MemoryContextStrdup(cache_memory, secret_text(row->tts_values[0])));
	CachedKey *key = hash_search(cache, id, HASH_ENTER, NULL);

	key->principals = (Principals){DatumGetObjectId(row->tts_values[1]),
								   DatumGetBool(row->tts_values[2]),
								   DatumGetObjectId(row->tts_values[3]),
								   DatumGetBool(row->tts_values[4])};
	key->signer = (Signer){secret};
	return false;
}

static CachedKey *
find_key(Str given)
{
	char *id = str_to_cstring(given);
	Arguments arguments = {0};

	if (!cache_is_current)
		reset_cache();
	if (!id_is_legal(given))
		return NULL;
	if (hash_search(cache, id, HASH_FIND, NULL) == NULL)
	{
		argument_add_text(&arguments, id);
		statement_run_internal(
			"SELECT secret, role, had_login, "
			"coalesce(creator::oid, 0), creator_had_login IS TRUE "
			"FROM dynamo_internal.access_keys "
			"WHERE id = $1 AND NOT dynamo_internal.is_blank(secret)",
			&arguments, cache_key, id);
	}
	return hash_search(cache, id, HASH_FIND, NULL);
}

static NORETURN void
refuse_key(void)
{
	exception_raise(EXC_UNRECOGNIZED_CLIENT, MSG_UNKNOWN_KEY);
}

void
access_key_require_usable(const Principals *principals)
{
	if (lockout_reason(principals) != NULL)
		refuse_key();
}

Principals
access_key_authenticate(const SignedRequest *request)
{
	Signature signature = signature_parse(request);
	CachedKey *key = find_key(signature.key_id);

	/* The extension issues no session tokens, so any token is invalid. */
	if (key == NULL ||
		header_find(request, STR("X-Amz-Security-Token")).len > 0)
		refuse_key();
	access_key_require_usable(&key->principals);
	signature_verify(&signature, request, &key->signer);
	return key->principals;
}

static char *
random_bytes(int count)
{
	char *bytes = palloc0(count + 1);

	if (!pg_strong_random(bytes, count))
		elog(ERROR, "could not generate random values");
	return bytes;
}

/*
 * An id is as long as AWS's, but has a prefix that no secret scanner takes for
 * AWS's.
 */
static char *
generate_id(void)
{
	const int length = 16;
	char *id = random_bytes(length);

	for (int i = 0; i < length; i++)
		id[i] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[id[i] & 31];
	return psprintf("DYNA%s", id);
}

static char *
generate_secret(void)
{
	const int bytes = 30;

	return str_to_cstring(binary_to_base64((Str){random_bytes(bytes), bytes}));
}

/* The statement may hold a secret, so it stays out of the log. */
#define refuse_quietly(code, ...) \
	ereport(ERROR, errcode(code), errmsg(__VA_ARGS__), errhidestmt(true), \
			errhidecontext(true))

/* Returns false if the id is taken. */
static bool
insert_key(Oid role, const char *id, const char *secret)
{
	Principals principals = lockout_new_principals(role);
	Arguments arguments = arguments_of_text(id);

	argument_add(&arguments, REGROLEOID, ObjectIdGetDatum(role));
	argument_add_text(&arguments, secret);
	argument_add(&arguments, BOOLOID, BoolGetDatum(principals.had_login));
	lockout_add_creator(&arguments, &principals);
	return statement_run_internal("INSERT INTO dynamo_internal.access_keys "
								  "VALUES ($1, $2, $3, DEFAULT, $4, $5, $6) "
								  "ON CONFLICT DO NOTHING",
								  &arguments, NULL, NULL) > 0;
}

void
access_key_create(Oid role, const char **id, const char **secret)
{
	*id = *id ? *id : generate_id();
	*secret = *secret ? *secret : generate_secret();

	if (role != GetUserId() && !superuser())
		refuse_quietly(ERRCODE_INSUFFICIENT_PRIVILEGE,
					   "only a superuser may create another role's access "
					   "key");
	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(role)))
		refuse_quietly(ERRCODE_UNDEFINED_OBJECT,
					   "role with OID %u does not exist", role);
	if (!id_is_legal(str_from_cstring(*id)))
		refuse_quietly(ERRCODE_INVALID_PARAMETER_VALUE,
					   "an access key id has %d to %d letters, digits and "
					   "underscores",
					   ID_MIN_LENGTH, ID_MAX_LENGTH);
	if (**secret == '\0' || strlen(*secret) > SECRET_MAX_LENGTH)
		refuse_quietly(ERRCODE_INVALID_PARAMETER_VALUE,
					   "a secret access key has 1 to %d bytes",
					   SECRET_MAX_LENGTH);

	statement_run_internal("DELETE FROM dynamo_internal.access_keys "
						   "WHERE role NOT IN (SELECT oid FROM pg_roles) "
						   "OR creator NOT IN (SELECT oid FROM pg_roles)",
						   NULL, NULL, NULL);
	if (!insert_key(role, *id, *secret))
		refuse_quietly(ERRCODE_DUPLICATE_OBJECT,
					   "access key \"%s\" already exists", *id);
}

void
access_key_revoke(const char *id)
{
	Arguments arguments = arguments_of_text(id);

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(GetUserId()));
	argument_add(&arguments, BOOLOID, BoolGetDatum(superuser()));
	if (statement_run_internal("DELETE FROM dynamo_internal.access_keys "
							   "WHERE id = $1 AND (role = $2 OR $3)",
							   &arguments, NULL, NULL) == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("access key \"%s\" does not exist, or is another "
					   "role's",
					   id));
}
