/*
 * Preloaded into a server, this moves its wall clock by SKEW_HOURS.
 *
 * libfaketime would not do: it is off in a process that was forked from a
 * signal handler, as PostgreSQL 15's background workers are.
 */
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

static long skew;

__attribute__((constructor)) static void
read_skew(void)
{
	const char *hours = getenv("SKEW_HOURS");

	skew = hours ? strtol(hours, NULL, 10) * 3600 : 0;
}

int
gettimeofday(struct timeval *restrict now, void *restrict zone)
{
	struct timespec real;

	clock_gettime(CLOCK_REALTIME, &real);
	*now = (struct timeval){real.tv_sec + skew, real.tv_nsec / 1000};
	return 0;
}

time_t
time(time_t *result)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	if (result != NULL)
		*result = now.tv_sec;
	return now.tv_sec;
}
