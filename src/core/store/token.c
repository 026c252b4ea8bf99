/*
 * The ClientRequestTokens of the last ten minutes.
 *
 * A token's row commits or aborts with the writes that it stands for, and its
 * primary key makes a duplicate request wait for that outcome.  A role touches
 * only its own rows, even to clean up, so it never waits for another role.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "core/durability/durability.h"
#include "core/item/binary.h"
#include "core/store/plan.h"
#include "core/store/token.h"
#include "core/util/digest.h"
#include "core/util/exception.h"
#include "core/util/role.h"
#include "core/messages/items.h"

/* One claim in this many deletes up to four times as many expired tokens. */
#define SWEEP_INTERVAL 32

/* Each takes the token's id, the role, the request's digest, and the time. */
typedef struct Statement
{
	const char *sql;
	SPIPlanPtr plan;
} Statement;

static Statement insert = {
	"INSERT INTO dynamo_internal.request_tokens AS t "
	"VALUES ($1, $2, $3, $4 + interval '10 minutes') "
	"ON CONFLICT (id) DO UPDATE "
	"SET request = $3, expires_at = excluded.expires_at "
	"WHERE t.expires_at <= $4"};

static Statement match = {"SELECT FROM dynamo_internal.request_tokens "
						  "WHERE id = $1 AND request = $3"};

static Statement sweep = {
	"DELETE FROM dynamo_internal.request_tokens WHERE id = ANY (ARRAY("
	"SELECT id FROM dynamo_internal.request_tokens "
	"WHERE role = $2 AND expires_at <= $4 ORDER BY expires_at "
	"LIMIT 4 * " CppAsString2(SWEEP_INTERVAL) " FOR UPDATE SKIP LOCKED))"};

static bool
affects_rows(Statement *statement, const Arguments *arguments)
{
	if (statement->plan == NULL)
		statement->plan = plan_prepare(statement->sql, arguments);
	return statement_run_plan(statement->plan, arguments, NULL, NULL) > 0;
}

/*
 * Digests the request as jsonb, so that the order of members does not matter.
 */
static Str
request_digest(const Json *request)
{
	const Jsonb *packed = json_to_jsonb(request);

	return digest_bytes((Str){VARDATA(packed), VARSIZE(packed) - VARHDRSZ});
}

bool
token_claim(Str token, const Json *request)
{
	Oid role = GetUserId();
	Str id = str_from_cstring(psprintf("%u:%.*s", role, STR_ARG(token)));
	uint32 hash = hash_bytes((const unsigned char *) id.data, id.len);
	Arguments arguments = {0};
	RoleSwitch outer;
	bool claimed;

	argument_add(&arguments, BYTEAOID, bytes_to_datum(id));
	argument_add(&arguments, OIDOID, ObjectIdGetDatum(role));
	argument_add(&arguments, BYTEAOID,
				 bytes_to_datum(request_digest(request)));
	argument_add(&arguments, TIMESTAMPTZOID,
				 TimestampTzGetDatum(GetCurrentTimestamp()));

	/* The reply to a repeat waits until the first request is durable. */
	durability_note_read(hash);

	outer = role_enter(extension_owner());
	claimed = affects_rows(&insert, &arguments);
	if (!claimed && durability_is_pending())
		durability_await_key(hash);
	if (!claimed && !affects_rows(&match, &arguments))
		exception_raise(EXC_TOKEN_MISMATCH, MSG_TOKEN_MISMATCH);
	if (claimed && hash % SWEEP_INTERVAL == 0)
		(void) affects_rows(&sweep, &arguments);
	role_leave(outer);

	if (claimed)
		durability_note_write(hash);
	return claimed;
}
