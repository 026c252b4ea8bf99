/*
 * How far the WAL must be safe before a reply may be sent, or SQL may read.
 *
 * Keys hash to buckets, each holding the WAL position of the last commit that
 * wrote one of its keys.  A commit becomes visible before any callback can
 * learn its position, so the bucket also counts commits in progress.  After
 * reading, a reader checks that count first.  If the count is zero, every
 * commit that the reader saw has been recorded.  If not, the reader waits for
 * the end of the WAL.
 *
 * SQL waits only for HTTP's commits, which have a bucket of their own.  A SQL
 * session that turns off synchronous_commit has accepted that its commits are
 * seen early.
 *
 * A deposed leader has all of its own commits safe, and yet is out of date.
 * So a reply that needs the leader waits for one byte past the end of the WAL.
 * Standbys can confirm that byte only if they still followed this server after
 * the request came.  Any later record will do, and the flusher adds one if
 * needed.  README.md has the full argument.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xloginsert.h"
#include "access/xlogrecovery.h"
#include "catalog/pg_control.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/condition_variable.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "core/durability/durability.h"
#include "core/durability/standby_wait.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "core/util/shared.h"
#include "core/util/utility.h"

#define KEY_BUCKETS 16384
#define BUCKET_ANY KEY_BUCKETS		  /* every write marks it */
#define BUCKET_ALL (KEY_BUCKETS + 1)  /* every read looks at it */
#define BUCKET_HTTP (KEY_BUCKETS + 2) /* every write over HTTP marks it */

/* These are for the other tables that HTTP requests' triggers write. */
#define FIRST_RELATION_BUCKET (KEY_BUCKETS + 3)
#define RELATION_BUCKETS 4096

/* A transaction that touches more buckets counts as touching them all. */
#define SET_MAX_BUCKETS 128

typedef struct KeyBucket
{
	pg_atomic_uint64 last_commit;
	pg_atomic_uint32 committing;
} KeyBucket;

typedef struct DurabilityState
{
	pg_atomic_uint64 requested;
	pg_atomic_uint64 reached;

	/* Setting the latch of a process that has gone does no harm. */
	Latch *volatile flusher;
	Latch *volatile subscribers[HTTP_MAX_WORKERS];

	ConditionVariable reached_moved;

	volatile bool recovery_is_noted;

	KeyBucket buckets[FIRST_RELATION_BUCKET + RELATION_BUCKETS];
} DurabilityState;

typedef struct BucketSet
{
	bool everything;
	int count;
	uint16 buckets[SET_MAX_BUCKETS + 2];
} BucketSet;

static DurabilityState *shared;
static BucketSet written;
static BucketSet seen;
static int marked; /* written buckets that count us as committing */
static XLogRecPtr own_commit;

/*
 * Buckets of the relations this transaction wrote, in TopTransactionContext.
 */
static List *written_relations;

/* The furthest WAL position that this process knows to be durable. */
static XLogRecPtr awaited;

static bool serves_http;
static bool needs_leader;
static bool joined_in_recovery; /* until we notice the promotion */

static void
advance(pg_atomic_uint64 *position, XLogRecPtr to)
{
	uint64 current = pg_atomic_read_u64(position);

	while (current < to &&
		   !pg_atomic_compare_exchange_u64(position, &current, to))
		continue;
}

static void
set_add(BucketSet *set, uint32 key_hash)
{
	uint16 bucket = key_hash % KEY_BUCKETS;

	/* One operation often notes its key several times. */
	if (set->count > 0 && set->buckets[set->count - 1] == bucket)
		return;
	if (set->count >= SET_MAX_BUCKETS)
		set->everything = true;
	else
		set->buckets[set->count++] = bucket;
}

static void
set_clear(BucketSet *set)
{
	set->everything = false;
	set->count = 0;
}

static void
enter_bucket(int number)
{
	pg_atomic_fetch_add_u32(&shared->buckets[number].committing, 1);
}

