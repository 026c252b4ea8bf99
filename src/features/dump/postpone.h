/* Drops a table's policies, triggers and the like only when the table goes. */
#ifndef DYNAMO_DUMP_POSTPONE_H
#define DYNAMO_DUMP_POSTPONE_H

#include "core/util/utility.h"

/* Call this for each top-level statement that does not drop anything. */
extern void postpone_follow(const Node *node);

/* Runs or postpones one of a restore's drops. */
extern void postpone_drop(const Utility *utility);

/* Forgets a table's postponed drops, because its DROP TABLE was refused. */
extern void postpone_cancel(Oid table);

#endif
