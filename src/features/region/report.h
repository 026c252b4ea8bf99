/*
 * The reports that each replica sends to the others at every interval.
 *
 * A report carries the sender's whole state, so a lost one needs no repeat.
 */
#ifndef DYNAMO_REGION_REPORT_H
#define DYNAMO_REGION_REPORT_H

#include "features/region/message.h"
#include "features/region/replica.h"

/*
 * Sends each peer a report.  watermark is a Watermark's reached stamp.  The
 * caller saves the replica afterwards.
 */
extern void report_send(Replica *replica, const List *links, int64 watermark);

/* Handles another region's report.  The table need not exist. */
extern void report_receive(const char *table_name, const Message *message,
						   const List *links);

#endif
