/* Whether a table can be deleted without costing a subscriber any records. */
#ifndef DYNAMO_SUBSCRIPTION_DELETION_H
#define DYNAMO_SUBSCRIPTION_DELETION_H

extern void deletion_init(void);

#endif
