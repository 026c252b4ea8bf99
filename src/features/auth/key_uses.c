/*
 * When each access key was last used.
 *
 * A read must not write, so uses are noted in shared memory, at most once a
 * second for each key and worker.  A task copies them to the catalog now and
 * then, so that a restart forgets little.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/auth/key_uses.h"

#define SLOT_COUNT 1024
#define STORE_INTERVAL (15 * USECS_PER_MINUTE)

typedef struct KeyUse
{
	TimestampTz created_at; /* tells a key from an earlier one of its id */
	TimestampTz used_at;
	TimestampTz stored_at; /* the use that the catalog has, or is to get */
	char id[KEY_ID_MAX_LENGTH + 1];
} KeyUse;

static struct
{
	LWLock lock;
	Oid database; /* the endpoint's */
	bool awaits_storing;
	int count;
	KeyUse uses[SLOT_COUNT];
} * shared;

static void
initialize(void)
{
	shared_lock_initialize(&shared->lock);
}

void
key_uses_init(void)
{
	shared_request("dynamo key uses", sizeof(*shared), &shared, initialize);
}

static KeyUse *
find_use(const char *id, TimestampTz created_at)
{
	for (int i = 0; shared->database == MyDatabaseId && i < shared->count; i++)
	{
		if (shared->uses[i].created_at == created_at &&
			strcmp(shared->uses[i].id, id) == 0)
			return &shared->uses[i];
	}
	return NULL;
}

/* Once all the slots are taken, a new key replaces the idlest. */
static KeyUse *
add_use(const AccessKey *key)
{
	KeyUse *use = shared->uses;

	if (shared->count < SLOT_COUNT)
		use += shared->count++;
	else
	{
		for (int i = 1; i < SLOT_COUNT; i++)
			use = shared->uses[i].used_at < use->used_at ? &shared->uses[i] :
														   use;
	}
	*use = (KeyUse){key->created_at, .stored_at = key->last_used_at};
	strlcpy(use->id, key->id, sizeof(use->id));
	return use;
}

void
key_use_note(AccessKey *key)
{
	TimestampTz now = GetCurrentStatementStartTimestamp();
	bool is_due;
	KeyUse *use;

	if (now / USECS_PER_SEC == key->noted_at / USECS_PER_SEC)
		return;
	key->noted_at = now;

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	shared->database = MyDatabaseId;
	use = find_use(key->id, key->created_at);
	use = use ? use : add_use(key);
	use->used_at = Max(use->used_at, now);
	is_due = now - use->stored_at >= STORE_INTERVAL && !RecoveryInProgress();
	if (is_due)
	{
		use->stored_at = now;
		shared->awaits_storing = true;
	}
	LWLockRelease(&shared->lock);

	if (is_due)
		task_wake(&key_uses_task);
}

TimestampTz
key_use_latest(const char *id, TimestampTz created_at)
{
	const KeyUse *use;
	TimestampTz used_at;

	LWLockAcquire(&shared->lock, LW_SHARED);
	use = find_use(id, created_at);
	used_at = use ? use->used_at : 0;
	LWLockRelease(&shared->lock);
	return used_at;
}

/* Returns true if any key has awaited storing since the last call. */
static bool
take_awaiting(void)
{
	bool any;

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	any = shared->awaits_storing && shared->database == MyDatabaseId;
	if (any)
		shared->awaits_storing = false;
	LWLockRelease(&shared->lock);
	return any;
}

/* A key that is being revoked is locked, and needs no record. */
static int64
store_uses(Work *work)
{
	if ((take_awaiting() || work->failures > 0) && !XactReadOnly)
		statement_run_internal(
			"UPDATE dynamo_internal.access_keys "
			"SET last_used_at = dynamo_internal.key_used_at(id, created_at) "
			"WHERE id IN (SELECT id FROM dynamo_internal.access_keys "
			"WHERE dynamo_internal.key_used_at(id, created_at) > "
			"coalesce(last_used_at, '-infinity') FOR UPDATE SKIP LOCKED)",
			NULL, NULL, NULL);
	return NEVER;
}

/* Nobody waits for this commit, so it must not wait for a standby. */
const Task key_uses_task = {
	.name = "access keys",
	.settings = TASK_SETTINGS("lock_timeout", "100ms", "synchronous_commit",
							  "off"),
	.pace = 1000,
	.quiet_contention = 60000,
	.batch = store_uses,
};
