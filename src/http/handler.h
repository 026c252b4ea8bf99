/* What libmicrohttpd calls as a request arrives and when it is over. */
#ifndef DYNAMO_HTTP_HANDLER_H
#define DYNAMO_HTTP_HANDLER_H

#include <microhttpd.h>

/*
 * libmicrohttpd keeps a request's head, and builds the reply's head, in this
 * much memory.
 */
#define CONNECTION_MEMORY_BYTES (16 * 1024)

extern enum MHD_Result handle_request(void *unused,
									  struct MHD_Connection *connection,
									  const char *path, const char *method,
									  const char *version, const char *bytes,
									  size_t *length, void **state);

extern void handle_completion(void *unused, struct MHD_Connection *connection,
							  void **state,
							  enum MHD_RequestTerminationCode reason);

#endif
