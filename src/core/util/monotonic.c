/* A clock that never jumps, for deadlines and pauses. */
#include "postgres.h"

#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "core/util/monotonic.h"

void
monotonic_sleep(long milliseconds)
{
	(void) WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
					 PG_WAIT_EXTENSION);
	CHECK_FOR_INTERRUPTS();
}

int64
monotonic_now(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MILLISEC(now);
}

int64
monotonic_microseconds(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MICROSEC(now);
}

void
monotonic_advance(pg_atomic_uint64 *shared, int64 time)
{
	uint64 seen = pg_atomic_read_u64(shared);

	while (seen < (uint64) time &&
		   !pg_atomic_compare_exchange_u64(shared, &seen, time))
		continue;
}

int64
monotonic_until(int64 deadline)
{
	int64 left = deadline - monotonic_now();

	return Max(left, 0);
}
