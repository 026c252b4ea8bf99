/*
 * Makes a request wait, before it has done anything, for background work.
 *
 * In SQL the backend sleeps.  An HTTP request is rolled back and parked
 * instead, so that it holds up neither its worker nor an executor, and it then
 * starts again.
 */
#ifndef DYNAMO_REQUEST_PAUSE_H
#define DYNAMO_REQUEST_PAUSE_H

typedef enum PauseKind
{
	PAUSE_NONE,

	/* A write waits for a backlog to shrink, and fails at its deadline. */
	PAUSE_WRITE,

	/* A read waits for fresher data, at most once, and then goes ahead. */
	PAUSE_READ
} PauseKind;

typedef struct Pause
{
	PauseKind kind;

	/*
	 * This may be called outside a transaction, and in another process of the
	 * same database, so it can read only shared memory and settings.
	 */
	bool (*is_over)(const struct Pause *pause);
	int64 subject;
	int64 argument;

	/* By monotonic_now().  Over HTTP a write has http_lock_timeout instead. */
	int64 deadline;

	/* A write has a string constant here, such as "its indexes". */
	const char *awaited;
	int64 held_back_since; /* as in its RequestContext */
} Pause;

/* Returns false if the deadline came first. */
extern bool pause_request(Pause pause);

#endif
