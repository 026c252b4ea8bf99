/* What every background worker does alike. */
#ifndef DYNAMO_UTIL_BACKGROUND_H
#define DYNAMO_UTIL_BACKGROUND_H

#include "postmaster/bgworker.h"

/*
 * Describes a worker that restarts by itself.  function must be PGDLLEXPORT.
 */
extern BackgroundWorker background_describe(const char *type,
											const char *function,
											Datum argument);

/* Call this first in a worker.  SIGTERM then ends it at an interrupt check. */
extern void background_start(void);

/* Fixes a setting for the process's life, whatever a role or database sets. */
extern void background_set(const char *name, const char *value);

/* Reads the settings again, if a signal has asked for that. */
extern void background_reload(void);

/* Handles pending signals.  Call it outside transactions. */
extern void background_handle_signals(void);

/* Sleeps until the latch is set or the time is up; -1 is for ever. */
extern void background_wait(long milliseconds);

#endif
