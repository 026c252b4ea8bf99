"""What the request log says of credentials, besides those that STS issues."""

from harness.endpoint import AccessKey
from harness.request_log import LogTail
from harness.sts import (
    SUBJECT,
    assume_with_token,
    form,
    form_request,
    new_role,
    role_arn,
    running_issuer,
    signing_key,
)

POLICY = '{"Statement": {"Effect": "Deny", "Action": "*", "Resource": "*"}}'


def test_sql_functions(db):
    role = f"app_{db.name}"
    db.sql(f"CREATE ROLE {role}")
    trust = f"'{role}', 'cluster', 'dynamo', 'web'"
    rule = {"for_role": role, "issuer": "cluster", "audience": "dynamo", "subject": "web"}
    db.sql("SELECT dynamo_add_issuer('old', %s)", {"keys": [signing_key("ec").jwk]})
    log = LogTail(db.cluster)
    for function, arguments, fields in [
        (
            "create_access_key",
            f"'{role}', 'KEY', 'hush'",
            {"for_role": role, "issued_key_id": "KEY"},
        ),
        ("expire_access_key", "'KEY', 'infinity'", {"for_key_id": "KEY", "expires_at": "infinity"}),
        ("revoke_access_key", "'KEY'", {"revoked_key_id": "KEY"}),
        ("revoke_sessions", f"'{role}', 'ann'", {"for_role": role, "revoked_session": "ann"}),
        ("attach_policy", f"'{role}', 'p', '{POLICY}'", {"for_role": role, "policy": "p"}),
        ("detach_policy", f"'{role}', 'p'", {"for_role": role, "policy": "p"}),
        ("revoke_all_sessions", "", {}),
        ("add_issuer", "'cluster', (SELECT keys FROM dynamo_issuers)", {"issuer": "cluster"}),
        ("trust_web_identity", trust, rule),
        ("distrust_web_identity", trust, rule),
        ("remove_issuer", "'cluster'", {"issuer": "cluster"}),
    ]:
        db.sql(f"SELECT dynamo_{function}({arguments})")
        assert len(log.lines(operation=f"dynamo_{function}", outcome="OK", **fields)) == 1, log.text
    assert "hush" not in log.text


def test_a_refused_web_identity_is_named_only_if_its_token_is_good(endpoint):
    role, log = new_role(endpoint), LogTail(endpoint.cluster)
    with running_issuer() as issuer:
        issuer.trust(endpoint, role, "another")
        untrusted = log.of(assume_with_token(endpoint, role, issuer.token()).response)
        forged = log.of(assume_with_token(endpoint, role, issuer.token()[:-8] + "A" * 8).response)
    assert (untrusted["issuer"], untrusted["subject"]) == (issuer.url, SUBJECT)
    assert (untrusted["for_role"], untrusted["outcome"]) == (role, "AccessDeniedException")
    assert (forged["outcome"], "subject" in forged) == ("InvalidIdentityToken", False)


def test_a_web_identity_cannot_claim_a_key(endpoint):
    role, log = new_role(endpoint), LogTail(endpoint.cluster)
    with running_issuer() as issuer:
        issuer.trust(endpoint, role)
        parameters = {"RoleArn": role_arn(role), "WebIdentityToken": issuer.token()}
        request = form_request(endpoint, form("AssumeRoleWithWebIdentity", parameters))
        signed = endpoint.sign(request, AccessKey(endpoint.key.id, "wrong"), service="sts")
        line = log.of(endpoint.send(signed))
    assert (line["outcome"], "key_id" in line) == ("OK", False)
