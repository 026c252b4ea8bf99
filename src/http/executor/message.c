/*
 * What an HTTP worker and an executor tell each other about an exchange.
 *
 * Both are forks of one postmaster, so structs travel as they are, and so does
 * a pointer to an Operation, a function or a string constant.
 */
#include "postgres.h"

#include "features/auth/authenticate.h"
#include "http/executor/message.h"

enum
{
	PART_HEAD,
	PART_BODY,

	/* A request goes on with these. */
	PART_KEY_ID,
	PART_FIRST_HEADER,

	/* A reply goes on with these. */
	PART_USAGE = PART_KEY_ID,
	PART_CONFLICT,
	PART_ISSUANCE,
	PART_TABLES
};

/* These are all that is read of a request's head once it has been admitted. */
static const char *const header_names[] = {"Host", "Content-Encoding",
										   "Accept-Encoding",
										   SESSION_TOKEN_HEADER};

StaticAssertDecl(PART_FIRST_HEADER + lengthof(header_names) <= MESSAGE_PARTS,
				 "a message has too few parts");

typedef struct RequestHead
{
	const Operation *operation;
	Principals principals;
	Transport transport;
	int lock_patience;
	bool may_requeue;
	bool has_paused_to_read;
	int64 held_back_since;
	int64 buffered_by_others;
	bool is_verified;
	char request_id[REQUEST_ID_LENGTH + 1];
	AuditSender sender;
} RequestHead;

typedef struct ReplyHead
{
	int status;
	Exception exception;
	Compression compression;
	bool misdirected;
	uint32 checksum;
	XLogRecPtr needed;
	bool met_user_code;
	bool met_lock;
	uint32 awaited_lock;
	int lock_wait;
	Exception conflict;
	Pause pause;
	bool only_reads;
	int denied_parts;
} ReplyHead;

static Str
contents(const StringInfoData *buffer)
{
	return (Str){buffer->data, buffer->len};
}

static void
adopt(StringInfo buffer, Str part)
{
	pfree(buffer->data);
	*buffer = (StringInfoData){(char *) part.data, part.len, part.len + 1};
}

ChannelMessage
message_pack_request(const Exchange *exchange)
{
	RequestHead *head = palloc0(sizeof(RequestHead));
	ChannelMessage message = {0};

	*head = (RequestHead){exchange->operation,
						  exchange->principals,
						  exchange->transport,
						  exchange->lock_patience,
						  exchange->may_requeue,
						  exchange->context.has_paused_to_read,
						  exchange->context.held_back_since,
						  exchange_buffered_by_others(exchange),
						  exchange->is_verified};
	head->sender = exchange->log.sender;
	strlcpy(head->request_id, exchange->request_id, sizeof(head->request_id));
	message.parts[PART_HEAD] = (Str){(char *) head, sizeof(*head)};
	message.parts[PART_BODY] = contents(&exchange->body);
	message.parts[PART_KEY_ID] = exchange->key_id;
	for (int i = 0; i < (int) lengthof(header_names); i++)
		message.parts[PART_FIRST_HEADER + i] =
			exchange_header(exchange, header_names[i]);
	return message;
}

void
message_unpack_request(const ChannelMessage *message, Exchange *exchange)
{
	const RequestHead *head = (RequestHead *) message->parts[PART_HEAD].data;
	Header *headers = palloc(lengthof(header_names) * sizeof(Header));

	exchange->is_admitted = true;
	exchange->operation = head->operation;
	exchange->is_sts = head->operation != NULL &&
					   head->operation->service == SERVICE_STS;
	strlcpy(exchange->request_id, head->request_id,
			sizeof(exchange->request_id));
	exchange->key_id = message->parts[PART_KEY_ID];
	exchange->is_verified = head->is_verified;
	exchange->principals = head->principals;
	exchange->transport = head->transport;
	exchange->log.sender = head->sender;
	exchange->lock_patience = head->lock_patience;
	exchange->may_requeue = head->may_requeue;
	exchange->context.has_paused_to_read = head->has_paused_to_read;
	exchange->context.held_back_since = head->held_back_since;
	exchange_assume_buffered_by_others(head->buffered_by_others);

	adopt(&exchange->body, message->parts[PART_BODY]);
	for (int i = 0; i < (int) lengthof(header_names); i++)
		headers[i] = (Header){str_from_cstring(header_names[i]),
							  message->parts[PART_FIRST_HEADER + i]};
	exchange->request = (SignedRequest){.headers = headers,
										.header_count = lengthof(header_names),
										.body = contents(&exchange->body)};
}

ChannelMessage
message_pack_reply(const Exchange *exchange)
{
	ReplyHead *head = palloc0(sizeof(ReplyHead));
	ChannelMessage message = {0};

	*head = (ReplyHead){
		.status = exchange->status,
		.exception = exchange->exception,
		.compression = exchange->compression,
		.misdirected = exchange->misdirected,
		.checksum = exchange_checksum(exchange),
		.needed = exchange->needed,
		.met_user_code = exchange->met_user_code,
		.met_lock = exchange->met_lock,
		.awaited_lock = exchange->awaited_lock,
		.lock_wait = exchange->lock_wait,
		.conflict = exchange->conflict,
		.pause = exchange->context.pause,
		.denied_parts = exchange->context.denied_parts,
		.only_reads = exchange->log.subject.only_reads,
	};
	message.parts[PART_HEAD] = (Str){(char *) head, sizeof(*head)};
	message.parts[PART_BODY] = contents(&exchange->reply);
	message.parts[PART_USAGE] = usage_export(&exchange->usage);
	message.parts[PART_CONFLICT] = exchange->conflict_reply;
	message.parts[PART_TABLES] = exchange->log.subject.tables;
	if (exchange->issuance != NULL)
		message.parts[PART_ISSUANCE] = (Str){(char *) exchange->issuance,
											 sizeof(Issuance)};
	return message;
}

void
message_unpack_reply(const ChannelMessage *message, Exchange *exchange)
{
	const ReplyHead *head = (ReplyHead *) message->parts[PART_HEAD].data;

	exchange->status = head->status;
	exchange->exception = head->exception;
	exchange->compression = head->compression;
	exchange->misdirected = head->misdirected;
	exchange->checksum = head->checksum;
	exchange->has_checksum = head->status != 0;
	exchange->needed = head->needed;
	exchange->met_user_code |= head->met_user_code;
	exchange->met_lock = head->met_lock;
	exchange->awaited_lock = head->awaited_lock;
	exchange->lock_wait = head->lock_wait;
	exchange->context.pause = head->pause;
	exchange->context.denied_parts = head->denied_parts;
	if (message->parts[PART_CONFLICT].len > 0)
	{
		exchange->conflict = head->conflict;
		exchange->conflict_reply = message->parts[PART_CONFLICT];
	}
	if (message->parts[PART_ISSUANCE].len > 0)
		exchange->issuance = (Issuance *) message->parts[PART_ISSUANCE].data;
	if (message->parts[PART_TABLES].len > 0)
		exchange->log.subject = (AuditSubject){message->parts[PART_TABLES],
											   head->only_reads};
	adopt(&exchange->reply, message->parts[PART_BODY]);
	usage_import(&exchange->usage, message->parts[PART_USAGE]);
	(void) exchange_account(exchange);
}
