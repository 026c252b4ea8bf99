/* What is going wrong with a table's time to live: see dynamo_ttl_status. */
#ifndef DYNAMO_TTL_RETRY_H
#define DYNAMO_TTL_RETRY_H

/* Times are in seconds since 1970, like those of items; 0 is none. */
typedef struct Trouble
{
	const char *error; /* NULL if all is well */

	/* Items from before kept_until, or else the indexes, await retry_at. */
	double kept_until;
	double retry_at;
} Trouble;

/* The present moment. */
extern double trouble_now(void);

extern Trouble trouble_read(const char *table_name);
extern void trouble_write(const char *table_name, const Trouble *trouble);
extern void trouble_clear(const char *table_name);

#endif
