/* How far this server, as a standby, may be behind its primary. */
#ifndef DYNAMO_DURABILITY_LAG_H
#define DYNAMO_DURABILITY_LAG_H

extern void lag_init(void);

/*
 * For the flusher, on a primary or a standby.  Returns the milliseconds until
 * next time, or -1.
 */
extern long lag_tend(void);

/* NULL within dynamo.http_max_standby_lag; otherwise a sentence saying why. */
extern const char *lag_excess(void);

#endif
