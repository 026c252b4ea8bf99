/*
 * The reserved worker, which serves an assignment when no other process can be
 * had.
 *
 * A parallel query takes every place that is free as it starts, and keeps them
 * until it ends.  So one place must never be free, even while it passes from
 * one database to another.  The postmaster keeps the place of a worker that it
 * is going to restart, so this one leaves with exit code 1, and comes back at
 * once in no database.  The postmaster logs each such exit, which is why the
 * launcher tries it last.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#include "core/task/reserve.h"
#include "core/util/background.h"
#include "core/util/shared.h"

typedef struct Reserve
{
	LWLock lock;
	bool has_place;
	Latch *worker; /* NULL while it restarts */
	Wakeup offer;  /* it has no database while the worker is free */
} Reserve;

static Reserve *reserve;

static void
initialize(void)
{
	shared_lock_initialize(&reserve->lock);
}

void
reserve_init(void)
{
	shared_request("dynamo reserve", sizeof(Reserve), &reserve, initialize);
}

/*
 * Registering it at preload could take the place of an HTTP worker, or of an
 * extension that loads later.
 */
void
reserve_claim_place(void)
{
	BackgroundWorker worker;

	if (reserve->has_place)
		return;
	worker = background_describe("dynamo worker",
								 "dynamo_reserved_worker_main", 0);
	strlcpy(worker.bgw_name, "dynamo reserved worker", BGW_MAXLEN);
	worker.bgw_restart_time = 0;
	worker.bgw_notify_pid = MyProcPid;
	if (RegisterDynamicBackgroundWorker(&worker, NULL))
		reserve->has_place = true;
}

bool
reserve_offer(const Wakeup *wakeup)
{
	bool is_free;

	LWLockAcquire(&reserve->lock, LW_EXCLUSIVE);
	is_free = reserve->has_place && !OidIsValid(reserve->offer.database);
	if (is_free)
		reserve->offer = *wakeup;
	if (is_free && reserve->worker != NULL)
		SetLatch(reserve->worker);
	LWLockRelease(&reserve->lock);
	return is_free;
}

int
reserve_pid(void)
{
	int pid;

	LWLockAcquire(&reserve->lock, LW_SHARED);
	pid = reserve->worker != NULL ? reserve->worker->owner_pid : 0;
	LWLockRelease(&reserve->lock);
	return pid;
}

static void
detach(int exit_code, Datum unused)
{
	LWLockAcquire(&reserve->lock, LW_EXCLUSIVE);
	reserve->worker = NULL;
	reserve->offer.database = InvalidOid;
	LWLockRelease(&reserve->lock);
}

/*
 * After a crash the postmaster restarts the old reserved worker, and the
 * launcher may have registered another.  The second to come gives up its
 * place.
 */
static void
attach_or_exit(void)
{
	bool is_first;

	LWLockAcquire(&reserve->lock, LW_EXCLUSIVE);
	is_first = reserve->worker == NULL;
	if (is_first)
		reserve->worker = MyLatch;
	reserve->has_place = true;
	LWLockRelease(&reserve->lock);
	if (!is_first)
		proc_exit(0);
	before_shmem_exit(detach, (Datum) 0);
}

Wakeup
reserve_await_offer(void)
{
	attach_or_exit();
	for (;;)
	{
		Wakeup offer;

		LWLockAcquire(&reserve->lock, LW_SHARED);
		offer = reserve->offer;
		LWLockRelease(&reserve->lock);
		if (OidIsValid(offer.database))
			return offer;
		background_wait(-1);
	}
}
