/*
 * What regions send each other: rows of the outbox, which logical replication
 * carries to the recipients' inboxes in the order of their commits.
 */
#ifndef DYNAMO_REGION_MESSAGE_H
#define DYNAMO_REGION_MESSAGE_H

#include "access/htup.h"
#include "access/tupdesc.h"
#include "nodes/pg_list.h"

#include "core/table/definition.h"
#include "features/region/versions.h"

/* About what a row of the inbox and its index entry take, beside the body. */
#define INBOX_ROW_OVERHEAD 160

/*
 * Regions are upgraded one at a time.  A message that an earlier version would
 * misread needs a new kind, which that version leaves with the sender.
 */
typedef enum MessageKind
{
	MESSAGE_PUT = 'p',	  /* the body is an item */
	MESSAGE_DELETE = 'd', /* the body is a key */
	MESSAGE_REPORT = 'r'  /* see report.h */
} MessageKind;

/* What all of a replica's messages to some regions have in common. */
typedef struct Envelope
{
	Oid outbox;
	Datum recipients;
	Datum table_name;
	Datum table_id;
	Datum sender;
} Envelope;

typedef struct Message
{
	MessageKind kind;
	const Jsonb *body;
	Version version; /* of a write; stamp 0 if the sender has forgotten it */
	bool resent;	 /* it is part of a resync */

	/* These are set on arrival. */
	int64 id;
	const char *table_id;
	const char *sender;
} Message;

/* table_id is that of the ReplicaGroup.  recipients are regions' names. */
extern Envelope envelope_make(const char *table_name, const char *table_id,
							  const char *sender, const List *recipients);

/* This runs no SQL, so the access method can call it. */
extern void outbox_add(const Envelope *envelope, Message message);

/*
 * Deletes committed rows of the outbox, which are in the WAL and of no more
 * use.  Returns true if more may remain.
 */
extern bool outbox_sweep(void);

/*
 * Puts a row of another region's outbox in our inbox.  After an error the
 * subscription starts again at that row's transaction, which the sender's slot
 * has kept.
 */
extern void inbox_land(HeapTuple row, TupleDesc columns);

/* Returns the names of the tables that have messages. */
extern List *inbox_tables(void);

/* Returns the table's first few messages, as Message *. */
extern List *inbox_read(const char *table_name);
extern void inbox_remove(const char *table_name, const List *messages);

#endif
