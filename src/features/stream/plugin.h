/* The output plugin "dynamo", which turns row changes into stream records. */
#ifndef DYNAMO_STREAM_PLUGIN_H
#define DYNAMO_STREAM_PLUGIN_H

#include "features/stream/record.h"

#define PLUGIN_NAME "dynamo"

/*
 * A sink is called during decoding, so it must not write to the database.  The
 * record has no ordinal yet, and has no keys if the change could not be
 * decoded.
 */
typedef void (*RecordSink)(const CompactRecord *record);

/*
 * Sends this process's records to the sink, instead of writing them as JSON.
 */
extern void plugin_divert(RecordSink sink);

#endif
