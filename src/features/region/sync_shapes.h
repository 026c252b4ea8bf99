/*
 * The shared settings that this version knows.
 *
 * Each function raises an error for a part, a member or a choice that only a
 * later version has.  Applying the rest would misread the setting.
 */
#ifndef DYNAMO_REGION_SYNC_SHAPES_H
#define DYNAMO_REGION_SYNC_SHAPES_H

#include "core/item/json.h"
#include "core/request/shape.h"

extern void sync_check_base(const Json *base);

/* These check the value of a group: see sync.c. */
extern void sync_check_layout(const Json *layout);
extern void sync_check_shape(const Field *shape, const Json *value);

#endif