static void
leave_bucket(int number, XLogRecPtr position)
{
	advance(&shared->buckets[number].last_commit, position);
	pg_atomic_fetch_sub_u32(&shared->buckets[number].committing, 1);
}

static void
start_commit(void)
{
	const ListCell *cell;

	if (written.everything)
	{
		written.count = 0;
		written.buckets[written.count++] = BUCKET_ALL;
	}
	written.buckets[written.count++] = BUCKET_ANY;
	if (serves_http)
		written.buckets[written.count++] = BUCKET_HTTP;
	for (int i = 0; i < written.count; i++)
		enter_bucket(written.buckets[i]);
	foreach(cell, written_relations)
		enter_bucket(lfirst_int(cell));
	marked = written.count;
}

static void
finish_commit(XLogRecPtr position)
{
	const ListCell *cell;

	for (int i = 0; i < marked; i++)
		leave_bucket(written.buckets[i], position);
	foreach(cell, marked > 0 ? written_relations : NIL)
		leave_bucket(lfirst_int(cell), position);
	marked = 0;
	written_relations = NIL;

	/*
	 * Note the commit even if no item changed: a trigger may have written
	 * elsewhere.
	 */
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		own_commit = Max(own_commit, position);
	set_clear(&written);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT &&
		(written.everything || written.count > 0 ||
		 written_relations != NIL) &&
		TransactionIdIsValid(GetTopTransactionIdIfAny()))
		start_commit();
	else if (event == XACT_EVENT_COMMIT)
		finish_commit(XactLastCommitEnd);
	else if (event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		finish_commit(InvalidXLogRecPtr);
}

/*
 * Tracks COMMIT PREPARED, which calls no transaction callback.  Its keys are
 * no longer known, so it counts as writing them all.  If it fails, it does so
 * inside a transaction, so the abort callback always cleans up.
 */
static void
around_utility(const Utility *utility)
{
	bool commits = utility_commits_prepared(utility) && utility->top_level &&
				   !IsTransactionBlock();

	if (commits)
	{
		durability_note_write_of_all();
		start_commit();
	}
	utility_run(utility);
	if (commits)
		finish_commit(XactLastRecEnd);
}

static void
initialize(void)
{
	pg_atomic_init_u64(&shared->requested, 0);
	pg_atomic_init_u64(&shared->reached, 0);
	ConditionVariableInit(&shared->reached_moved);
	for (int i = 0; i < (int) lengthof(shared->buckets); i++)
	{
		pg_atomic_init_u64(&shared->buckets[i].last_commit, 0);
		pg_atomic_init_u32(&shared->buckets[i].committing, 0);
	}
}

void
durability_init(void)
{
	shared_request("dynamo durability", sizeof(DurabilityState), &shared,
				   initialize);
	RegisterXactCallback(on_transaction_event, NULL);
	utility_wrap(around_utility);
}

bool
durability_is_tracked(void)
{
	return shared != NULL;
}

void
durability_note_write(uint32 key_hash)
{
	set_add(&written, key_hash);
}

void
durability_note_write_of_all(void)
{
	written.everything = true;
}

static int
bucket_of_relation(Oid relid)
{
	return FIRST_RELATION_BUCKET + (int) (relid % RELATION_BUCKETS);
}

void
durability_note_write_of_relation(Oid relid)
{
	MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);

	written_relations = list_append_unique_int(written_relations,
											   bucket_of_relation(relid));
	MemoryContextSwitchTo(outer);
}

void
durability_note_read(uint32 key_hash)
{
	set_add(&seen, key_hash);
	if (shared != NULL)
		__builtin_prefetch(&shared->buckets[key_hash % KEY_BUCKETS]);
}

void
durability_note_read_of_all(void)
{
	seen.everything = true;
}

void
durability_note_need_of_leader(void)
{
	needs_leader = true;
}

/*
 * Makes every read wait for the WAL that recovery replayed, which is on this
 * server's disk but perhaps on no standby's.
 */
