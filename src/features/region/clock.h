/*
 * The hybrid logical clock.  A stamp is the wall clock in microseconds, or if
 * that is not ahead, one more than the last stamp made or seen.
 */
#ifndef DYNAMO_REGION_CLOCK_H
#define DYNAMO_REGION_CLOCK_H

extern void clock_init(void);

/* A writer must have its transaction id already: see clock_watermark(). */
extern int64 clock_tick(void);
extern void clock_observe(int64 stamp);

/*
 * Stores and returns a new stamp.  Once the transaction commits, no restart
 * can take the clock back past that stamp.
 */
extern int64 clock_save(void);

/*
 * Every local write with a stamp up to reached has ended, and no more will be
 * made.
 */
typedef struct Watermark
{
	int64 reached;

	/*
	 * next becomes reached once the transactions before next_xid have ended.
	 */
	int64 next;
	TransactionId next_xid;
} Watermark;

/*
 * Advances the last watermark, which is all zeros at first.  The result holds
 * only if the transaction commits.
 */
extern Watermark clock_watermark(Watermark last);

#endif
