/*
 * Lets a batch or a transaction have only one large write in memory at a time.
 *
 * Such a request gives each write a memory context of its own.  It suspends
 * the write after each step, and resumes it for the next.  A suspended write
 * has its kind, table and key, but no items or expressions.  Small writes are
 * left as they are.
 */
#ifndef DYNAMO_API_ITEM_SUSPEND_H
#define DYNAMO_API_ITEM_SUSPEND_H

#include "api/item/write.h"

/* Returns a context for one write, or for one item that is read. */
extern MemoryContext item_memory_new(void);

/* Is this too much for each of a hundred actions to keep? */
extern bool item_memory_is_large(MemoryContext memory);

/* This may reset write->memory, and does not keep write->given. */
extern void write_suspend(Write *write);

/* Brings back write->old and write->new. */
extern void write_resume(Write *write);

/* Also brings back the condition and the update, by compiling them again. */
extern void write_resume_with_expressions(Write *write);

#endif
