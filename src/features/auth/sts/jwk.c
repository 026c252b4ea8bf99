/*
 * JSON Web Keys (RFC 7517), for the algorithms RS256 and ES256.
 *
 * A key's type decides how it is used, so a token cannot have one kind of key
 * taken for another.  Nothing here raises an error while it holds OpenSSL's
 * memory.
 */
#include "postgres.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "common/base64.h"
#include "miscadmin.h"

#include "features/auth/sts/jwk.h"

/* RFC 7518 sets the least.  The others bound the time that a check takes. */
#define RSA_MIN_BITS 2048
#define RSA_MAX_BITS 8192
#define RSA_EXPONENT_MAX_BYTES 8

#define P256_BYTES 32
#define ECDSA_DER_MAX_BYTES 72

Str
base64url_decode(Str text)
{
	int padded_length = TYPEALIGN(4, text.len);
	char *padded = palloc(padded_length + 1);
	char *bytes = palloc(padded_length + 1);
	int length;

	memset(padded, '=', padded_length);
	for (int i = 0; i < text.len; i++)
	{
		char c = text.data[i];

		if (!is_letter(c) && !is_digit(c) && c != '-' && c != '_')
			return (Str){0};
		padded[i] = (char) (c == '-' ? '+' : c == '_' ? '/' : c);
	}
	length = pg_b64_decode(padded, padded_length, (void *) bytes,
						   padded_length);
	return length < 0 ? (Str){0} : (Str){bytes, length};
}

/* Some issuers pad a key's numbers, though the standard forbids it. */
static Str
member_bytes(const Json *key, const char *name)
{
	const Json *member = json_get(key, name);
	Str text;

	if (member == NULL || member->kind != JSON_STRING)
		return (Str){0};
	text = member->text;
	return base64url_decode(str_split(&text, '='));
}

static BIGNUM *
big_number(Str bytes)
{
	return BN_bin2bn((const unsigned char *) bytes.data, bytes.len, NULL);
}

/* Frees the builder, and returns NULL if its values make no public key. */
static EVP_PKEY *
build_key(const char *type, OSSL_PARAM_BLD *builder, bool is_complete)
{
	OSSL_PARAM *values = is_complete ? OSSL_PARAM_BLD_to_param(builder) : NULL;
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
	EVP_PKEY *key = NULL;

	if (values != NULL && context != NULL &&
		EVP_PKEY_fromdata_init(context) == 1)
		(void) EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, values);
	EVP_PKEY_CTX_free(context);
	OSSL_PARAM_free(values);
	OSSL_PARAM_BLD_free(builder);

	/* PostgreSQL's TLS would take what is left in the queue for its own. */
	ERR_clear_error();
	return key;
}

static EVP_PKEY *
import_rsa(const Json *key)
{
	Str modulus = member_bytes(key, "n");
	Str exponent = member_bytes(key, "e");
	BIGNUM *n = big_number(modulus);
	BIGNUM *e = big_number(exponent);
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
	EVP_PKEY *result = build_key(
		"RSA", builder,
		builder != NULL && n != NULL && e != NULL &&
			BN_num_bits(n) >= RSA_MIN_BITS && BN_num_bits(n) <= RSA_MAX_BITS &&
			BN_is_odd(e) && !BN_is_one(e) &&
			exponent.len <= RSA_EXPONENT_MAX_BYTES &&
			OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n) &&
			OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e));

	BN_free(n);
	BN_free(e);
	return result;
}

/* OpenSSL refuses a point that is not on the curve. */
static EVP_PKEY *
import_ec(const Json *key)
{
	Str x = member_bytes(key, "x");
	Str y = member_bytes(key, "y");
	char point[1 + 2 * P256_BYTES] = {POINT_CONVERSION_UNCOMPRESSED};
	OSSL_PARAM_BLD *builder;

	if (!json_member_is(key, "crv", "P-256") || x.len != P256_BYTES ||
		y.len != P256_BYTES)
		return NULL;
	memcpy(point + 1, x.data, P256_BYTES);
	memcpy(point + 1 + P256_BYTES, y.data, P256_BYTES);
	builder = OSSL_PARAM_BLD_new();
	return build_key(
		"EC", builder,
		builder != NULL &&
			OSSL_PARAM_BLD_push_utf8_string(builder,
											OSSL_PKEY_PARAM_GROUP_NAME,
											"P-256", 0) &&
			OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY,
											 point, sizeof(point)));
}

