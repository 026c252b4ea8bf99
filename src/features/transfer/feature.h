/* Moving tables in and out: imports, exports, backups and migrations. */
#ifndef DYNAMO_TRANSFER_FEATURE_H
#define DYNAMO_TRANSFER_FEATURE_H

extern void transfer_init(void);

#endif
