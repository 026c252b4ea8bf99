/*
 * Tells Linux which processes should get a core soon after they wake.
 *
 * Neither hint changes a process's share of the CPU, so neither needs a
 * privilege, or can starve the holder of a lock.  They are only hints, and a
 * refusal is no error.
 */
#include "postgres.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "http/scheduling.h"

/* This is the shortest that Linux allows, and fits a few keyed requests. */
#define SHORT_SLICE_NANOSECONDS (100 * 1000)

/* The niceness stays, and so does a policy that an administrator has chosen.
 */
static void
hint(int policy, uint64 slice)
{
	struct sched_attr wanted = {0};

	if (syscall(SYS_sched_getattr, 0, &wanted, sizeof(wanted), 0) != 0 ||
		wanted.sched_policy != SCHED_NORMAL)
		return;
	wanted.sched_policy = policy;
	wanted.sched_runtime = slice;
	(void) syscall(SYS_sched_setattr, 0, &wanted, 0);
}

/*
 * A process that wakes on a busy core often waits out the other's time slice,
 * which lasts milliseconds.  Since Linux 6.12, one with a shorter slice goes
 * first.  Older kernels ignore the length.
 */
void
scheduling_go_first(void)
{
	hint(SCHED_NORMAL, SHORT_SLICE_NANOSECONDS);
}

/* Otherwise an executor would take the core from the worker that woke it. */
void
scheduling_wait_for_turn(void)
{
	hint(SCHED_BATCH, 0);
}
