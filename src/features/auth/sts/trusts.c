/* The rules that say which web identities may assume which role. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "core/util/statement.h"
#include "features/auth/lockout.h"
#include "features/auth/sts/issuers.h"
#include "features/auth/sts/session_tags.h"
#include "features/auth/sts/trusts.h"

#define TRUST_TEXT_MAX 255

/* A trust means nothing without its issuer, which a restore can leave out. */
#define FROM_TRUSTS \
	"FROM dynamo_internal.web_identity_trusts " \
	"JOIN dynamo_internal.issuers ON url = issuer "

#define refuse(...) \
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), __VA_ARGS__)

static Arguments
audience_arguments(const char *issuer, const List *audiences)
{
	Arguments arguments = arguments_of_text(issuer);
	ArrayBuildState *texts = initArrayResult(TEXTOID, CurrentMemoryContext,
											 true);
	const ListCell *cell;

	foreach(cell, audiences)
		accumArrayResult(texts, CStringGetTextDatum(lfirst(cell)), false,
						 TEXTOID, CurrentMemoryContext);
	argument_add_array(&arguments, texts);
	return arguments;
}

static bool
collect_trust(TupleTableSlot *row, void *context)
{
	Trust *trust = context;

	trust->id = TextDatumGetCString(row->tts_values[0]);
	trust->audience = TextDatumGetCString(row->tts_values[1]);
	trust->tags = json_from_jsonb(DatumGetJsonbPCopy(row->tts_values[2]));
	trust->had_login = DatumGetBool(row->tts_values[3]);
	return true;
}

const Trust *
trust_find(Oid role, const char *issuer, const List *audiences,
		   const char *subject)
{
	Arguments arguments = audience_arguments(issuer, audiences);
	Trust *trust = palloc0(sizeof(Trust));

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(role));
	argument_add_text(&arguments, subject);
	if (statement_run_internal(
			"SELECT id, audience, tags, had_login " FROM_TRUSTS
			"WHERE issuer = $1 AND audience = ANY ($2) AND role = $3 "
			"AND $4 LIKE replace(regexp_replace(subject, '([!%_])', E'!\\\\1', "
			"'g'), '*', '%') ESCAPE '!' "
			"ORDER BY subject <> $4, length(subject) DESC, subject, audience "
			"LIMIT 1",
			&arguments, collect_trust, trust) == 0)
		return NULL;
	return trust;
}

bool
trust_knows_audience(const char *issuer, const List *audiences)
{
	Arguments arguments = audience_arguments(issuer, audiences);

	return statement_run_internal(
			   "SELECT " FROM_TRUSTS
			   "WHERE issuer = $1 AND audience = ANY ($2) LIMIT 1",
			   &arguments, NULL, NULL) > 0;
}

bool
trust_exists(const char *id, Oid role)
{
	Arguments arguments = arguments_of_text(id);

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(role));
	return statement_run_internal("SELECT " FROM_TRUSTS
								  "WHERE id = $1 AND role = $2",
								  &arguments, NULL, NULL) > 0;
}

static bool
is_claim_path(const Json *path)
{
	if (path->kind != JSON_ARRAY)
		return path->kind == JSON_STRING;
	for (int i = 0; i < path->count; i++)
	{
		if (path->elements[i]->kind != JSON_STRING)
			return false;
	}
	return path->count > 0;
}

static void
check_tags(const Json *tags)
{
	Json *seen = json_new(JSON_OBJECT);

	if (tags->kind != JSON_OBJECT)
		refuse(errmsg("tags must be a JSON object"));
	for (int i = 0; i < tags->count; i++)
	{
		const JsonMember *tag = &tags->members[i];
		const char *fault = session_tag_add(seen, tag->name, STR(""));

		if (fault != NULL)
			refuse(errmsg("invalid tag \"%.*s\"", STR_ARG(tag->name)),
				   errdetail("%s.", fault));
		if (!is_claim_path(tag->value))
			refuse(errmsg("invalid tag \"%.*s\"", STR_ARG(tag->name)),
				   errdetail("Its value must be a claim's name, or an array "
							 "of the names that lead to a nested claim."));
	}
}

static void
check_length(const char *what, const char *text)
{
	if (*text == '\0' || strlen(text) > TRUST_TEXT_MAX)
		refuse(errmsg("%s has 1 to %d bytes", what, TRUST_TEXT_MAX));
}

#define SAME_RULE \
	"WHERE role = $1 AND issuer = $2 AND audience = $3 AND subject = $4"

/* These are the arguments of SAME_RULE. */
static Arguments
trust_arguments(const Trust *trust)
{
	Arguments arguments = {0};

	argument_add(&arguments, REGROLEOID, ObjectIdGetDatum(trust->role));
	argument_add_text(&arguments, trust->issuer);
	argument_add_text(&arguments, trust->audience);
	argument_add_text(&arguments, trust->subject);
	return arguments;
}

void
trust_add(const Trust *trust)
{
	Arguments arguments = trust_arguments(trust);

	issuers_lock();
	(void) GetUserNameFromId(trust->role, false); /* refuses an unknown OID */
	if (issuer_find(trust->issuer) == NULL)
		issuer_refuse_unknown(trust->issuer);
	check_length("an audience", trust->audience);
	check_length("a subject", trust->subject);
	check_tags(trust->tags);

	statement_run_internal("DELETE FROM dynamo_internal.web_identity_trusts "
						   "WHERE role NOT IN (SELECT oid FROM pg_roles)",
						   NULL, NULL, NULL);
	argument_add(&arguments, JSONBOID,
				 PointerGetDatum(json_to_jsonb(trust->tags)));
	argument_add(&arguments, BOOLOID,
				 BoolGetDatum(lockout_role_has_login(trust->role)));

	/* A trigger removes the rule that this replaces, as in a restore. */
	statement_run_internal(
		"INSERT INTO dynamo_internal.web_identity_trusts "
		"SELECT $1, $2, $3, $4, $5, $6 WHERE NOT EXISTS (SELECT "
		"FROM dynamo_internal.web_identity_trusts " SAME_RULE
		" AND tags = $5)",
		&arguments, NULL, NULL);
}

void
trust_remove(const Trust *trust)
{
	Arguments arguments = trust_arguments(trust);

	issuers_lock();
	if (statement_run_internal(
			"DELETE FROM dynamo_internal.web_identity_trusts " SAME_RULE,
			&arguments, NULL, NULL) == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("role \"%s\" has no such trust",
					   GetUserNameFromId(trust->role, false)),
				errhint("The view dynamo_web_identities has them all."));
}