static void
note_recovered(XLogRecPtr position)
{
	advance(&shared->buckets[BUCKET_ALL].last_commit, position);
}

/*
 * Any commit from before the start or the promotion may have come over HTTP.
 * After a clean shutdown nothing was replayed, so the first process to get
 * here takes the end of the WAL.
 */
static void
note_earlier_http_commits(void)
{
	XLogRecPtr position;

	if (shared->recovery_is_noted)
		return;
	position = GetXLogReplayRecPtr(NULL);
	if (position == InvalidXLogRecPtr)
		position = GetFlushRecPtr(NULL);
	note_recovered(position);
	advance(&shared->buckets[BUCKET_HTTP].last_commit, position);
	pg_write_barrier();
	shared->recovery_is_noted = true;
}

void
durability_join(void)
{
	serves_http = true;
	joined_in_recovery = RecoveryInProgress();
	if (!joined_in_recovery)
		note_earlier_http_commits();
}

void
durability_subscribe(int worker)
{
	Assert(worker >= 0 && worker < HTTP_MAX_WORKERS);
	shared->subscribers[worker] = MyLatch;
	durability_join();
	if (!joined_in_recovery)
		note_recovered(GetFlushRecPtr(NULL));
}

bool
durability_commits_early(void)
{
	return serves_http;
}

void
durability_begin(void)
{
	set_clear(&seen);
	own_commit = InvalidXLogRecPtr;
	needs_leader = false;
}

/*
 * The insert position skips a new page's header, which cannot be flushed yet,
 * so this steps back over the header.
 */
XLogRecPtr
durability_end_of_wal(void)
{
	XLogRecPtr next = GetXLogInsertRecPtr();
	uint64 header = XLogSegmentOffset(next, wal_segment_size) < XLOG_BLCKSZ ?
						SizeOfXLogLongPHD :
						SizeOfXLogShortPHD;

	return next % XLOG_BLCKSZ == header ? next - header : next;
}

/*
 * The record is marked unimportant, so that it causes no checkpoint and no WAL
 * segment switch for archiving.
 */
XLogRecPtr
durability_extend_wal(void)
{
	char nothing = 0;

	XLogBeginInsert();
	XLogRegisterData(&nothing, sizeof(nothing));
	XLogSetRecordFlags(XLOG_MARK_UNIMPORTANT);
	return XLogInsert(RM_XLOG_ID, XLOG_NOOP);
}

static XLogRecPtr
last_commit_in(int number)
{
	KeyBucket *bucket = &shared->buckets[number];

	if (pg_atomic_read_u32(&bucket->committing) > 0)
		return durability_end_of_wal();
	pg_read_barrier();
	return pg_atomic_read_u64(&bucket->last_commit);
}

XLogRecPtr
durability_needed(void)
{
	XLogRecPtr needed = own_commit;

	if (joined_in_recovery)
	{
		if (RecoveryInProgress())
			return InvalidXLogRecPtr;
		note_recovered(GetXLogReplayRecPtr(NULL));
		joined_in_recovery = false;
	}

	/*
	 * A request's own commit is newer than the request, so it already proves
	 * leadership.
	 */
	if (needs_leader && own_commit == InvalidXLogRecPtr &&
		(standbys_are_named() || ConfigReloadPending))
		return durability_end_of_wal() + 1;

	pg_memory_barrier();
	if (seen.everything)
	{
		seen.count = 0;
		seen.buckets[seen.count++] = BUCKET_ANY;
	}
	seen.buckets[seen.count++] = BUCKET_ALL;
	for (int i = 0; i < seen.count; i++)
	{
		XLogRecPtr last = last_commit_in(seen.buckets[i]);

		needed = Max(needed, last);
	}
	return needed;
}

void
durability_request(XLogRecPtr position)
{
	Latch *flusher;

	advance(&shared->requested, position);
	pg_memory_barrier();
	flusher = shared->flusher;
	if (flusher != NULL)
		SetLatch(flusher);
}

