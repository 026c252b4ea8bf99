/* Which requests only the cluster's leader may answer. */
#include "postgres.h"

#include "access/xact.h"

#include "core/durability/durability.h"
#include "core/request/consistency.h"

/* This uses the SQLSTATE of any write to a standby, which drivers know. */
void
consistency_refuse(const char *what)
{
	ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			errmsg("a standby cannot serve %s", what),
			errhint("Send it to the primary."));
}

/* A transaction that began on a standby is refused even after promotion. */
void
consistency_require_leader(const char *what)
{
	if (TransactionStartedDuringRecovery())
		consistency_refuse(what);
	durability_note_need_of_leader();
}

void
consistency_check_read(const Json *request)
{
	if (!json_get_bool(request, "ConsistentRead", false))
		return;
	consistency_require_leader("a strongly consistent read");
	durability_prove_leadership();
}
