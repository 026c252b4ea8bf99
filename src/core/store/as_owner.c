/*
 * Reaching a table with its owner's privileges, in a session that another role
 * controls.
 *
 * A statement normally runs as the owner.  Under row-level security it stays
 * the caller's, so that PostgreSQL chooses the caller's policies and
 * current_user names the caller in them.  Only the check of privileges on the
 * table is then made as the owner: see plan.c.
 *
 * Either way this is a security-restricted operation, so PostgreSQL refuses a
 * deferred trigger, which would run at commit under the caller's search_path.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/rls.h"

#include "core/store/as_owner.h"
#include "core/util/exception.h"

Table *
table_as_owner(Table *table)
{
	static TablePrivate owners_copy = {sizeof(Table *)};
	Table **copy = table_private(table, &owners_copy);

	/* Citus would check the caller's privileges again on each node. */
	if (table->has_policies && table->distributed)
		ereport(ERROR,
				errexception(EXC_ACCESS_DENIED,
							 "Table %s is distributed and has row-level "
							 "security, so an IAM policy cannot take the "
							 "place of grants on it",
							 table->name));
	if (table->as_owner)
		return table;
	if (*copy == NULL)
	{
		*copy = table_duplicate(table);
		(*copy)->as_owner = true;
	}
	return *copy;
}

/*
 * Removes values from an error, because an IAM policy can hide attributes.  A
 * violated constraint shows the owner the whole row, and a failed cast quotes
 * its value.
 */
static void
withhold_values(void *unused)
{
	int category = ERRCODE_TO_CATEGORY(geterrcode());

	if (category == ERRCODE_DATA_EXCEPTION)
		errmsg("a trigger, constraint or other expression on the table cannot "
			   "take one of the item's values");
	if (category != ERRCODE_SUCCESSFUL_COMPLETION &&
		category != ERRCODE_WARNING &&
		category !=
			ERRCODE_TO_CATEGORY(exception_form(EXC_VALIDATION)->sqlstate))
		errdetail("Details are withheld from a role that a policy admits.");
}

void
owner_switch_enter(OwnerSwitch *owner_switch, Oid role)
{
	owner_switch->outer = role_enter(role);

	/* Users' code runs here, so FORCE ROW LEVEL SECURITY must hold. */
	SetUserIdAndSecContext(role, SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	owner_switch->on_error = (ErrorContextCallback){error_context_stack,
													withhold_values};
	error_context_stack = &owner_switch->on_error;
}

void
owner_switch_leave(const OwnerSwitch *owner_switch)
{
	error_context_stack = owner_switch->on_error.previous;
	role_leave(owner_switch->outer);
}

static bool
session_has_temporary_objects(void)
{
	Oid schema;
	Oid toast_schema;
	Relation dependencies;
	ScanKeyData keys[2];
	SysScanDesc scan;
	bool found;

	GetTempNamespaceState(&schema, &toast_schema);
	if (!OidIsValid(schema))
		return false;
	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(NamespaceRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(schema));
	dependencies = table_open(DependRelationId, AccessShareLock);
	scan = systable_beginscan(dependencies, DependReferenceIndexId, true, NULL,
							  lengthof(keys), keys);
	found = HeapTupleIsValid(systable_getnext(scan));
	systable_endscan(scan);
	table_close(dependencies, AccessShareLock);
	return found;
}

/*
 * Refuses to run the table's triggers or policies in a session with temporary
 * objects.  Every search_path includes pg_temp, so the caller could capture an
 * unqualified name in the owner's code with a table and trigger of its own.
 */
static void
refuse_temporary_objects(const Table *table, bool writes)
{
	bool runs_code = (writes && table->has_triggers) ||
					 (table->has_policies &&
					  check_enable_rls(table->relid, InvalidOid, true) ==
						  RLS_ENABLED);

	if (runs_code && session_has_temporary_objects())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot run the triggers or row-level security of "
					   "table %s for an IAM policy in a session that has "
					   "temporary objects",
					   table->name),
				errhint("Drop them with DISCARD TEMP."));
}

void
as_owner_begin(OwnerSwitch *owner_switch, const Table *table, bool writes)
{
	if (!table->as_owner)
		return;
	refuse_temporary_objects(table, writes);
	owner_switch_enter(owner_switch,
					   table->has_policies ? GetUserId() : table->owner);
}

void
as_owner_end(const OwnerSwitch *owner_switch, const Table *table)
{
	if (table->as_owner)
		owner_switch_leave(owner_switch);
}
