/*
 * Keeps a role from going around a table's row-level security.
 *
 * PostgreSQL applies only the policies of the relation that a statement names.
 * But items are also in partitions, global indexes, the halves of a split,
 * TOAST tables and ANALYZE's samples, and pg_read_all_data and
 * pg_write_all_data have privileges on all of those.  Enabling row-level
 * security on each would not do, since a TOAST table or an index cannot have
 * it.  So hooks refuse them to every role that the table's policies bind.
 *
 * The hooks read only PostgreSQL's catalogs.  So there is nothing to keep in
 * step with ALTER TABLE, and they also work during a restore, on a Citus
 * worker, and in a database that is not yet updated.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_statistic_ext_data.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/plancat.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "core/store/row_security_guard.h"
#include "core/table/names.h"
#include "core/util/compat.h"
#include "core/util/role.h"
#include "core/util/str.h"

static ExecutorCheckPerms_hook_type next_check_permissions;
static get_relation_info_hook_type next_relation_info;
static object_access_hook_type next_object_access;

/*
 * Copies the relation's pg_class row.  Returns false if the relation is gone.
 */
static bool
read_class(Oid relid, FormData_pg_class *class)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		return false;
	memcpy(class, GETSTRUCT(tuple), CLASS_TUPLE_SIZE);
	ReleaseSysCache(tuple);
	return true;
}

static Oid
parent_of_toast_table(Oid relid)
{
	Relation dependencies = table_open(DependRelationId, AccessShareLock);
	Oid parent = InvalidOid;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(dependencies, DependDependerIndexId, true, NULL,
							  lengthof(keys), keys);
	while ((row = systable_getnext(scan)) != NULL)
	{
		Form_pg_depend dependency = (Form_pg_depend) GETSTRUCT(row);

		if (dependency->deptype == DEPENDENCY_INTERNAL)
			parent = dependency->refobjid;
	}
	systable_endscan(scan);
	table_close(dependencies, AccessShareLock);
	return parent;
}

/*
 * Returns true if name is a derived_name() of the table.  If both names were
 * shortened, they are matched by their digest.
 */
static bool
is_derived_from(const char *name, const char *table_relation)
{
	const char *digest = strchr(table_relation, '~');

	if (digest != NULL)
		return strstr(name, psprintf("%s#", digest)) != NULL;
	return str_starts_with(str_from_cstring(name),
						   str_from_cstring(derived_name(table_relation, "")));
}

/*
 * Returns the table with row-level security that a derived_name() belongs to.
 */
static Oid
secured_table_by_name(const FormData_pg_class *part)
{
	const char *name = NameStr(part->relname);
	int stem = (int) strcspn(name, "~#");
	Oid schema = get_namespace_oid(TABLE_SCHEMA, true);
	Oid table = InvalidOid;
	NameData bounds[2];
	ScanKeyData keys[2];
	Relation classes;
	SysScanDesc scan;
	HeapTuple row;

	if (name[stem] == '\0')
		return InvalidOid;
	namestrcpy(&bounds[0], psprintf("%.*s", stem, name));
	namestrcpy(&bounds[1],
			   psprintf("%.*s%s", stem, name, name[stem] == '~' ? "~" : ""));
	ScanKeyInit(&keys[0], Anum_pg_class_relname, BTGreaterEqualStrategyNumber,
				F_NAMEGE, NameGetDatum(&bounds[0]));
	ScanKeyInit(&keys[1], Anum_pg_class_relname, BTLessEqualStrategyNumber,
				F_NAMELE, NameGetDatum(&bounds[1]));

	classes = table_open(RelationRelationId, AccessShareLock);
	scan = systable_beginscan(classes, ClassNameNspIndexId, true, NULL,
							  lengthof(keys), keys);
	while ((row = systable_getnext(scan)) != NULL)
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(row);

		/* Any role that may create tables could forge a matching name. */
		if (class->relnamespace == schema && class->relrowsecurity &&
			class->relowner == part->relowner &&
			is_derived_from(name, NameStr(class->relname)))
			table = class->oid;
	}
	systable_endscan(scan);
	table_close(classes, AccessShareLock);
	return table;
}