static bool
is_rsa(const Json *key)
{
	return json_member_is(key, "kty", "RSA");
}

static EVP_PKEY *
import_key(const Json *key)
{
	if (is_rsa(key))
		return import_rsa(key);
	return json_member_is(key, "kty", "EC") ? import_ec(key) : NULL;
}

static const char *
algorithm_of(const Json *key)
{
	return is_rsa(key) ? "RS256" : "ES256";
}

bool
jwk_algorithm_is_known(Str algorithm)
{
	return str_is(algorithm, "RS256") || str_is(algorithm, "ES256");
}

static const char *const kept_members[] = {"kty", "kid", "crv", "n",
										   "e",	  "x",	 "y"};

static bool
keeps_only_strings(const Json *key)
{
	for (int i = 0; i < (int) lengthof(kept_members); i++)
	{
		const Json *member = json_get(key, kept_members[i]);

		if (member != NULL && member->kind != JSON_STRING)
			return false;
	}
	return true;
}

static bool
is_absent_or(const Json *key, const char *name, const char *text)
{
	return json_get(key, name) == NULL || json_member_is(key, name, text);
}

static bool
is_usable(const Json *key)
{
	EVP_PKEY *imported;

	if (!keeps_only_strings(key) || !is_absent_or(key, "use", "sig") ||
		!is_absent_or(key, "alg", algorithm_of(key)))
		return false;
	imported = import_key(key);
	EVP_PKEY_free(imported);
	return imported != NULL;
}

Json *
jwk_usable_keys(const Json *key_set)
{
	const Json *given = json_get(key_set, "keys");
	Json *usable = json_new(JSON_ARRAY);
	Json *result = json_object_with("keys", usable);

	for (int i = 0; given && given->kind == JSON_ARRAY && i < given->count;
		 i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_usable(given->elements[i]))
			json_set_from(json_append(usable, json_new(JSON_OBJECT)),
						  given->elements[i], kept_members,
						  lengthof(kept_members));
	}
	if (usable->count == 0 ||
		strlen(json_to_cstring(result)) > KEY_SET_MAX_BYTES)
		return NULL;
	return result;
}

List *
jwk_candidates(const Json *key_set, Str algorithm, const Json *id)
{
	const Json *keys = json_get(key_set, "keys");
	List *candidates = NIL;

	for (int i = 0; keys != NULL && i < keys->count; i++)
	{
		const Json *own_id = json_get(keys->elements[i], "kid");

		if (str_is(algorithm, algorithm_of(keys->elements[i])) &&
			(id == NULL || own_id == NULL ||
			 str_equal(id->text, own_id->text)))
			candidates = lappend(candidates, keys->elements[i]);
	}
	return candidates;
}

/* A token has the two numbers side by side, and OpenSSL wants them in DER. */
static Str
ecdsa_in_der(Str signature)
{
	unsigned char *der = palloc(ECDSA_DER_MAX_BYTES);
	unsigned char *end = der;
	ECDSA_SIG *pair;
	BIGNUM *r;
	BIGNUM *s;

	if (signature.len != 2 * P256_BYTES)
		return STR("");
	pair = ECDSA_SIG_new();
	r = big_number((Str){signature.data, P256_BYTES});
	s = big_number((Str){signature.data + P256_BYTES, P256_BYTES});
	if (pair != NULL && ECDSA_SIG_set0(pair, r, s) == 1)
		(void) i2d_ECDSA_SIG(pair, &end);
	else
	{
		BN_free(r);
		BN_free(s);
	}
	ECDSA_SIG_free(pair);
	return (Str){(char *) der, (int) (end - der)};
}

bool
jwk_verifies(const Json *key, Str message, Str signature)
{
	Str encoded = is_rsa(key) ? signature : ecdsa_in_der(signature);
	EVP_PKEY *imported = import_key(key);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool is_right =
		imported != NULL && context != NULL &&
		EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, imported) ==
			1 &&
		EVP_DigestVerify(context, (const unsigned char *) encoded.data,
						 encoded.len, (const unsigned char *) message.data,
						 message.len) == 1;

	EVP_MD_CTX_free(context);
	EVP_PKEY_free(imported);
	ERR_clear_error();
	return is_right;
}
