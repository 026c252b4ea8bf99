/* Refuses to delete a table if a subscriber would lose records. */
#ifndef DYNAMO_SUBSCRIPTION_DELETION_H
#define DYNAMO_SUBSCRIPTION_DELETION_H

extern void deletion_init(void);

#endif
