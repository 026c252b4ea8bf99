/*
 * Slows the API's writers to a table whose changes are piling up.
 *
 * A change consumer that keeps a backlog calls this from its hold_back().
 */
#ifndef DYNAMO_TABLE_BACKPRESSURE_H
#define DYNAMO_TABLE_BACKPRESSURE_H

#include "core/request/pause.h"
#include "core/table/table.h"

/*
 * Waits until has_room() returns true.  It finds the subject in its Pause, and
 * has the duties of is_over() there.  All of a request's waits count as one
 * for a lock, so lock_timeout applies.  The error names what is behind, such
 * as "its indexes".
 *
 * Returns false if there is still no room, but the write must go ahead.
 */
extern bool backpressure_wait(const Table *table, const char *behind,
							  bool (*has_room)(const Pause *pause),
							  int64 subject);

#endif
