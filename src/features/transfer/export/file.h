/* A file of an export, with the checksum that its manifest gives. */
#ifndef DYNAMO_TRANSFER_EXPORT_FILE_H
#define DYNAMO_TRANSFER_EXPORT_FILE_H

#include "features/transfer/files/store.h"

typedef struct ExportFile ExportFile;

typedef struct ExportChecksums
{
	Str md5; /* in base64, of the bytes stored */
	Str etag;
} ExportChecksums;

/* The file must be finished in the same transaction, or it is abandoned. */
extern ExportFile *export_file_create(const Store *store, const char *name,
									  bool compress);
extern void export_file_write(ExportFile *file, Str bytes);

/* Frees the file. */
extern ExportChecksums export_file_finish(ExportFile *file);

#endif
