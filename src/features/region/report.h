/*
 * The reports that each replica sends to the others at every interval.
 *
 * A report says all that there is to say, so a lost one needs no repeat.
 */
#ifndef DYNAMO_REGION_REPORT_H
#define DYNAMO_REGION_REPORT_H

#include "features/region/message.h"
#include "features/region/replica.h"

/* promised is a Watermark that has been reached.  Save the replica after. */
extern void report_send(Replica *replica, const List *links, int64 promised);

/* The table need not exist. */
extern void report_receive(const char *table_name, const Message *message,
						   const List *links);

#endif
