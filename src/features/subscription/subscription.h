/*
 * The rows of dynamo_internal.subscriptions.  README.md explains the terms.
 *
 * Nothing here checks a privilege.
 */
#ifndef DYNAMO_SUBSCRIPTION_SUBSCRIPTION_H
#define DYNAMO_SUBSCRIPTION_SUBSCRIPTION_H

#include "core/table/table.h"
#include "features/auth/lockout.h"

/* A set of buckets is one word.  The count is part of the stored format. */
#define BUCKET_COUNT 64
#define MAX_PARALLELISM 10

#define DEFAULT_BATCH_SIZE 100
#define MAX_TIMEOUT_MS (15 * 60 * 1000)

/*
 * The nth item of a snapshot is at this position plus n, and so comes before
 * any of the stream's ordinals.
 */
#define SNAPSHOT_START (PG_INT64_MIN / 2)

/* How a lane has been failing.  It is stored as an array of bigint. */
typedef struct LaneState
{
	int64 failures;	   /* in a row */
	int64 attempts;	   /* how often its first record has failed alone */
	int64 batch_limit; /* or 0, for the subscription's batch_size */
	TimestampTz retry_at;
	int64 is_redriving; /* the batch that failed was of dead letters */
	int64 is_stuck;		/* no limit will end these failures */
} LaneState;

/* Where the records go: to a function, a URL or a Lambda function. */
typedef struct BatchReceiver
{
	const char *function; /* qualified and quoted */
	Oid function_owner;	  /* when the function was chosen */
	const char *url;
	const char *headers; /* see webhook.h */
	const char *lambda;
	const char *server;
} BatchReceiver;

/* Times are in milliseconds, and 0 stands for an option that is not set. */
typedef struct DeliveryOptions
{
	const Jsonb *filter;
	int batch_size;
	int batch_window;
	int timeout;
	int max_attempts;
	int max_record_age;
	int parallelism;
	bool paused;
} DeliveryOptions;

typedef struct Subscription
{
	const char *id;
	const char *table_name;
	bool table_is_deleted;
	bool lost_policies;
	const char *name;
	Oid role;
	Oid creator;		  /* see Principals */
	const char *settings; /* see core/task/kept_settings.h */
	const char *lockout;  /* NULL unless a role is locked out */

	BatchReceiver receiver;
	DeliveryOptions options;
	int revision; /* counts the changes that let the lanes start afresh */
	bool slow;	  /* see function_task.c */

	int64 stream_id;
	int64 positions[BUCKET_COUNT];
	LaneState lanes[MAX_PARALLELISM];
	TimestampTz snapshot_at;

	/* These sum up the positions and the lanes. */
	int64 checkpoint;
	int64 snapshot_left;
	int failures;

	const char *last_error;
	int64 total_failures;
	int64 total_dead_letters;

	/* subscription_read() leaves out the rest, which is dear to work out. */
	Oid table_owner; /* or the last one; InvalidOid once that is forgotten */
	int64 last_ordinal; /* in the log */
	bool has_redrives;
	bool ended;
	const char *broken_because; /* NULL unless it is broken */
} Subscription;

/* A function runs in a worker, and the others are sent requests. */
typedef enum ReceiverKind
{
	RECEIVER_FUNCTION,
	RECEIVER_REMOTE
} ReceiverKind;

static inline ReceiverKind
receiver_kind(const BatchReceiver *receiver)
{
	return receiver->function != NULL ? RECEIVER_FUNCTION : RECEIVER_REMOTE;
}

/*
 * Returns the subscriptions of that name.  The present table has at most one,
 * which comes first.  Those of deleted tables of the same name follow, the
 * latest first.
 */
extern List *subscriptions_named(const char *table_name, const char *name);

/*
 * Returns the subscriptions with records waiting, the longest unserved first.
 * Returns NIL while a restored server is on hold.
 */
extern List *subscriptions_pending(ReceiverKind kind);
extern bool subscriptions_are_pending(ReceiverKind kind);
extern bool subscriptions_exist(ReceiverKind kind);

typedef enum RowLock
{
	ROW_UNLOCKED,
	ROW_LOCKED,
	ROW_LOCKED_IF_FREE
} RowLock;

/* Returns NULL if the subscription is gone, or its row was not free. */
extern Subscription *subscription_read(const char *id, RowLock lock);

/*
 * Whoever changes a subscription, other than by a delivery, calls the first.
 * It keeps others from doing so, and new deliveries from starting.
 */
extern void subscription_begin_change(const char *id);
extern bool subscription_is_changed_here(const char *id);
extern bool subscription_is_changed_elsewhere(const char *id);

/*
 * Inserts a row with the names, role and settings, and sets the id.  Returns
 * false if the name is taken.  The next three functions store the rest.
 */
extern bool subscription_insert(Subscription *subscription,
								const Principals *principals);

/* Whoever chose the receiver becomes the creator. */
extern void subscription_store_receiver(const Subscription *subscription,
										const Principals *principals);
extern void subscription_store_options(const Subscription *subscription);

/*
 * Stores the stream, the checkpoint and the snapshot, under a new id, so that
 * a delivery under way is disregarded.
 */
extern void subscription_move(Subscription *subscription, const char *new_id);
extern char *subscription_new_id(void);

/* Lets the lanes start afresh. */
extern void subscription_retry_now(const Subscription *subscription);
extern void subscription_delete(const Subscription *subscription);

/*
 * Stores what a delivery has changed, in a row that it has locked.  error is
 * NULL unless it failed.
 */
extern void subscription_store_progress(const Subscription *subscription,
										TimestampTz at, bool delivered,
										const char *error);

/* Does the table's row-level security apply to a subscriber of that role? */
extern bool subscription_role_is_under_policies(const Table *table, Oid role);

/*
 * Marks the subscriptions of a table that is being dropped.  They go on to
 * read the rest of the stream.
 */
extern void subscriptions_outlive_table(const Table *table);

#endif
