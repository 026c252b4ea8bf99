/* The OpenID Connect issuers that a superuser has registered. */
#include "postgres.h"

#include <unistd.h>

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "core/net/address.h"
#include "core/net/outbound.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/auth/sts/issuers.h"
#include "features/auth/sts/jwk.h"

#define refuse(...) \
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), __VA_ARGS__)

static bool
collect_issuer(TupleTableSlot *row, void *context)
{
	Issuer *issuer = context;

	if (!row->tts_isnull[0])
		issuer->keys = json_from_jsonb(DatumGetJsonbPCopy(row->tts_values[0]));
	if (!row->tts_isnull[1])
		issuer->ca_file = TextDatumGetCString(row->tts_values[1]);
	issuer->added_at = DatumGetTimestampTz(row->tts_values[2]);
	return true;
}

const Issuer *
issuer_find(const char *url)
{
	Arguments arguments = arguments_of_text(url);
	Issuer *issuer = palloc0(sizeof(Issuer));

	issuer->url = url;
	if (statement_run_internal("SELECT keys, ca_file, added_at "
							   "FROM dynamo_internal.issuers WHERE url = $1",
							   &arguments, collect_issuer, issuer) == 0)
		return NULL;
	return issuer;
}

bool
issuer_url_is_safe(const char *url)
{
	Str rest = str_from_cstring(url);
	Str scheme = str_split(&rest, '/');

	(void) str_split(&rest, '/');
	return outbound_url_is_valid(url) &&
		   (str_is(scheme, "https:") ||
			address_host_is_loopback(str_split(&rest, '/')));
}

void
issuers_lock(void)
{
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may change issuers and their "
					   "trusts"));
	LockRelationOid(internal_relid("issuers"), ShareRowExclusiveLock);
}

void
issuer_refuse_unknown(const char *url)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("issuer \"%s\" is not registered", url),
			errhint("The view dynamo_issuers has those that are."));
}

static Jsonb *
usable_keys(const Json *keys)
{
	const Json *usable = jwk_usable_keys(keys);

	if (usable == NULL)
		refuse(errmsg("the key set has no usable key, or too many"),
			   errdetail("It must be an object whose member \"keys\" lists "
						 "RSA keys of 2048 to 8192 bits, or EC keys on "
						 "P-256, in at most %d kB.",
						 KEY_SET_MAX_BYTES / 1024));
	return json_to_jsonb(usable);
}

static void
check_issuer(const char *url, bool has_keys, const char *ca_file)
{
	if (*url == '\0' || strlen(url) > ISSUER_URL_MAX)
		refuse(errmsg("an issuer has 1 to %d bytes", ISSUER_URL_MAX));
	if (!has_keys && (!issuer_url_is_safe(url) || strpbrk(url, "?#") != NULL))
		refuse(errmsg("cannot fetch keys from issuer \"%s\"", url),
			   errdetail("It must be an https URL without a query, or an "
						 "http URL on loopback."),
			   errhint("Pass its key set as the argument \"keys\" instead."));
	if (has_keys && ca_file != NULL)
		refuse(errmsg("ca_file has no use when the keys are given"));
	if (ca_file != NULL && !is_absolute_path(ca_file))
		refuse(errmsg("ca_file must be an absolute path"));
	if (ca_file != NULL && access(ca_file, R_OK) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read file \"%s\": %m", ca_file));
}

void
issuer_add(const char *url, const Json *keys, const char *ca_file)
{
	Arguments arguments = arguments_of_text(url);

	issuers_lock();
	check_issuer(url, keys != NULL, ca_file);
	arguments.nulls[arguments.count] = keys == NULL;
	argument_add(&arguments, JSONBOID,
				 PointerGetDatum(keys ? usable_keys(keys) : NULL));
	argument_add_text(&arguments, ca_file);
	statement_run_internal("INSERT INTO dynamo_internal.issuers "
						   "VALUES ($1, $2, $3) ON CONFLICT (url) DO UPDATE "
						   "SET keys = $2, ca_file = $3, added_at = DEFAULT",
						   &arguments, NULL, NULL);
}

void
issuer_remove(const char *url)
{
	Arguments arguments = arguments_of_text(url);

	issuers_lock();
	if (statement_run_internal(
			"DELETE FROM dynamo_internal.issuers WHERE url = $1", &arguments,
			NULL, NULL) == 0)
		issuer_refuse_unknown(url);
	statement_run_internal("DELETE FROM dynamo_internal.web_identity_trusts "
						   "WHERE issuer = $1",
						   &arguments, NULL, NULL);
}
