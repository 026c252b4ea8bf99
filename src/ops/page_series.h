/* Lets the pages of one SQL call share a snapshot. */
#ifndef DYNAMO_PAGE_SERIES_H
#define DYNAMO_PAGE_SERIES_H

#include "utils/snapshot.h"

/*
 * The first page takes the snapshot, once the table is locked.  Whoever
 * started the series unregisters it.
 */
typedef struct PageSeries
{
	Snapshot snapshot;
} PageSeries;

/*
 * The next page to be opened joins this series, and clears the variable so
 * that the requests of a policy or a trigger do not.
 */
extern PageSeries *page_next_series;

#endif
