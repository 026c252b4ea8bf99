/*
 * Carries a request to an executor, and its reply back, through shared memory.
 *
 * Neither side ever blocks here.  A message travels in pieces, so the memory
 * is fixed, and the HTTP worker serves others between the pieces of a large
 * one.
 */
#ifndef DYNAMO_HTTP_EXECUTOR_CHANNEL_H
#define DYNAMO_HTTP_EXECUTOR_CHANNEL_H

#include "port/atomics.h"
#include "storage/latch.h"

#include "core/util/str.h"

#define MESSAGE_PARTS 7
#define PIECE_BYTES (128 * 1024)

typedef enum ChannelDirection
{
	DIRECTION_NONE,
	DIRECTION_REQUEST,
	DIRECTION_REPLY
} ChannelDirection;

typedef struct Channel
{
	pg_atomic_uint32 direction; /* of the piece that it holds */
	int lengths[MESSAGE_PARTS];
	char piece[PIECE_BYTES];
} Channel;

/* A message on its way.  It starts as zeros, but for a sender's parts. */
typedef struct ChannelMessage
{
	Str parts[MESSAGE_PARTS];
	int64 bytes_moved;
} ChannelMessage;

/* Call this before the first message, when nobody is using the channel. */
extern void channel_reset(Channel *channel);

/*
 * Each moves one piece if it can, and then wakes the peer if that has anything
 * to do.  They return true once the whole message has been moved.  The parts
 * received are allocated in the current memory context, with a zero after
 * each.
 */
extern bool channel_send(Channel *channel, ChannelDirection direction,
						 ChannelMessage *message, Latch *peer);
extern bool channel_receive(Channel *channel, ChannelDirection direction,
							ChannelMessage *message, Latch *peer);

/* Is a piece waiting that was sent in this direction? */
extern bool channel_holds(Channel *channel, ChannelDirection direction);

#endif
