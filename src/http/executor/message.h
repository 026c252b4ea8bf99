/* What an HTTP worker and an executor tell each other about an exchange. */
#ifndef DYNAMO_HTTP_EXECUTOR_MESSAGE_H
#define DYNAMO_HTTP_EXECUTOR_MESSAGE_H

#include "http/exchange.h"
#include "http/executor/channel.h"

/*
 * A message points into its exchange, and is allocated in the current memory
 * context.  That must be the exchange's, also when a message is unpacked,
 * since the exchange then takes over its parts.
 */
extern ChannelMessage message_pack_request(const Exchange *exchange);
extern void message_unpack_request(const ChannelMessage *message,
								   Exchange *exchange);
extern ChannelMessage message_pack_reply(const Exchange *exchange);
extern void message_unpack_reply(const ChannelMessage *message,
								 Exchange *exchange);

#endif
