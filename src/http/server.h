/* The workers that serve DynamoDB's HTTP protocol. */
#ifndef DYNAMO_HTTP_SERVER_H
#define DYNAMO_HTTP_SERVER_H

extern void http_register_workers(void);

#endif
