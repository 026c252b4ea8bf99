/* When a table's failed expiry is tried again: see dynamo_ttl_status. */
#ifndef DYNAMO_TTL_RETRY_H
#define DYNAMO_TTL_RETRY_H

/* Times are in seconds since 1970, like those of items; 0 is none. */
typedef struct ExpiryRetry
{
	/* Items from before kept_until, or else the indexes, await retry_at. */
	double kept_until;
	double retry_at;
} ExpiryRetry;

static inline bool
expiry_retry_is_set(ExpiryRetry retry)
{
	return retry.kept_until != 0 || retry.retry_at != 0;
}

/* Returns the present moment, as items' times are given. */
extern double expiry_now(void);

/* Returns zeros if nothing awaits a retry. */
extern ExpiryRetry expiry_retry_read(const char *table_name);

/* Zeros remove the retry. */
extern void expiry_retry_write(const char *table_name, ExpiryRetry retry);

#endif
