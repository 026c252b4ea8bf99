/* SHA-256, for signatures, and for names and keys too long to keep whole. */
#ifndef DYNAMO_UTIL_DIGEST_H
#define DYNAMO_UTIL_DIGEST_H

#include "core/util/str.h"

#define DIGEST_BYTES 32

extern Str digest_bytes(Str input);
extern Str digest_keyed(Str key, Str input); /* HMAC */
extern Str digest_to_hex(Str digest);

/* This digests input in pieces.  It lasts as long as the memory context. */
typedef struct evp_md_ctx_st DigestStream;

extern DigestStream *digest_begin(void);
extern void digest_add(DigestStream *stream, Str input);
extern Str digest_end(DigestStream *stream);

static inline Str
digest_hex(Str input)
{
	return digest_to_hex(digest_bytes(input));
}

#endif
