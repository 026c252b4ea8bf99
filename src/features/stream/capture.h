/* The stream task, which decodes changes into the log. */
#ifndef DYNAMO_STREAM_CAPTURE_H
#define DYNAMO_STREAM_CAPTURE_H

#include "core/task/task.h"

/* Another task that reads the log, and is woken when records arrive. */
typedef struct StreamListener
{
	const Task *task;

	/* The stream task calls this a few times a second, in a transaction. */
	bool (*is_listening)(void);
} StreamListener;

/* Call this while the library loads. */
extern void capture_add_listener(const StreamListener *listener);

#endif
