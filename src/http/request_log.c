/*
 * Gives each HTTP request its line in the request log.
 *
 * Only the request's HTTP worker writes it, so there is one line however many
 * attempts there were, and wherever they ran.  Most requests get none, so the
 * body is searched for tables only once a line is due.
 */
#include "postgres.h"

#include <netdb.h>

#include "access/xact.h"
#include "common/ip.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/item/json_text.h"
#include "core/util/catch.h"
#include "features/audit/choice.h"
#include "features/audit/line.h"
#include "features/auth/authenticate.h"
#include "features/auth/sts/session_tags.h"
#include "features/auth/sts/token.h"
#include "http/request_log.h"

/* The length of the secrets that we and AWS generate. */
#define SECRET_LENGTH 40

static dlist_head unlogged = DLIST_STATIC_INIT(unlogged);

void
request_log_begin(Exchange *exchange)
{
	if (exchange->log.began != 0)
		return;
	exchange->log.began = GetCurrentStatementStartTimestamp();
	dlist_push_tail(&unlogged, &exchange->log.node);
}

/* Any other body could hold up the worker, so its executor searches it. */
static bool
can_reread_body(const Exchange *exchange)
{
	return exchange->body.len <= REREAD_BODY_MAX_BYTES &&
		   exchange_header(exchange, "Content-Encoding").len == 0;
}

void
request_log_note_body(Exchange *exchange, const Json *request, bool has_failed)
{
	const AuditSender *sender = &exchange->log.sender;
	AuditSubject subject;
	MemoryContext outer;

	if ((!has_failed && sender->min_duration < 0 &&
		 sender->level < audit_level_of(exchange->operation)) ||
		exchange->log.subject.tables.len > 0 || can_reread_body(exchange))
		return;
	subject = audit_subject_of(exchange->operation, request);
	outer = MemoryContextSwitchTo(exchange->memory);
	subject.tables = str_copy(subject.tables);
	exchange->log.subject = subject;
	MemoryContextSwitchTo(outer);
}

static Str
operation_name(const Exchange *exchange)
{
	Str target = exchange_header(exchange, "X-Amz-Target");

	if (exchange->operation != NULL)
		return str_from_cstring(exchange->operation->name);
	if (target.len == 0)
		return STR("");
	(void) str_split(&target, '.');
	return target;
}

static void
reread_body(void *context)
{
	Exchange *exchange = context;

	if (exchange->is_sts || exchange->log.subject.tables.len > 0 ||
		exchange->body.len == 0 || !can_reread_body(exchange))
		return;
	exchange->log.subject =
		audit_subject_of(operation_find(operation_name(exchange)),
						 json_read(
							 (Str){exchange->body.data, exchange->body.len}));
}

/*
 * A client that has its key's id and its secret the wrong way round sends the
 * secret here.  Since that may have slashes, only its length gives it away.
 */
static Str
claimed_key_id(const Exchange *exchange)
{
	Str credential = signature_credential(&exchange->request);
	Str id;

	if (*NameStr(exchange->log.sender.role) == '\0' &&
		credential.len > SECRET_LENGTH + 1 &&
		credential.data[SECRET_LENGTH] == '/' &&
		is_digit(credential.data[SECRET_LENGTH + 1]))
		return STR("(withheld)");

	/* In a malformed header, the signature could follow without a comma. */
	id = str_split(&credential, '/');
	return str_split(&id, ' ');
}

/* The line that issued a session may have been dropped, or be on a standby. */
static void
add_session(StringInfo line, Str token)
{
	const SessionClaims *claims = token_reopen(token);

	audit_line_add_cstring(line, "session", claims->session.name);
	audit_line_add_cstring(line, "tags",
						   session_tags_text(claims->session.tags));
	if (claims->trust_id == NULL)
		audit_line_add_cstring(line, "origin_key_id", claims->links[0].key_id);
	audit_line_add_cstring(line, "issuer", claims->session.issuer);
	audit_line_add_cstring(line, "subject", claims->session.subject);
}

