/* Web identity token files, and who may say where one is sent. */
#ifndef DYNAMO_REMOTE_TOKEN_FILE_H
#define DYNAMO_REMOTE_TOKEN_FILE_H

#include "nodes/pg_list.h"

typedef struct TokenFile
{
	const char *token;	 /* NULL if there is none */
	const char *failure; /* why not; it never shows the contents */
	bool hopeless;		 /* it would fail in the same way again */
} TokenFile;

extern void token_file_init(void);

/* Raises an error if the current user may not set these options. */
extern void token_file_check_options(List *options);

/* Raises an error if this server may not be sent a token file. */
extern void token_file_check_server(const char *server, Oid owner);

/* This raises no error, and needs no transaction. */
extern TokenFile token_file_read(const char *path);

#endif
