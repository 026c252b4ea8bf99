/*
 * The rows of dynamo_internal.subscriptions.
 *
 * Nothing here checks a privilege, except subscription_check_url().
 */
#ifndef DYNAMO_SUBSCRIPTION_SUBSCRIPTION_H
#define DYNAMO_SUBSCRIPTION_SUBSCRIPTION_H

#include "core/table/table.h"
#include "features/auth/lockout.h"

typedef struct Subscription
{
	const char *id;
	const char *table_name;
	bool table_is_deleted;

	/*
	 * The table's owner, or its last owner; InvalidOid once that is forgotten.
	 */
	Oid table_owner;

	const char *name;
	Oid role;
	Oid creator;		  /* see Principals */
	const char *function; /* qualified and quoted; NULL if it has a URL */
	Oid function_owner;	  /* when the function was chosen */
	const char *url;
	const char *settings; /* see core/task/kept_settings.h */
	int batch_size;

	int64 stream_id;
	int64 checkpoint; /* the ordinal of the last record delivered */
	bool slow;		  /* runs in the slow task: see task.c */

	int failures; /* in a row */
	const char *last_error;
	int64 retry_in; /* milliseconds */

	bool ended;
	const char *broken_because; /* NULL unless it is broken */
	const char *paused_because; /* NULL unless it is paused */
} Subscription;

/*
 * Returns the subscriptions of that name.  The present table has at most one,
 * which comes first.  Those of deleted tables of the same name follow, the
 * latest first.
 */
extern List *subscriptions_named(const char *table_name, const char *name);

/*
 * Returns NULL if the subscription is gone, or another transaction has locked
 * it.
 */
extern Subscription *subscription_try_lock(const char *id);

/*
 * Returns the subscriptions with records waiting, the longest unserved first.
 * Returns NIL while a restored server is on hold.
 */
extern List *subscriptions_pending(void);
extern bool subscriptions_exist(void);

/* Returns false if the name is taken. */
extern bool subscription_insert(const Subscription *subscription,
								const Principals *principals);
extern void subscription_delete(const Subscription *subscription);

/* Does the table's row-level security apply to a subscriber of that role? */
extern bool subscription_role_is_under_policies(const Table *table, Oid role);

/*
 * Marks the subscriptions of a table that is being dropped.  They go on to
 * read the rest of the stream.
 */
extern void subscriptions_outlive_table(const Table *table);

/*
 * Stores the subscription's stream and checkpoint, under a new id, so that a
 * delivery under way is disregarded.
 */
extern void subscription_move(const Subscription *subscription);
extern void subscription_retry_now(const Subscription *subscription);

/* Whoever chose the function becomes the creator. */
extern void subscription_store_function(const Subscription *subscription,
										const Principals *principals);

/* The delivery tasks call these, with the subscription's row locked. */
extern void subscription_advance(const Subscription *subscription);
extern void subscription_set_slow(const Subscription *subscription);
extern void subscription_fail(const Subscription *subscription,
							  const char *error, int64 pause);

/* Refuses a role that may not make the server connect to a URL. */
extern void subscription_check_url(Oid role);

#endif
