/*
 * Access keys, and each HTTP worker's cache of them.
 *
 * A trigger on the table sends an invalidation, which every transaction reads
 * as it starts, so a revoked key fails the very next request.  Roles are not
 * cached here: each request checks that its key's roles are not locked out.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "core/item/binary.h"
#include "core/task/session.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "core/util/invalidation.h"
#include "core/util/role.h"
#include "core/util/secret.h"
#include "core/util/statement.h"
#include "features/auth/access_keys.h"
#include "features/auth/lockout.h"
#include "core/messages/access.h"

#define ID_MIN_LENGTH 3
#define SECRET_MAX_LENGTH 256

/* No secret scanner takes this for one of AWS's prefixes. */
#define ID_PREFIX "DYNA"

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
	HASHCTL options = {.keysize = KEY_ID_MAX_LENGTH + 1,
					   .entrysize = sizeof(AccessKey)};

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
	return id.len >= ID_MIN_LENGTH && id.len <= KEY_ID_MAX_LENGTH;
}

static bool
cache_key(TupleTableSlot *row, void *id)
{
	Str secret = str_from_cstring(
		MemoryContextStrdup(cache_memory, secret_text(row->tts_values[0])));
	AccessKey *key = hash_search(cache, id, HASH_ENTER, NULL);

	key->principals = (Principals){DatumGetObjectId(row->tts_values[1]),
								   DatumGetBool(row->tts_values[2]),
								   DatumGetObjectId(row->tts_values[3]),
								   DatumGetBool(row->tts_values[4])};
	key->created_at = DatumGetTimestampTz(row->tts_values[5]);
	key->expires_at = DatumGetTimestampTz(row->tts_values[6]);
	key->last_used_at = row->tts_isnull[7] ?
							0 :
							DatumGetTimestampTz(row->tts_values[7]);
	key->noted_at = 0;
	key->signer = (Signer){secret};
	return false;
}

AccessKey *
access_key_find(Str given)
{
	char *id = str_to_cstring(given);
	Arguments arguments;
	AccessKey *key;

	if (!cache_is_current)
		reset_cache();
	if (!id_is_legal(given))
		return NULL;
	if ((key = hash_search(cache, id, HASH_FIND, NULL)) != NULL)
		return key;

	/* A database that awaits its update has other columns. */
	format_require();
	arguments = arguments_of_text(id);
	statement_run_internal(
		"SELECT secret, role, had_login, "
		"coalesce(creator::oid, 0), creator_had_login IS TRUE, "
		"created_at, coalesce(expires_at, 'infinity'), last_used_at "
		"FROM dynamo_internal.access_keys "
		"WHERE id = $1 AND NOT dynamo_internal.is_blank(secret)",
		&arguments, cache_key, id);
	return hash_search(cache, id, HASH_FIND, NULL);
}

void
access_key_refuse(void)
{
	exception_raise(EXC_UNRECOGNIZED_CLIENT, MSG_UNKNOWN_KEY);
}

AccessKey *
access_key_require(Str id)
{
	AccessKey *key = access_key_find(id);

	if (key == NULL ||
		key->expires_at <= GetCurrentStatementStartTimestamp() ||
		lockout_reason(&key->principals) != NULL)
		access_key_refuse();
	return key;
}

static char *
random_bytes(int count)
{
	char *bytes = palloc0(count + 1);

	if (!pg_strong_random(bytes, count))
		elog(ERROR, "could not generate random values");
	return bytes;
}

char *
access_key_generate_id(const char *prefix)
{
	const int length = GENERATED_ID_LENGTH - (int) strlen(prefix);
	char *id = random_bytes(length);

	for (int i = 0; i < length; i++)
		id[i] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[id[i] & 31];
	return psprintf("%s%s", prefix, id);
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
	argument_add_text(&arguments,
					  GetUserNameFromId(session_responsible_user(), false));
	return statement_run_internal(
			   "INSERT INTO dynamo_internal.access_keys "
			   "VALUES ($1, $2, $3, DEFAULT, $4, $5, $6, $7) "
			   "ON CONFLICT DO NOTHING",
			   &arguments, NULL, NULL) > 0;
}

void
access_key_create(Oid role, const char **id, const char **secret)
{
	*id = *id ? *id : access_key_generate_id(ID_PREFIX);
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
					   ID_MIN_LENGTH, KEY_ID_MAX_LENGTH);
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

/* These are the arguments of MANAGED_KEY. */
static Arguments
managed_key_arguments(const char *id)
{
	Arguments arguments = arguments_of_text(id);

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(GetUserId()));
	argument_add(&arguments, BOOLOID, BoolGetDatum(superuser()));
	return arguments;
}

#define MANAGED_KEY "WHERE id = $1 AND (role = $2 OR $3)"

static NORETURN void
refuse_unmanaged_key(const char *id)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("access key \"%s\" does not exist, or is another role's",
				   id));
}

void
access_key_expire(const char *id, TimestampTz expires_at)
{
	Arguments arguments = managed_key_arguments(id);
	TimestampTz earlier;

	if (statement_run_internal("SELECT coalesce(expires_at, 'infinity') "
							   "FROM dynamo_internal.access_keys " MANAGED_KEY
							   " FOR UPDATE",
							   &arguments, collect_int64, &earlier) == 0)
		refuse_unmanaged_key(id);
	if (expires_at > earlier && !superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may postpone a key's expiry"));
	argument_add(&arguments, TIMESTAMPTZOID, TimestampTzGetDatum(expires_at));
	statement_run_internal(
		"UPDATE dynamo_internal.access_keys "
		"SET expires_at = nullif($4, 'infinity') " MANAGED_KEY,
		&arguments, NULL, NULL);
}

void
access_key_revoke(const char *id)
{
	Arguments arguments = managed_key_arguments(id);

	if (statement_run_internal(
			"DELETE FROM dynamo_internal.access_keys " MANAGED_KEY, &arguments,
			NULL, NULL) == 0)
		refuse_unmanaged_key(id);
}
