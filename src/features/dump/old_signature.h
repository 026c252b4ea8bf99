/* A dump's privileges on a function that has since gained arguments. */
#ifndef DYNAMO_DUMP_OLD_SIGNATURE_H
#define DYNAMO_DUMP_OLD_SIGNATURE_H

extern void old_signature_init(void);

#endif