/*
 * Returns the relation of ours whose row-level security protects this one's
 * data, which may be this one itself.  Returns InvalidOid if there is none.
 */
static Oid
secured_by(Oid relid)
{
	FormData_pg_class class;
	Oid table = InvalidOid;
	List *ancestors;

	check_stack_depth();
	if (relid < FirstNormalObjectId || !read_class(relid, &class))
		return InvalidOid;
	if (class.relkind == RELKIND_INDEX)
		return secured_by(IndexGetRelation(relid, true));
	if (class.relkind == RELKIND_TOASTVALUE)
		return secured_by(parent_of_toast_table(relid));
	if (OidIsValid(class.relrewrite)) /* also marks a split's halves */
		return secured_by(class.relrewrite);

	if (class.relnamespace == get_namespace_oid(INTERNAL_SCHEMA, true))
	{
		/*
		 * We take no lock on the table, which would have read invalidations.
		 */
		AcceptInvalidationMessages();
		ancestors = class.relispartition ? get_partition_ancestors(relid) :
										   NIL;
		table = ancestors != NIL ? secured_by(llast_oid(ancestors)) :
								   secured_table_by_name(&class);
	}
	else if (class.relnamespace != get_namespace_oid(TABLE_SCHEMA, true))
		return InvalidOid;
	return !OidIsValid(table) && class.relrowsecurity ? relid : table;
}

static bool
owns(Oid relid, Oid role)
{
	FormData_pg_class class;

	return read_class(relid, &class) &&
		   has_privs_of_role(role, class.relowner);
}

/*
 * Returns true if the role must be kept from the parts of a relation that
 * secured_by() found.  An owner could lift FORCE anyway, so the owner may get
 * in by turning row_security off, as pg_dump does.
 */
static bool
restricts(Oid secured, Oid role)
{
	return OidIsValid(secured) &&
		   check_enable_rls(secured, role, true) == RLS_ENABLED &&
		   (row_security || !owns(secured, role)) && extension_is_installed();
}

/* An old snapshot can still see the samples of a relation that is gone. */
bool
row_security_hides_samples(Oid relid)
{
	if (has_bypassrls_privilege(GetUserId()))
		return false;
	return restricts(secured_by(relid), GetUserId()) ||
		   !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid));
}

static bool
holds_samples(Oid relid)
{
	static const Oid catalogs[] = {StatisticRelationId,
								   StatisticExtDataRelationId};
	FormData_pg_class class;

	for (int i = 0; i < (int) lengthof(catalogs); i++)
	{
		if (relid == catalogs[i] ||
			(read_class(catalogs[i], &class) && relid == class.reltoastrelid))
			return true;
	}
	return false;
}

/*
 * Refuses the statistics catalogs to pg_read_all_data.  They always hold
 * samples of the extension's own tables, such as the streams' log, and neither
 * COPY nor a TOAST table can be filtered.
 */
static bool
check_samples(Oid relid, Oid role, bool report)
{
	if (!holds_samples(relid) || superuser_arg(role) ||
		!has_privs_of_role(role, ROLE_PG_READ_ALL_DATA) ||
		!extension_is_installed())
		return true;
	if (report)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", get_rel_name(relid)),
				errdetail("It can hold samples of hidden DynamoDB items, and "
						  "of credentials."),
				errhint("Use the view pg_stats."));
	return false;
}

/*
 * Checks a relation that a statement names.  A role of InvalidOid stands for
 * the current user.
 */
