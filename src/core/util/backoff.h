/* Pauses that double with each try, up to a limit. */
#ifndef DYNAMO_UTIL_BACKOFF_H
#define DYNAMO_UTIL_BACKOFF_H

/* Both pauses are in milliseconds. */
typedef struct Backoff
{
	int first;
	int longest;
} Backoff;

/* Returns the pause that follows this many earlier pauses. */
static inline int64
backoff_pause(Backoff backoff, int64 earlier_pauses)
{
	Assert(earlier_pauses >= 0);
	return Min((int64) backoff.first << Min(earlier_pauses, 31),
			   backoff.longest);
}

#endif
