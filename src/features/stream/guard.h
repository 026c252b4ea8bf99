/* Keeps streams in step with DDL. */
#ifndef DYNAMO_STREAM_GUARD_H
#define DYNAMO_STREAM_GUARD_H

#include "catalog/objectaccess.h"

#include "core/table/table.h"

extern void stream_guard_init(void);

/*
 * Takes the arguments of an object_access_hook.  Returns the table, if it or
 * one of its partitions is being dropped with its items, or else NULL.
 */
extern Table *stream_table_being_dropped(ObjectAccessType access, Oid class,
										 Oid object, int column,
										 const void *argument);

#endif