XLogRecPtr
durability_reached(void)
{
	return pg_atomic_read_u64(&shared->reached);
}

static bool
is_our_worker(void)
{
	return MyBgworkerEntry != NULL &&
		   strcmp(MyBgworkerEntry->bgw_library_name, "dynamo") == 0;
}

bool
durability_is_pending(void)
{
	KeyBucket *bucket;

	/* The primary sends a standby only what it has flushed. */
	if (shared == NULL || is_our_worker() || RecoveryInProgress())
		return false;
	note_earlier_http_commits();

	bucket = &shared->buckets[BUCKET_HTTP];
	pg_read_barrier();
	if (pg_atomic_read_u32(&bucket->committing) > 0)
		return true;
	pg_read_barrier();
	awaited = Max(awaited, durability_reached());
	return pg_atomic_read_u64(&bucket->last_commit) > awaited;
}

/*
 * Waits for the standbys inside a SQL statement.  SyncRepWaitForLSN() will not
 * do, because it treats a cancel as the standbys' answer.  This reads their
 * position directly, so as not to depend on the flusher.  The flusher only
 * ends the wait sooner, or ends it if the standbys are no longer named.
 */
static void
await_standbys_in_statement(XLogRecPtr position, const char *what)
{
	int64 deadline = monotonic_now() + setting_http_request_timeout;

	durability_request(position);
	while (durability_reached() < position && !standbys_have(position))
	{
		if (monotonic_now() >= deadline)
			ereport(
				ERROR,
				errexception(EXC_UNAVAILABLE,
							 "The synchronous standbys have not confirmed %s",
							 what),
				errhint("Check pg_stat_replication. The wait is limited "
						"by dynamo.http_request_timeout."));
		(void) ConditionVariableTimedSleep(&shared->reached_moved,
										   STANDBY_RECHECK_MILLISECONDS,
										   WAIT_EVENT_SYNC_REP);
	}
	ConditionVariableCancelSleep();
}

static void
await_position(XLogRecPtr position)
{
	if (position <= awaited)
		return;
	XLogFlush(position);
	if (standbys_are_named())
	{
		/*
		 * We cannot wait under a buffer lock, which a btree holds while it
		 * checks for duplicates.
		 */
		if (!INTERRUPTS_CAN_BE_PROCESSED())
			return;
		await_standbys_in_statement(position,
									"a write that this statement would see");
	}
	awaited = position;
}

void
durability_await_all(void)
{
	Assert(durability_is_tracked());
	await_position(last_commit_in(BUCKET_HTTP));
}

void
durability_await_key(uint32 key_hash)
{
	XLogRecPtr of_key = last_commit_in((int) (key_hash % KEY_BUCKETS));
	XLogRecPtr of_all = last_commit_in(BUCKET_ALL);
	XLogRecPtr of_http = last_commit_in(BUCKET_HTTP);

	await_position(Min(Max(of_key, of_all), of_http));
}

void
durability_await_relation(Oid relid)
{
	Assert(durability_is_tracked());
	await_position(last_commit_in(bucket_of_relation(relid)));
}

void
durability_prove_leadership(void)
{
	if (shared != NULL && !is_our_worker() && standbys_are_named())
		await_standbys_in_statement(durability_end_of_wal() + 1,
									"that this server is still their primary");
}

void
durability_serve(void)
{
	shared->flusher = MyLatch;
	pg_memory_barrier();
}

XLogRecPtr
durability_requested(void)
{
	return pg_atomic_read_u64(&shared->requested);
}

void
durability_publish(XLogRecPtr position)
{
	advance(&shared->reached, position);
	ConditionVariableBroadcast(&shared->reached_moved);
	for (int i = 0; i < setting_http_workers; i++)
	{
		Latch *subscriber = shared->subscribers[i];

		if (subscriber != NULL)
			SetLatch(subscriber);
	}
}
