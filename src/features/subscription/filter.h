/* Lambda's filter patterns, which choose the records that a subscriber gets.
 */
#ifndef DYNAMO_SUBSCRIPTION_FILTER_H
#define DYNAMO_SUBSCRIPTION_FILTER_H

#include "core/item/json.h"

typedef struct RecordFilter RecordFilter;

/*
 * Takes an array of patterns, and raises ValidationException if any is wrong.
 * Returns NULL for an empty array, which lets every record through.
 */
extern const RecordFilter *filter_compile(const Jsonb *patterns);

/* The record is as a subscriber gets it.  Its images may be JSON_STORED. */
extern bool filter_matches(const RecordFilter *filter, const Json *record);

#endif
