/* A file's text, a piece at a time. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/util/catch.h"
#include "core/util/exception.h"
#include "features/transfer/files/input.h"

#define CHUNK_BYTES (128 * 1024)

/* The largest item takes about 6 MB as JSON with no spaces. */
#define REST_MAX_MEGABYTES 16

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

typedef struct FileSignature
{
	const char *bytes;
	const char *name;
	const char *hint;
} FileSignature;

#define SAVE_AS_UTF8 "Save it as UTF-8."
#define UNPACK "Unpack it; only gzip is read as it is."

static const FileSignature foreign_signatures[] = {
	{"\xFF\xFE", "UTF-16 text", SAVE_AS_UTF8},
	{"\xFE\xFF", "UTF-16 text", SAVE_AS_UTF8},
	{"\x28\xB5\x2F\xFD", "packed with Zstandard", UNPACK},
	{"\x1F\x8B", "gzipped twice", "Unpack it once."},
	{"PK\x03\x04", "a ZIP archive or a spreadsheet",
	 "Unpack it, or save it as CSV."},
};

int
errinput(const char *path, int64 line, const char *cause)
{
	if (path == NULL)
		return errmsg_internal("%s", cause);
	if (line == 0)
		return errmsg("file \"%s\": %s", path, cause);
	return errmsg("file \"%s\", line " INT64_FORMAT ": %s", path, line, cause);
}

static int
read_stored(Input *input, char *buffer)
{
	int count = store_read(input->file, buffer, CHUNK_BYTES);

	input->file_bytes += count;
	if (input->md5 != NULL && !EVP_DigestUpdate(input->md5, buffer, count))
		elog(ERROR, "could not compute MD5");
	return count;
}

/* Several gzip members in a row are one file, as for gunzip. */
static int
read_unpacked(Input *input, char *buffer)
{
	z_stream *gzip = &input->gzip;

	gzip->next_out = (Bytef *) buffer;
	gzip->avail_out = CHUNK_BYTES;
	while (gzip->avail_out == CHUNK_BYTES)
	{
		int status;

		if (gzip->avail_in == 0)
		{
			gzip->next_in = (Bytef *) input->packed;
			gzip->avail_in = read_stored(input, input->packed);
		}
		if (gzip->avail_in == 0 && !input->inside_gzip_member)
			break;

		status = inflate(gzip, Z_NO_FLUSH);
		input->inside_gzip_member = status != Z_STREAM_END;
		if (status == Z_STREAM_END)
			status = inflateReset(gzip);
		if (status == Z_BUF_ERROR)
			input_error(input, "the gzip data is truncated");
		if (status != Z_OK)
			input_error(input, "the gzip data is corrupt: %s",
						gzip->msg ? gzip->msg : zError(status));
	}
	return CHUNK_BYTES - (int) gzip->avail_out;
}

bool
input_fill(Input *input)
{
	StringInfo text = &input->text;
	Str rest = input_rest(input);
	int count;

	if (rest.len > REST_MAX_MEGABYTES * 1024 * 1024)
		input_error(input,
					"the item that starts here does not end within %d MB",
					REST_MAX_MEGABYTES);
	if (text->cursor > 0)
		memmove(text->data, rest.data, rest.len);
	text->cursor = 0;
	text->len = rest.len;
	enlargeStringInfo(text, CHUNK_BYTES);

	CHECK_FOR_INTERRUPTS();
	count = input->is_gzip ? read_unpacked(input, text->data + text->len) :
							 read_stored(input, text->data + text->len);
	text->len += count;
	text->data[text->len] = '\0';
	return count > 0;
}

Str
input_take(Input *input, int length)
{
	Str taken = {input_rest(input).data, length};
	const char *end = taken.data + length;

	Assert(length >= 0 && length <= input_rest(input).len);
	for (const char *at = taken.data;
		 (at = memchr(at, '\n', end - at)) != NULL; at++)
		input->line++;
	input->text.cursor += length;
	return taken;
}

static bool
starts_with(Input *input, const char *bytes)
{
	Str prefix = str_from_cstring(bytes);

	return input_peek(input, prefix.len - 1) != EOF &&
		   str_starts_with(input_rest(input), prefix);
}

bool
input_skip_mark(Input *input)
{
	if (input_peek(input, 0) != 0xEF || !starts_with(input, "\xEF\xBB\xBF"))
		return false;
	(void) input_take(input, 3);
	return true;
}

/*
 * Switches to gzip.  The bytes read so far become the first compressed input.
 */
static void
start_gzip(Input *input)
{
	input->is_gzip = true;
	input->packed = input->text.data;
	input->gzip.next_in = (Bytef *) input->packed;
	input->gzip.avail_in = input->text.len;
	initStringInfo(&input->text);
	if (inflateInit2(&input->gzip, GZIP_WINDOW_BITS) != Z_OK)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("out of memory"));
}

static void
close_input(void *context)
{
	Input *input = context;

	EVP_MD_CTX_free(input->md5);
	if (input->is_gzip)
		(void) inflateEnd(&input->gzip);
}

Input *
input_open(const Store *store, const char *name, bool with_md5)
{
	Input *input = palloc0(sizeof(Input));

	input->file = store_open_file(store, name);
	input->path = input->file->path;
	input->line = 1;
	initStringInfo(&input->text);
	input->closer = (MemoryContextCallback){close_input, input};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &input->closer);
	if (with_md5 && ((input->md5 = EVP_MD_CTX_new()) == NULL ||
					 !EVP_DigestInit_ex(input->md5, EVP_md5(), NULL)))
		elog(ERROR, "could not compute MD5");

	if (starts_with(input, "\x1F\x8B"))
		start_gzip(input);
	for (int i = 0; i < (int) lengthof(foreign_signatures); i++)
	{
		const FileSignature *signature = &foreign_signatures[i];

		if (starts_with(input, signature->bytes))
			input_error_hint(input, signature->hint, "the file is %s",
							 signature->name);
	}
	(void) input_skip_mark(input);
	return input;
}

Str
input_md5(Input *input)
{
	unsigned char *digest = palloc(EVP_MAX_MD_SIZE);
	unsigned int length;

	Assert(input->md5 != NULL);
	if (!EVP_DigestFinal_ex(input->md5, digest, &length))
		elog(ERROR, "could not compute MD5");
	return (Str){(char *) digest, (int) length};
}

ErrorData *
input_try(void (*work)(void *context), void *context)
{
	ErrorData *error = catch_error(work, context);

	if (error != NULL && error_is_internal(error))
		ReThrowError(error);
	return error;
}

void
input_blame(const char *path, int64 line, ErrorData *error)
{
	ereport(ERROR, errcode(error->sqlerrcode),
			errinput(path, line, error->message),
			error->detail ? errdetail_internal("%s", error->detail) : 0,
			error->hint ? errhint("%s", error->hint) : 0);
}
