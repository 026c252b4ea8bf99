"""Each change to credentials through SQL is in the request log, without its secret."""

from harness.request_log import LogTail
from harness.sts import signing_key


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
        ("expire_access_key", "'KEY', NULL", {"for_key_id": "KEY", "expires_at": "infinity"}),
        ("revoke_access_key", "'KEY'", {"revoked_key_id": "KEY"}),
        ("revoke_sessions", f"'{role}', 'ann'", {"for_role": role, "session": "ann"}),
        ("revoke_all_sessions", "", {}),
        ("add_issuer", "'cluster', (SELECT keys FROM dynamo_issuers)", {"issuer": "cluster"}),
        ("trust_web_identity", trust, rule),
        ("distrust_web_identity", trust, rule),
        ("remove_issuer", "'cluster'", {"issuer": "cluster"}),
    ]:
        db.sql(f"SELECT dynamo_{function}({arguments})")
        assert len(log.lines(operation=f"dynamo_{function}", outcome="OK", **fields)) == 1, log.text
    assert "hush" not in log.text
