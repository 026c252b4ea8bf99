/* Finds the access key or the session that has signed a request. */
#include "postgres.h"

#include "features/auth/access_keys.h"
#include "features/auth/authenticate.h"
#include "features/auth/key_uses.h"
#include "features/auth/sts/sessions.h"

static Str
token_of(const SignedRequest *request)
{
	return header_find(request, STR(SESSION_TOKEN_HEADER));
}

static Identity
identity_of(const RoleSession *session)
{
	return (Identity){{session->role}, session};
}

Identity
authenticate_request(const SignedRequest *request, const Signature *signature,
					 const char *service)
{
	Str token = token_of(request);
	const RoleSession *session;
	AccessKey *key;
	Signer *signer;

	if (token.len > 0)
	{
		session = session_require(signature->key_id, token, &signer);
		signature_verify(signature, request, signer, service);
		return identity_of(session);
	}
	key = access_key_require(signature->key_id);
	signature_verify(signature, request, &key->signer, service);
	key_use_note(key);
	return (Identity){key->principals};
}

Identity
authenticate_again(const SignedRequest *request, Str key_id)
{
	Str token = token_of(request);
	Signer *signer;

	if (token.len > 0)
		return identity_of(session_require(key_id, token, &signer));
	return (Identity){access_key_require(key_id)->principals};
}
