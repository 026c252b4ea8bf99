/* A file of an export, with the checksum that its manifest gives. */
#include "postgres.h"

#include <zlib.h>

#include "common/cryptohash.h"
#include "common/md5.h"
#include "utils/memutils.h"

#include "core/item/binary.h"
#include "core/util/digest.h"
#include "features/transfer/export/file.h"

#define BUFFER_BYTES (64 * 1024)
#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

struct ExportFile
{
	MemoryContext memory;
	StoreFile *stored;
	pg_cryptohash_ctx *md5;
	bool compress;
	z_stream stream;
	Bytef buffer[BUFFER_BYTES];
};

static void
require_md5(const ExportFile *file, bool succeeded)
{
	if (!succeeded)
		elog(ERROR, "could not compute an MD5 checksum: %s",
			 pg_cryptohash_error(file->md5));
}

static void *
allocate(void *memory, uInt count, uInt size)
{
	return MemoryContextAllocExtended(memory, (Size) count * size,
									  MCXT_ALLOC_NO_OOM);
}

static void
release(void *memory, void *pointer)
{
	pfree(pointer);
}

ExportFile *
export_file_create(const Store *store, const char *name, bool compress)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo export file",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	ExportFile *file = palloc(sizeof(ExportFile));

	file->memory = memory;
	file->stored = store_create_file(store, name);
	file->md5 = pg_cryptohash_create(PG_MD5);
	require_md5(file, file->md5 && pg_cryptohash_init(file->md5) == 0);
	file->compress = compress;
	file->stream =
		(z_stream){.zalloc = allocate, .zfree = release, .opaque = memory};

	/*
	 * Compress for speed, since the export's snapshot holds back vacuum until
	 * it ends.
	 */
	if (compress &&
		deflateInit2(&file->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
					 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		elog(ERROR, "could not start to compress");
	MemoryContextSwitchTo(outer);
	return file;
}

static void
store(ExportFile *file, Str bytes)
{
	require_md5(file,
				pg_cryptohash_update(file->md5, (const uint8 *) bytes.data,
									 bytes.len) == 0);
	store_write(file->stored, bytes);
}

static void
compress_and_store(ExportFile *file, Str bytes, int flush)
{
	z_stream *stream = &file->stream;

	stream->next_in = (Bytef *) bytes.data;
	stream->avail_in = bytes.len;
	do
	{
		stream->next_out = file->buffer;
		stream->avail_out = BUFFER_BYTES;
		if (deflate(stream, flush) == Z_STREAM_ERROR)
			elog(ERROR, "could not compress");
		store(file, (Str){(char *) file->buffer,
						  BUFFER_BYTES - (int) stream->avail_out});
	} while (stream->avail_out == 0);
}

void
export_file_write(ExportFile *file, Str bytes)
{
	if (file->compress)
		compress_and_store(file, bytes, Z_NO_FLUSH);
	else
		store(file, bytes);
}

ExportChecksums
export_file_finish(ExportFile *file)
{
	uint8 digest[MD5_DIGEST_LENGTH];
	Str md5 = {(char *) digest, sizeof(digest)};
	const char *etag;
	ExportChecksums checksums;

	if (file->compress)
		compress_and_store(file, STR(""), Z_FINISH);
	require_md5(file, pg_cryptohash_final(file->md5, digest, md5.len) == 0);
	pg_cryptohash_free(file->md5);
	store_finish(file->stored);

	/* A file on the server gets the ETag that S3 gives to a plain upload. */
	etag = file->stored->etag;
	checksums = (ExportChecksums){binary_to_base64(md5),
								  etag ? str_copy(str_from_cstring(etag)) :
										 digest_to_hex(md5)};
	MemoryContextDelete(file->memory);
	return checksums;
}
