/*
 * The lines of changes made through SQL, which wait for their transaction.
 *
 * A line that cannot wait, because its transaction is prepared or has too many
 * others, says "Uncommitted".  Its "xid" is that of its own subtransaction, so
 * pg_xact_status() can tell the rest.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "features/audit/line.h"
#include "features/audit/pending.h"

#define MAX_PENDING_LINES 1000

typedef struct PendingLine
{
	SubTransactionId subtransaction;
	char text[FLEXIBLE_ARRAY_MEMBER];
} PendingLine;

/* This is in TopTransactionContext, oldest first. */
static List *pending;

void
audit_pending_add(StringInfo line)
{
	FullTransactionId xid = GetCurrentFullTransactionIdIfAny();
	MemoryContext outer;
	PendingLine *kept;

	if (FullTransactionIdIsValid(xid))
		appendStringInfo(line, ",\"xid\":\"%llu\"",
						 (unsigned long long) U64FromFullTransactionId(xid));
	if (list_length(pending) == MAX_PENDING_LINES)
	{
		audit_line_write(line->data, "Uncommitted");
		return;
	}
	outer = MemoryContextSwitchTo(TopTransactionContext);
	kept = palloc(offsetof(PendingLine, text) + line->len + 1);
	kept->subtransaction = GetCurrentSubTransactionId();
	memcpy(kept->text, line->data, line->len + 1);
	pending = lappend(pending, kept);
	MemoryContextSwitchTo(outer);
}

/* Writes the lines of a subtransaction and of those inside it. */
static void
settle(SubTransactionId subtransaction, const char *outcome)
{
	int first = list_length(pending);

	while (first > 0 &&
		   ((PendingLine *) list_nth(pending, first - 1))->subtransaction >=
			   subtransaction)
		first--;
	for (int i = first; i < list_length(pending); i++)
	{
		PendingLine *line = list_nth(pending, i);

		audit_line_write(line->text, outcome);
		pfree(line);
	}
	pending = list_truncate(pending, first);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PARALLEL_COMMIT)
		settle(TopSubTransactionId, "OK");
	else if (event == XACT_EVENT_ABORT || event == XACT_EVENT_PARALLEL_ABORT)
		settle(TopSubTransactionId, "RolledBack");
	else if (event == XACT_EVENT_PREPARE)
		settle(TopSubTransactionId, "Uncommitted");
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
						SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		settle(subtransaction, "RolledBack");
}

void
audit_pending_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}
