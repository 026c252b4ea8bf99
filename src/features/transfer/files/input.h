/*
 * Reads a file's text a piece at a time, and unpacks it if it is gzipped.
 *
 * "The rest" is the text that has been read from the file and not yet taken by
 * the caller.  Everything lives in the memory context that was current at
 * input_open().
 */
#ifndef DYNAMO_TRANSFER_FILES_INPUT_H
#define DYNAMO_TRANSFER_FILES_INPUT_H

#include <openssl/evp.h>
#include <zlib.h>

#include "lib/stringinfo.h"

#include "core/util/compat.h"
#include "features/transfer/files/store.h"

typedef struct Input
{
	const char *path;
	int64 line;		  /* at which the rest starts */
	int64 file_bytes; /* read so far, as they are stored */
	bool is_gzip;

	StoreFile *file;
	StringInfoData text; /* the rest starts at the cursor */
	char *packed;
	z_stream gzip;
	bool inside_gzip_member;
	EVP_MD_CTX *md5;
	MemoryContextCallback closer;
} Input;

/* Skips a byte-order mark, and refuses what is plainly not text. */
extern Input *input_open(const Store *store, const char *name, bool with_md5);

/* Returns the text that has been read and not yet taken.  A NUL follows it. */
static inline Str
input_rest(const Input *input)
{
	return (Str){input->text.data + input->text.cursor,
				 input->text.len - input->text.cursor};
}

/*
 * Reads more text, which may move the buffer.  Returns false at the end of the
 * file.
 */
extern bool input_fill(Input *input);

/* Returns the byte at an offset in the untaken text, or EOF. */
static inline int
input_peek(Input *input, int offset)
{
	while (offset >= input_rest(input).len)
	{
		if (!input_fill(input))
			return EOF;
	}
	return (unsigned char) input_rest(input).data[offset];
}

/*
 * Takes bytes that have already been read.  The result is valid until more is
 * read.
 */
extern Str input_take(Input *input, int length);

/* Takes a byte-order mark, if one is next.  Joined files have several. */
extern bool input_skip_mark(Input *input);

/*
 * Returns the file's MD5.  The file must have been opened with_md5, and read
 * to its end.
 */
extern Str input_md5(Input *input);

/*
 * Use this in ereport(), for a message that starts with the file and line.
 * line may be 0.
 */
extern int errinput(const char *path, int64 line, const char *cause);

#define input_error_hint(input, hint, ...) \
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), \
			errinput((input)->path, (input)->line, psprintf(__VA_ARGS__)), \
			errhint("%s", hint))

#define input_error(input, ...) \
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), \
			errinput((input)->path, (input)->line, psprintf(__VA_ARGS__)))

/*
 * Runs work without a subtransaction, so work must hold nothing but memory.
 * Returns NULL, or the error that bad data caused.
 */
extern ErrorData *input_try(void (*work)(void *context), void *context);

/* Raises a caught error again, with the file and line added. */
extern NORETURN void input_blame(const char *path, int64 line,
								 ErrorData *error);

#endif