static bool
check_named(Oid relid, Oid role, bool report)
{
	Oid secured;

	if (role == BOOTSTRAP_SUPERUSERID) /* see waive_privileges() in plan.c */
		return true;
	if (!OidIsValid(role))
		role = GetUserId();
	if (relid < FirstNormalObjectId)
		return check_samples(relid, role, report);

	secured = secured_by(relid);
	if (secured == relid || !restricts(secured, role))
		return true;
	if (report)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", get_rel_name(relid)),
				errdetail("It is a part of table \"%s\", which has row-level "
						  "security.",
						  get_rel_name(secured)),
				errhint("Name that table instead."));
	return false;
}

/* PostgreSQL calls this for COPY too, and on each run of a saved plan. */
static bool
check_permissions(PERMISSION_HOOK_PARAMETERS)
{
	ListCell *cell;

	foreach(cell, checks)
	{
		const PermissionCheck *check = lfirst(cell);

		if (check->requiredPerms != 0 &&
			!check_named(check->relid, check->checkAsUser, report))
			return false;
	}
	return next_check_permissions == NULL ||
		   next_check_permissions(PERMISSION_HOOK_ARGUMENTS);
}

/* Returns the function may_see_samples(), or InvalidOid if it is missing. */
static Oid
sample_filter(void)
{
	Oid argument = OIDOID;

	if (!extension_is_installed())
		return InvalidOid;
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
						   CStringGetDatum("may_see_samples"),
						   PointerGetDatum(buildoidvector(&argument, 1)),
						   ObjectIdGetDatum(
							   get_namespace_oid(INTERNAL_SCHEMA, true)));
}

/*
 * Gives pg_statistic, and so pg_stats, what amounts to a row policy.  The
 * planner has yet to look at the entry's conditions.
 */
static void
filter_samples(PlannerInfo *root, Index position)
{
	RangeTblEntry *entry = root->simple_rte_array[position];
	Oid function = sample_filter();
	FuncExpr *call;

	if (!OidIsValid(function))
		return;
	call = makeFuncExpr(function, BOOLOID,
						list_make1(makeVar((int) position,
										   Anum_pg_statistic_starelid, OIDOID,
										   -1, InvalidOid, 0)),
						InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	entry->securityQuals = lappend(entry->securityQuals, list_make1(call));
	root->qual_security_level = Max(root->qual_security_level,
									list_length(entry->securityQuals));
}

/*
 * Checks a relation at planning time.  The executor's check would come too
 * late, because the planner passes a relation's samples to the query's
 * operators.  An owner is exempt here, since building an index also calls the
 * planner, as the owner.
 */
static void
check_planned(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *info)
{
	Oid role = OidIsValid(info->userid) ? info->userid : GetUserId();
	bool is_named = info->reloptkind == RELOPT_BASEREL ||
					!OidIsValid(
						root->append_rel_array[info->relid]->parent_reloid);

	if (is_named && !owns(relid, role))
		(void) check_named(relid, role, true);
	if (relid == StatisticRelationId)
		filter_samples(root, info->relid);
	if (next_relation_info != NULL)
		next_relation_info(root, relid, is_parent, info);
}

/*
 * Guards TRUNCATE, which ignores policies even if it names the table itself.
 */
static void
check_truncation(ObjectAccessType access, Oid catalog, Oid id, int column,
				 void *details)
{
	Oid secured = access == OAT_TRUNCATE ? secured_by(id) : InvalidOid;

	if (restricts(secured, GetUserId()) && !owns(secured, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to truncate table %s",
					   get_rel_name(id)),
				errdetail("Table \"%s\" has row-level security.",
						  get_rel_name(secured)),
				errhint("Use DELETE on that table."));
	if (next_object_access != NULL)
		next_object_access(access, catalog, id, column, details);
}

void
row_security_guard_init(void)
{
	next_check_permissions = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = check_permissions;
	next_relation_info = get_relation_info_hook;
	get_relation_info_hook = check_planned;
	next_object_access = object_access_hook;
	object_access_hook = check_truncation;
}
