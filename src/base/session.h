/*
 * Transactions in a background worker, which may run users' code.
 *
 * A worker must never lend that code its own privileges, nor let it leave
 * anything behind for the next transaction.
 */
#ifndef DYNAMO_SESSION_H
#define DYNAMO_SESSION_H

/* By name, or else by OID. */
extern void session_connect(const char *database, Oid database_id);

/*
 * Runs work in a transaction of its own, in the current memory context.
 * Returns NULL once it has committed, or else the error.  The work starts as
 * the bootstrap superuser, so it must call session_become() or role_enter()
 * before it does anything that could run a user's code.
 */
extern ErrorData *session_run(void (*work)(void *context), void *context);

/*
 * For the rest of the transaction, its deferred triggers included.  Of the
 * role's settings, background work takes only custom ones such as app.tenant.
 */
extern void session_become(Oid role);

/* The same for a request, which has all the settings of the role's login. */
extern void session_log_in(Oid role);

/* Might the same work succeed if it is simply tried again? */
extern bool session_error_is_contention(const ErrorData *error);

/* Writes a caught error to the server's log. */
extern void session_log_error(const ErrorData *error);

#endif