static void
add_sender(StringInfo line, const Exchange *exchange)
{
	const SockAddr *address = &exchange->transport.address;
	char host[NI_MAXHOST];

	audit_line_add_cstring(line, "role", NameStr(exchange->log.sender.role));

	/* Nothing checks a signature on that call, so its key is anyone's. */
	if (exchange->operation != &op_assume_role_with_web_identity)
		audit_line_add(line, "key_id", claimed_key_id(exchange));
	if (exchange->has_session)
		add_session(line, exchange_header(exchange, SESSION_TOKEN_HEADER));
	if (pg_getnameinfo_all(&address->addr, (int) address->salen, host,
						   sizeof(host), NULL, 0, NI_NUMERICHOST) == 0)
		audit_line_add_cstring(line, "address", host);
	audit_line_add(line, "user_agent",
				   exchange_header(exchange, "User-Agent"));
}

static void
add_issuance(StringInfo line, const Issuance *issuance)
{
	audit_line_add_cstring(line, "for_role", issuance->role);
	audit_line_add_cstring(line, "issuer", issuance->issuer);
	audit_line_add_cstring(line, "subject", issuance->subject);
	if (*issuance->key_id == '\0')
		return;
	audit_line_add_cstring(line, "issued_session", issuance->session_name);
	audit_line_add_cstring(line, "issued_tags", issuance->tags);
	audit_line_add_cstring(line, "issued_key_id", issuance->key_id);
}

static const char *
outcome_of(const Exchange *exchange)
{
	if (proc_exit_inprogress)
		return "Unknown";
	if (exchange->status == 0)
		return "Disconnected";
	if (exchange->status == MHD_HTTP_OK)
		return "OK";

	/* A request that is not good HTTP gets only a status. */
	return exchange->reply.len > 0 ?
			   exception_form(exchange->exception)->name :
			   "BadRequest";
}

static void
write_line(Exchange *exchange, AuditEvent *event, AuditBudget budget)
{
	int64 duration = GetCurrentTimestamp() - event->began;
	StringInfo line;

	catch_quietly(reread_body, exchange);
	event->only_reads = exchange->log.subject.only_reads;
	if (event->only_reads && !audit_choose(event, &(AuditBudget){0}))
		return;

	line = audit_line_begin(event->began);
	audit_line_add(line, "via", STR("http"));
	audit_line_add_cstring(line, "request_id", exchange->request_id);
	add_sender(line, exchange);
	audit_line_add(line, "operation", operation_name(exchange));
	audit_line_add_json(line, "tables", exchange->log.subject.tables);
	if (exchange->issuance != NULL)
		add_issuance(line, exchange->issuance);
	audit_line_add_count(line, "denied_statements",
						 exchange->context.denied_parts);
	audit_line_add_duration(line, duration);
	audit_limit_charge(budget,
					   audit_line_write(line->data, outcome_of(exchange)));
}

/* Health checks and scrapes of the metrics are not requests in this sense. */
static bool
is_request(const Exchange *exchange)
{
	if (exchange->status == 0 && exchange->log.began == 0)
		return false;
	return exchange->operation != NULL || exchange->is_sts ||
		   str_is(exchange->request.method, MHD_HTTP_METHOD_POST);
}

void
request_log_end(Exchange *exchange)
{
	AuditEvent event = {&exchange->log.sender,
						exchange->operation,
						.has_failed = exchange->status != MHD_HTTP_OK,
						.has_denied_parts = exchange->context.denied_parts > 0,
						.exception = exchange->exception,
						.began = exchange->log.began};
	AuditBudget budget;
	MemoryContext outer;

	if (exchange->log.has_ended)
		return;
	exchange->log.has_ended = true;
	if (event.began != 0)
		dlist_delete(&exchange->log.node);
	else
		event.began = GetCurrentTimestamp();
	if (exchange->status == 0)
		event.exception = proc_exit_inprogress ? EXC_INTERNAL :
												 EXC_UNAVAILABLE;
	if (!is_request(exchange) || !audit_choose(&event, &budget) ||
		!audit_limit_admit(budget))
		return;

	outer = MemoryContextSwitchTo(
		AllocSetContextCreate(exchange->memory, "dynamo logged request",
							  ALLOCSET_DEFAULT_SIZES));
	write_line(exchange, &event, budget);
	MemoryContextDelete(MemoryContextSwitchTo(outer));
}

/* An executor may commit a request after its worker has gone. */
static void
log_the_rest(int code, Datum unused)
{
	while (!dlist_is_empty(&unlogged))
		request_log_end(dlist_head_element(Exchange, log.node, &unlogged));
}

void
request_log_init(void)
{
	before_shmem_exit(log_the_rest, 0);
}
