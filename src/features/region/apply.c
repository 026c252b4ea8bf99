/* Applies other regions' writes. */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/item/binary.h"
#include "core/table/keys.h"
#include "core/util/statement.h"
#include "features/region/apply.h"
#include "features/region/replicate.h"

/*
 * Checks the group's id, since another table can take the name between two
 * transactions.
 */
static bool
is_for(const Replica *replica, const Message *message)
{
	return strcmp(message->table_id, replica->group->id) == 0;
}

/*
 * Returns NULL if the sender has yet to report.  Its earlier writes can be
 * dropped, since its resync sends them again.
 */
static Peer *
sender_of(const Replica *replica, const Message *message)
{
	Peer *peer = replica_peer(replica, message->sender);

	return peer != NULL && peer->their_epoch != 0 && is_for(replica, message) ?
			   peer :
			   NULL;
}

/*
 * Returns whether the write comes from a replica that is gone.  Nobody else
 * will send such a write again, to this region or another.
 */
static bool
is_left_behind(const Replica *replica, const Message *message)
{
	return replica->group->draining && is_for(replica, message) &&
		   replica_peer(replica, message->sender) == NULL;
}

static bool
apply(Replica *replica, Peer *sender, const Message *message)
{
	int64 stamp = message->version.stamp;

	/*
	 * We have had this write before, and the tombstone that it lost to may be
	 * gone.
	 */
	if (stamp != 0 && stamp <= replica->forgotten)
		return false;
	if (replicate_apply(replica->table, message) || message->resent ||
		sender == NULL)
		return false;
	sender->conflicts++;
	return true;
}

bool
apply_write(Replica *replica, const Message *message)
{
	Peer *sender = sender_of(replica, message);

	if (!is_left_behind(replica, message))
		return sender != NULL && apply(replica, sender, message);
	(void) apply(replica, NULL, message);
	replica_resync_all(replica);
	return true;
}

static Arguments
replica_argument(const Replica *replica)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(replica->group->local_id));
	return arguments;
}

static Arguments
item_arguments(const Replica *replica, const Message *message)
{
	Arguments arguments = replica_argument(replica);

	argument_add(&arguments, BYTEAOID,
				 bytes_to_datum(version_digest(
					 key_of_stored(replica->table, message->body))));
	return arguments;
}

void
reject_add(const Replica *replica, const Message *message, const char *error)
{
	Arguments arguments;

	if (!is_for(replica, message))
		return;
	arguments = item_arguments(replica, message);
	argument_add_text(&arguments, message->sender);
	argument_add(&arguments, CHAROID, CharGetDatum((char) message->kind));
	argument_add(&arguments, INT8OID, Int64GetDatum(message->version.stamp));
	argument_add_text(&arguments, message->version.author);
	argument_add(&arguments, JSONBOID, PointerGetDatum(message->body));
	argument_add_text(&arguments, error);
	statement_run_internal(
		"INSERT INTO dynamo_internal.replica_rejects AS r "
		"VALUES ($1, $2, $3, $4, $5, $6, $7, $8) "
		"ON CONFLICT (replica, digest) DO UPDATE "
		"SET sender = $3, kind = $4, stamp = $5, author = $6, body = $7, "
		"error = $8, tries = least(r.tries + 1, 100), tried_at = now() "
		"WHERE (excluded.stamp, excluded.author) >= (r.stamp, r.author)",
		&arguments, NULL, NULL);
}

static bool
collect_reject(TupleTableSlot *row, void *context)
{
	List **messages = context;
	const Datum *values = row->tts_values;
	Message *message = palloc(sizeof(Message));

	*message = (Message){
		.kind = (unsigned char) DatumGetChar(values[0]),
		.body = DatumGetJsonbPCopy(values[1]),
		.version = {DatumGetInt64(values[2]), TextDatumGetCString(values[3])},
		.sender = TextDatumGetCString(values[4]),
		.table_id = TextDatumGetCString(values[5]),
	};
	*messages = lappend(*messages, message);
	return true;
}

/*
 * The pause between tries doubles up to 10 s.  A reject whose last try seems
 * to lie in the future becomes due too.
 */
List *
rejects_due(const Replica *replica)
{
	Arguments arguments = replica_argument(replica);
	List *messages = NIL;

	argument_add_text(&arguments, replica->group->id);
	statement_run_internal("SELECT kind, body, stamp, author, sender, $2 "
						   "FROM dynamo_internal.replica_rejects "
						   "WHERE replica = $1 "
						   "AND abs(extract(epoch FROM now() - tried_at)) > "
						   "least(0.01 * 2 ^ tries, 10) "
						   "ORDER BY tried_at LIMIT 100",
						   &arguments, collect_reject, &messages);
	return messages;
}

void
reject_retry(Replica *replica, const Message *message)
{
	Peer *sender = replica_peer(replica, message->sender);
	Arguments arguments;

	if (!is_for(replica, message))
		return;
	arguments = item_arguments(replica, message);
	(void) apply(replica, sender, message);
	statement_run_internal("DELETE FROM dynamo_internal.replica_rejects "
						   "WHERE replica = $1 AND digest = $2",
						   &arguments, NULL, NULL);

	/*
	 * The resync that followed the sender's departure did not include this
	 * write.
	 */
	if (sender == NULL || replica->group->draining)
		replica_resync_all(replica);
}

int64
rejects_lowest_stamp(const Replica *replica)
{
	Arguments arguments = replica_argument(replica);
	int64 stamp = PG_INT64_MAX;

	statement_run_internal("SELECT min(stamp) "
						   "FROM dynamo_internal.replica_rejects "
						   "WHERE replica = $1",
						   &arguments, collect_int64, &stamp);
	return stamp;
}
