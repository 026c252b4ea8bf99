/*
 * Transactions in a background worker, which may run users' code.
 *
 * Each starts as the bootstrap superuser, with no role's settings, whatever
 * the one before it did.  The role that it then takes becomes the session's
 * user, so there is nothing above it to reset to, and
 * SECURITY_LOCAL_USERID_CHANGE, held through commit, makes PostgreSQL refuse
 * SET ROLE and SET SESSION AUTHORIZATION.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "commands/prepare.h"
#include "commands/sequence.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/portal.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"

#include "core/durability/durability.h"
#include "core/task/session.h"
#include "core/task/user_code.h"
#include "core/util/background.h"
#include "core/util/catch.h"
#include "core/util/compat.h"
#include "core/util/config.h"
#include "core/util/role_settings.h"
#include "core/util/utility.h"

/* Only a utility statement can make what discard_objects() removes. */
static bool ran_utility;

/* The level to which settings return before commit, or 0. */
static int guc_level;

static bool is_connected;
static bool locks_extension;

/* These last for one transaction: see session_attribute_to(). */
static bool is_unattributed;
static Oid responsible_member;

/* See session_keep_roles_apart(). */
static Oid bound_role;
static bool met_other_roles_state;
static void (*replace_process)(void);

static NORETURN void
refuse_to_share_process(void)
{
	met_other_roles_state = true;
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("the worker has run another role's code, and cannot be "
				   "replaced until that role's work is done"));
}

static void
bind_to_role(void)
{
	if (!OidIsValid(bound_role))
		bound_role = GetSessionUserId();
	if (bound_role != GetSessionUserId())
		refuse_to_share_process();
}

void
session_keep_roles_apart(void (*replace)(void))
{
	replace_process = replace;
	user_code_watch(USER_CODE_STATEFUL, bind_to_role);
}

static void
around_utility(const Utility *utility)
{
	if (!IsA(utility->node, VariableSetStmt))
	{
		ran_utility = true;
		durability_note_write_of_all();
	}
	utility_run(utility);
}

/* This comes after the deferred triggers, the last of users' code to run. */
static void
on_transaction_event(XactEvent event, void *unused)
{
	/* Users' code can trap the refusal. */
	if (event == XACT_EVENT_PRE_COMMIT && met_other_roles_state)
		refuse_to_share_process();
	if (event == XACT_EVENT_PRE_COMMIT && guc_level > 0)
	{
		AtEOXact_GUC(false, guc_level);
		guc_level = 0;
	}
}

/* Our guarantees rest on these, or another value would end the process. */
static void
fix_settings(void)
{
	background_set("default_transaction_isolation", "read committed");
	background_set("synchronous_commit", "on");
	background_set("client_encoding", GetDatabaseEncodingName());
	background_set("exit_on_error", "off");
	if (GetConfigOption("transaction_timeout", true, false) != NULL)
		background_set("transaction_timeout", "0");
}

static void
set_session_user(Oid role, bool is_superuser)
{
	SetUserIdAndSecContext(GetSessionUserId(), 0);
	if (role != GetSessionUserId() ||
		is_superuser != GetSessionUserIsSuperuser())
		SetSessionAuthorization(role, is_superuser);
}

void
session_connect(const char *database, Oid database_id)
{
	role_settings_before_connect();
	if (database != NULL)
		BackgroundWorkerInitializeConnection(database, NULL, 0);
	else
		BackgroundWorkerInitializeConnectionByOid(database_id, InvalidOid, 0);

	fix_settings();
	role_settings_after_connect();
	is_connected = true;
	utility_wrap(around_utility);
	RegisterXactCallback(on_transaction_event, NULL);
}

static void
become(Oid role, RoleSettingsScope scope)
{
	set_session_user(role, superuser_arg(role));
	SetUserIdAndSecContext(role, SECURITY_LOCAL_USERID_CHANGE);
	role_settings_apply(role, scope);
	is_unattributed = true;
	responsible_member = InvalidOid;
}

void
session_become(Oid role)
{
	become(role, ROLE_SETTINGS_CUSTOM);
}

void
session_become_requester(Oid role)
{
	become(role, ROLE_SETTINGS_SEMANTIC);
}

void
session_log_in(Oid role)
{
	become(role, ROLE_SETTINGS_ALL);

	/* The transaction started under the database's default. */
	XactReadOnly = DefaultXactReadOnly || TransactionStartedDuringRecovery();
}

void
session_attribute_to(Oid creator)
{
	is_unattributed = false;
	responsible_member = creator;
}

Oid
session_responsible_user(void)
{
	return OidIsValid(responsible_member) ? responsible_member :
											GetSessionUserId();
}

bool
session_is_unattributed(void)
{
	return is_unattributed;
}

void
session_always_lock_extension(void)
{
	locks_extension = true;
}

static void
lock_extension(void)
{
	Oid extension = get_extension_oid("dynamo", true);

	if (OidIsValid(extension))
		LockDatabaseObject(ExtensionRelationId, extension, 0, AccessShareLock);
}

typedef struct SessionWork
{
	Callback work;
	void *context;
} SessionWork;

static void
run_transaction(void *context)
{
	const SessionWork *call = context;
	MemoryContext memory = CurrentMemoryContext;

	set_session_user(BOOTSTRAP_SUPERUSERID, true);
	SetCurrentStatementStartTimestamp();
	role_settings_start_transaction();
	if (locks_extension)
		lock_extension();
	guc_level = NewGUCNestLevel();
	PushActiveSnapshot(GetTransactionSnapshot());
	MemoryContextSwitchTo(memory);
	call->work(call->context);
	PopActiveSnapshot();
	CommitTransactionCommand();
}

/* An error here ends the worker, which discards everything too. */
static void
discard_objects(void)
{
	ran_utility = false;
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	config_set_local("lock_timeout", "0");
	PortalHashTableDeleteAll();
	DropAllPreparedStatements();
	ResetTempTableNamespace();
	PopActiveSnapshot();
	CommitTransactionCommand();
}

ErrorData *
session_run(void (*work)(void *context), void *context)
{
	MemoryContext memory = CurrentMemoryContext;
	ErrorData *error;
	bool needs_new_process;

	Assert(is_connected && !IsTransactionState());
	error = catch_error(run_transaction, &(SessionWork){work, context});
	HOLD_INTERRUPTS();
	if (error != NULL)
		AbortOutOfAnyTransaction();

	disable_timeout(STATEMENT_TIMEOUT, false);
	disable_timeout(LOCK_TIMEOUT, false);
	QueryCancelPending = false;
	guc_level = 0;
	session_attribute_to(InvalidOid);
	needs_new_process = met_other_roles_state;
	met_other_roles_state = false;

	SetUserIdAndSecContext(GetSessionUserId(), 0);
	LockReleaseSession(USER_LOCKMETHOD);
	ResetSequenceCaches();
	if (ran_utility)
		discard_objects();
	RESUME_INTERRUPTS();

	MemoryContextSwitchTo(memory);
	if (needs_new_process)
		replace_process();
	return error;
}

bool
session_is_worker(void)
{
	return is_connected;
}
