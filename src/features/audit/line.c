/* Formats and writes the lines of the request log. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "features/audit/line.h"

/* This counts escapes, and holds any legal name and an SDK's user agent. */
#define VALUE_MAX_BYTES 512

/* This is about what the label and a usual log_line_prefix take. */
#define WRAPPING_BYTES 80

#define REPLACEMENT_CHARACTER 0xFFFD

/* Takes a character from the text, or else one byte that is not UTF-8. */
static pg_wchar
take_character(Str *text)
{
	const unsigned char *bytes = (const unsigned char *) text->data;
	int length = pg_utf_mblen(bytes);
	bool is_valid = length <= text->len && pg_utf8_islegal(bytes, length);

	if (!is_valid)
		length = 1;
	*text = (Str){text->data + length, text->len - length};
	return is_valid ? utf8_to_unicode(bytes) : REPLACEMENT_CHARACTER;
}

static void
append_escaped(StringInfo out, pg_wchar c)
{
	if (c == '"' || c == '\\')
		appendStringInfo(out, "\\%c", (char) c);
	else if (c >= ' ' && c <= '~')
		appendStringInfoCharMacro(out, (char) c);
	else if (c <= 0xFFFF)
		appendStringInfo(out, "\\u%04x", c);
	else
		appendStringInfo(out, "\\u%04x\\u%04x", 0xD800 + ((c - 0x10000) >> 10),
						 0xDC00 + (c & 0x3FF));
}

void
audit_quote(StringInfo out, Str value)
{
	int end = out->len + VALUE_MAX_BYTES;

	appendStringInfoChar(out, '"');
	while (value.len > 0 && out->len < end)
		append_escaped(out, take_character(&value));
	appendStringInfoString(out, value.len > 0 ? "...\"" : "\"");
}

StringInfo
audit_line_begin(TimestampTz time)
{
	StringInfo line = makeStringInfo();
	struct pg_tm utc = {0};
	fsec_t microseconds = 0;

	(void) timestamp2tm(time, NULL, &utc, &microseconds, NULL, NULL);
	appendStringInfo(line, "{\"time\":\"%04d-%02d-%02dT%02d:%02d:%02d.%03dZ\"",
					 utc.tm_year, utc.tm_mon, utc.tm_mday, utc.tm_hour,
					 utc.tm_min, utc.tm_sec, microseconds / 1000);
	return line;
}

void
audit_line_add(StringInfo line, const char *name, Str value)
{
	if (value.len == 0)
		return;
	appendStringInfo(line, ",\"%s\":", name);
	audit_quote(line, value);
}

void
audit_line_add_cstring(StringInfo line, const char *name, const char *value)
{
	if (value != NULL)
		audit_line_add(line, name, str_from_cstring(value));
}

void
audit_line_add_json(StringInfo line, const char *name, Str value)
{
	if (value.len > 0)
		appendStringInfo(line, ",\"%s\":%.*s", name, STR_ARG(value));
}

void
audit_line_add_count(StringInfo line, const char *name, int count)
{
	if (count > 0)
		appendStringInfo(line, ",\"%s\":%d", name, count);
}

void
audit_line_add_duration(StringInfo line, int64 microseconds)
{
	microseconds = Max(microseconds, 0);
	appendStringInfo(line, ",\"duration_ms\":%lld.%03d",
					 (long long) (microseconds / 1000),
					 (int) (microseconds % 1000));
}

/* The statement and the context can hold items and secrets. */
int
audit_line_write(const char *line, const char *outcome)
{
	HOLD_INTERRUPTS();
	ereport(LOG_SERVER_ONLY,
			errmsg_internal("dynamo request: %s,\"outcome\":\"%s\"}", line,
							outcome),
			errhidestmt(true), errhidecontext(true));
	RESUME_INTERRUPTS();
	return (int) (strlen(line) + strlen(outcome)) + WRAPPING_BYTES;
}
