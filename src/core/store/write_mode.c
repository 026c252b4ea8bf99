/* Marks the TTL sweep's deletions in the WAL, for streams to recognise. */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "core/store/layout.h"
#include "core/store/write_mode.h"
#include "features/citus/nodes.h"

#define EXPIRING_AS "dynamo.expiring_as"

static Oid expiring_table;
static SubTransactionId expiring_in;
static FullTransactionId expiring_transaction;

/* Tells a shard's node. */
static char *expiring_as;

static char *
session_user_name(void)
{
	return GetUserNameFromId(GetSessionUserId(), false);
}

/*
 * A session may name only its own user.  So one that reaches a node as a
 * table's owner, by a policy or a function, cannot pass itself off as a sweep.
 */
static bool
check_expiring_as(char **value, void **extra, GucSource source)
{
	return **value == '\0' || InitializingParallelWorker ||
		   (source == PGC_S_SESSION && IsTransactionState() &&
			strcmp(*value, session_user_name()) == 0);
}

void
origin_init(void)
{
	DefineCustomStringVariable(EXPIRING_AS,
							   "Set by the sweep of a distributed table.",
							   NULL, &expiring_as, "", PGC_USERSET,
							   GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE,
							   check_expiring_as, NULL, NULL);
}

void
origin_begin_expiry(const Table *table)
{
	if (table->distributed)
	{
		nodes_set(EXPIRING_AS, session_user_name());
		return;
	}
	expiring_table = table->relid;
	expiring_transaction = GetTopFullTransactionId();
	expiring_in = GetCurrentSubTransactionId();
}

void
origin_end_expiry(const Table *table)
{
	if (table->distributed)
		nodes_set(EXPIRING_AS, "");
	expiring_table = InvalidOid;
}

static bool
is_in_trigger(void)
{
	LOCAL_FCINFO(no_arguments, 0);

	InitFunctionCallInfoData(*no_arguments, NULL, 0, InvalidOid, NULL, NULL);
	return DatumGetInt32(pg_trigger_depth(no_arguments)) > 0;
}

bool
origin_is_expiring(Relation partition)
{
	return OidIsValid(expiring_table) &&
		   FullTransactionIdEquals(expiring_transaction,
								   GetTopFullTransactionIdIfAny()) &&
		   SubTransactionIsActive(expiring_in) &&
		   layout_of(partition).parent == expiring_table && !is_in_trigger();
}

bool
origin_is_expiring_on_shard(Relation partition)
{
	return *expiring_as != '\0' &&
		   GetSessionUserId() == partition->rd_rel->relowner &&
		   !is_in_trigger();
}
