/* Lambda's filter patterns, which choose a subscriber's records. */
#ifndef DYNAMO_SUBSCRIPTION_FILTER_H
#define DYNAMO_SUBSCRIPTION_FILTER_H

#include "core/item/json.h"

typedef struct RecordFilter RecordFilter;

/*
 * Takes an array of patterns, one pattern, or Lambda's FilterCriteria.  Raises
 * ValidationException if any pattern is wrong.  Returns NULL if there are
 * none, which lets every record through.  The filter points into the jsonb.
 */
extern const RecordFilter *filter_compile(const Jsonb *patterns);

/*
 * The record is as a subscriber gets it, and its images may be JSON_STORED.
 * The filter may be NULL.
 */
extern bool filter_matches(const RecordFilter *filter, const Json *record);

/*
 * Raises the errors of filter_compile(), and then a WARNING for each field
 * that Lambda would accept but that cannot do what it seems to.
 */
extern void filter_warn(const Jsonb *patterns);

#endif
