/*
 * The SQL type dynamo_internal.secret, whose text only C code can read.
 *
 * A publication can take in any table, and neither privileges nor row-level
 * security apply to its feed.  But SELECT, COPY and every output plugin get a
 * value from its type's output or send function, and this type's give an empty
 * string.  So a secret can stay in an ordinary table, which transactions,
 * standbys and pg_upgrade all know how to keep.
 */
#include "postgres.h"

#include "fmgr.h"

#include "core/util/compat.h"
#include "core/util/secret.h"

/* This is a stored format. */
typedef struct Secret
{
	int32 varlena_header;
	bool is_disclosed; /* never in a table */

	/* Comparing rows byte by byte, with *<, gets no further than this. */
	char noise[16];
	char text[FLEXIBLE_ARRAY_MEMBER];
} Secret;

Datum
secret_from_text(const char *text)
{
	size_t size = offsetof(Secret, text) + strlen(text) + 1;
	Secret *secret = palloc0(size);

	SET_VARSIZE(secret, size);
	if (!pg_strong_random(secret->noise, sizeof(secret->noise)))
		elog(ERROR, "could not generate random values");
	memcpy(secret->text, text, strlen(text) + 1);
	return PointerGetDatum(secret);
}

char *
secret_text(Datum secret)
{
	return pstrdup(((Secret *) PG_DETOAST_DATUM(secret))->text);
}

char *
secret_shown(Datum secret)
{
	const Secret *value = (Secret *) PG_DETOAST_DATUM(secret);

	return pstrdup(value->is_disclosed ? value->text : "");
}

Datum
secret_disclose(Datum secret)
{
	Secret *copy = (Secret *) PG_DETOAST_DATUM_COPY(secret);

	copy->is_disclosed = true;
	return PointerGetDatum(copy);
}
