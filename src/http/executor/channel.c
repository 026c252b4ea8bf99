/*
 * Carries a request to an executor, and its reply back.
 *
 * The channel holds one piece at a time.  Only the sender touches it while it
 * is empty, and only the receiver while it is full, so it needs no lock.
 *
 * PostgreSQL's shm_mq joins two processes for good, whereas an executor serves
 * any HTTP worker.  It would also move a whole message in one call, for as
 * long as the other side kept up.
 */
#include "postgres.h"

#include "http/executor/channel.h"

void
channel_reset(Channel *channel)
{
	pg_atomic_init_u32(&channel->direction, DIRECTION_NONE);
}

bool
channel_holds(Channel *channel, ChannelDirection direction)
{
	bool holds = pg_atomic_read_u32(&channel->direction) == direction;

	pg_memory_barrier();
	return holds;
}

static void
pass_on(Channel *channel, ChannelDirection direction)
{
	pg_memory_barrier();
	pg_atomic_write_u32(&channel->direction, direction);
}

/* Copies the message's next piece.  Returns true if it was the last. */
static bool
copy_piece(Channel *channel, ChannelMessage *message, bool is_sending)
{
	int64 start = message->bytes_moved;
	int64 part_start = 0;

	for (int i = 0; i < MESSAGE_PARTS; i++)
	{
		const Str *part = &message->parts[i];
		int64 from = Max(start, part_start);
		int64 to = Min(start + PIECE_BYTES, part_start + part->len);

		if (from < to)
		{
			char *in_part = (char *) part->data + (from - part_start);
			char *in_piece = channel->piece + (from - start);

			memcpy(is_sending ? in_piece : in_part,
				   is_sending ? in_part : in_piece, to - from);
			message->bytes_moved = to;
		}
		part_start += part->len;
	}
	return message->bytes_moved == part_start;
}

bool
channel_send(Channel *channel, ChannelDirection direction,
			 ChannelMessage *message, Latch *peer)
{
	bool is_last;

	if (!channel_holds(channel, DIRECTION_NONE))
		return false;
	for (int i = 0; i < MESSAGE_PARTS; i++)
		channel->lengths[i] = message->parts[i].len;
	is_last = copy_piece(channel, message, true);
	pass_on(channel, direction);
	SetLatch(peer);
	return is_last;
}

static void
allocate_parts(const Channel *channel, ChannelMessage *message)
{
	for (int i = 0; i < MESSAGE_PARTS; i++)
	{
		int length = channel->lengths[i];
		char *bytes = palloc(length + 1);

		bytes[length] = '\0';
		message->parts[i] = (Str){bytes, length};
	}
}

bool
channel_receive(Channel *channel, ChannelDirection direction,
				ChannelMessage *message, Latch *peer)
{
	bool is_last;

	if (!channel_holds(channel, direction))
		return false;
	if (message->bytes_moved == 0)
		allocate_parts(channel, message);
	is_last = copy_piece(channel, message, false);
	pass_on(channel, DIRECTION_NONE);
	if (!is_last)
		SetLatch(peer);
	return is_last;
}
