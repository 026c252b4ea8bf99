/* The endpoint's port, which the kernel shares out among the workers. */
#ifndef DYNAMO_HTTP_LISTENER_H
#define DYNAMO_HTTP_LISTENER_H

extern void listener_init(void);

/* Returns this worker's listening socket. */
extern int listener_open(void);

#endif
