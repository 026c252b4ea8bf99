/* Has partitions measured as they grow, and never while they are idle. */
#ifndef DYNAMO_PARTITION_GROWTH_H
#define DYNAMO_PARTITION_GROWTH_H

/* For each item or index entry that is written. */
extern void growth_note(Size bytes);

#endif
