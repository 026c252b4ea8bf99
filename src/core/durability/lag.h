/* How far this server, as a standby, may be behind its primary. */
#ifndef DYNAMO_DURABILITY_LAG_H
#define DYNAMO_DURABILITY_LAG_H

extern void lag_init(void);

/*
 * The flusher calls this to write a heartbeat on a primary, or to measure lag
 * on a standby.  Returns the milliseconds until the next call is due, or -1 if
 * lag is not limited.
 */
extern long lag_update(void);

/*
 * Returns NULL if the standby is within dynamo.http_max_standby_lag, or else a
 * message that explains why not.
 */
extern const char *lag_excess(void);

#endif
