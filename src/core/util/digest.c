/*
 * SHA-256, from OpenSSL.  Its contexts are kept, because finding the algorithm
 * takes longer than digesting a request.
 */
#include "postgres.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "utils/builtins.h"

#include "core/util/digest.h"

static void
require(bool succeeded)
{
	if (!succeeded)
		elog(ERROR, "could not compute a SHA-256 digest");
}

static EVP_MD_CTX *
start(EVP_MD_CTX *context)
{
	static EVP_MD *sha256;

	sha256 = sha256 ? sha256 : EVP_MD_fetch(NULL, "SHA256", NULL);
	require(sha256 != NULL && context != NULL &&
			EVP_DigestInit_ex(context, sha256, NULL));
	return context;
}

static void
free_context(void *context)
{
	EVP_MD_CTX_free(context);
}

DigestStream *
digest_begin(void)
{
	MemoryContextCallback *on_free = palloc(sizeof(MemoryContextCallback));

	*on_free = (MemoryContextCallback){free_context, EVP_MD_CTX_new()};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, on_free);
	return start(on_free->arg);
}

void
digest_add(DigestStream *stream, Str input)
{
	require(EVP_DigestUpdate(stream, input.data, input.len));
}

Str
digest_end(DigestStream *stream)
{
	unsigned char *digest = palloc(DIGEST_BYTES);

	require(EVP_DigestFinal_ex(stream, digest, NULL));
	return (Str){(char *) digest, DIGEST_BYTES};
}

Str
digest_bytes(Str input)
{
	static EVP_MD_CTX *context;

	context = context ? context : EVP_MD_CTX_new();
	digest_add(start(context), input);
	return digest_end(context);
}

static EVP_MAC_CTX *
new_keyed_context(void)
{
	OSSL_PARAM sha256[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST,
												  "SHA256", 6),
						   OSSL_PARAM_END};
	EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
	EVP_MAC_CTX *context = hmac ? EVP_MAC_CTX_new(hmac) : NULL;

	require(context != NULL && EVP_MAC_CTX_set_params(context, sha256));
	return context;
}

Str
digest_keyed(Str key, Str input)
{
	static EVP_MAC_CTX *context;
	unsigned char *digest = palloc(DIGEST_BYTES);

	context = context ? context : new_keyed_context();
	require(EVP_MAC_init(context, (const unsigned char *) key.data, key.len,
						 NULL) &&
			EVP_MAC_update(context, (const unsigned char *) input.data,
						   input.len) &&
			EVP_MAC_final(context, digest, NULL, DIGEST_BYTES));
	return (Str){(char *) digest, DIGEST_BYTES};
}

Str
digest_to_hex(Str digest)
{
	char *hex = palloc0(2 * digest.len + 1);

	return (Str){hex, (int) hex_encode(digest.data, digest.len, hex)};
}
