/* When a table's failed expiry is tried again: see dynamo_ttl_status. */
#ifndef DYNAMO_TTL_RETRY_H
#define DYNAMO_TTL_RETRY_H

/* Times are in seconds since 1970, like those of items; 0 is none. */
typedef struct ExpiryRetry
{
	/*
	 * Items that expired before kept_until are not tried again until retry_at.
	 * If kept_until is 0, the index build is what waits.
	 */
	double kept_until;
	double retry_at;
} ExpiryRetry;

static inline bool
expiry_retry_is_set(ExpiryRetry retry)
{
	return retry.kept_until != 0 || retry.retry_at != 0;
}

/* Returns the present time, in seconds since 1970. */
extern double expiry_now(void);

/* Returns zeros if nothing awaits a retry. */
extern ExpiryRetry expiry_retry_read(const char *table_name);

/* Writing zeros removes the retry. */
extern void expiry_retry_write(const char *table_name, ExpiryRetry retry);

#endif
