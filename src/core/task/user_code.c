/*
 * Notices when a process is about to run code that a user has supplied.
 *
 * Such code can be reached through triggers, policies, constraints, indexes,
 * rules, domains and more.  Listing those would miss one.  But every function
 * that is not built in is looked up before its first call, and PostgreSQL then
 * asks needs_fmgr_hook about it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "commands/proclang.h"
#include "fmgr.h"
#include "utils/syscache.h"

#include "core/task/user_code.h"

static needs_fmgr_hook_type next_needs_hook;
static UserCode watched;
static void (*on_user_code)(void);

/*
 * A function in SQL has no state of its own, and whatever it calls is looked
 * up in turn.  Only a superuser can declare a function in C, so its claim to
 * be immutable can be believed.
 */
static bool
is_exempt(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc row;
	bool result;

	if (!HeapTupleIsValid(tuple))
		return false;
	row = (Form_pg_proc) GETSTRUCT(tuple);
	result = row->prolang == SQLlanguageId ||
			 row->prolang == INTERNALlanguageId ||
			 (watched == USER_CODE_STATEFUL &&
			  row->prolang == get_language_oid("plpgsql", true)) ||
			 (row->prolang == ClanguageId &&
			  (row->provolatile == PROVOLATILE_IMMUTABLE ||
			   row->prorettype == TABLE_AM_HANDLEROID ||
			   row->prorettype == INDEX_AM_HANDLEROID));
	ReleaseSysCache(tuple);
	return result;
}

/* Citus keeps connections, but lends each only to the role that made it. */
static bool
takes_part_in_our_work(Oid function)
{
	Oid extension = getExtensionOfObject(ProcedureRelationId, function);

	return OidIsValid(extension) &&
		   (extension == get_extension_oid("dynamo", true) ||
			extension == get_extension_oid("citus", true));
}

static bool
on_lookup(Oid function)
{
	if (!is_exempt(function) && !takes_part_in_our_work(function))
		on_user_code();
	return next_needs_hook != NULL && next_needs_hook(function);
}

void
user_code_watch(UserCode kind, void (*callback)(void))
{
	watched = kind;
	on_user_code = callback;
	next_needs_hook = needs_fmgr_hook;
	needs_fmgr_hook = on_lookup;
}
