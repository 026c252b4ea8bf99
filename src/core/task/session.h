/*
 * Transactions in a background worker, which may run users' code.
 *
 * A worker must never lend that code its own privileges, nor let it leave
 * anything behind for the next transaction.
 */
#ifndef DYNAMO_TASK_SESSION_H
#define DYNAMO_TASK_SESSION_H

/* Connects to a database by its name, or if that is NULL by its OID. */
extern void session_connect(const char *database, Oid database_id);

/*
 * Has each later transaction first lock the extension, as DROP EXTENSION does.
 * The two would otherwise lock its tables in different orders, and deadlock.
 */
extern void session_always_lock_extension(void);

/*
 * Code such as dblink keeps state in its process.  Once one role has run such
 * code here, a transaction in which another role would is rolled back, and
 * replace() is called.  If that returns, session_run() returns the error.
 */
extern void session_keep_roles_apart(void (*replace)(void));

/*
 * Runs work in a transaction of its own, in the current memory context.
 * Returns NULL once it has committed, or else the error.  The work starts as
 * the bootstrap superuser, so it must call session_become() or role_enter()
 * before it does anything that could run a user's code.
 */
extern ErrorData *session_run(void (*work)(void *context), void *context);

/*
 * Takes a role for the rest of the transaction, deferred triggers included.
 * Only the role's custom settings apply, such as app.tenant.
 */
extern void session_become(Oid role);

/*
 * The same for work that the role has asked for.  Its row policies must decide
 * as they do in its sessions, so this takes search_path and the like too.
 */
extern void session_become_requester(Oid role);

/* The same for a request, which has all the settings of the role's login. */
extern void session_log_in(Oid role);

/*
 * Call this after taking a role for an access key or a subscription.  It names
 * the member who created that, which may be InvalidOid.
 */
extern void session_attribute_to(Oid creator);

/* Returns that creator, if there is one, or else the session's user. */
extern Oid session_responsible_user(void);

/* Has a worker taken a role without saying who is behind the work? */
extern bool session_is_unattributed(void);

/* Has this process called session_connect()? */
extern bool session_is_worker(void);

#endif
