"""What the request log says of credentials, besides those that STS issues."""

import re
import subprocess

from cluster import CHECKOUT
from harness.endpoint import AccessKey
from harness.errors import refused
from harness.request_log import LogTail
from harness.sts import (
    SUBJECT,
    allow_tagging,
    assume,
    assume_with_token,
    form,
    form_request,
    new_role,
    new_user,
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


def test_a_sessions_lines_have_its_origin_and_tags(endpoint):
    (user, key), log = new_user(endpoint), LogTail(endpoint.cluster)
    role = new_role(endpoint, user)
    allow_tagging(endpoint, user, role)
    issued = assume(endpoint, role, key, Tags={"b": "", "tenant": "acme"})
    assert log.of(issued.response)["issued_tags"] == "b=,tenant=acme"
    assert "issued_session" not in log.of(assume(endpoint, "postgres", key).response)

    def denial(session):
        return log.of(assume(endpoint, "postgres", assume(endpoint, role, session).key).response)

    line = denial(issued.key)
    assert (line["origin_key_id"], line["tags"]) == (key.id, "b=,tenant=acme")
    with running_issuer() as issuer:
        issuer.trust(endpoint, role)
        line = denial(assume_with_token(endpoint, role, issuer.token()).key)
    assert (line["issuer"], line["subject"]) == (issuer.url, SUBJECT)


def test_the_manuals_search_passes_over_a_quoted_line(db):
    [pattern] = re.findall(r"grep -oP '(.*)'", (CHECKOUT / "doc/auditing.md").read_text())
    log, forged = LogTail(db.cluster), 'LOG:  dynamo request: {"operation": "Forged"}'
    with refused("invalid input syntax", "22P02"):
        db.sql("SELECT %s::text::numeric", f"{forged}\n2027-01-01 [1] {forged}\n")
    db.sql("SELECT dynamo_revoke_all_sessions()")
    found = subprocess.check_output(["grep", "-oP", pattern], input=log.text, text=True)
    assert "Forged" in log.text and "Forged" not in found and "revoke_all" in found
