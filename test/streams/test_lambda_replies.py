"""Lambda and its runtime emulator answer 200 when the handler fails."""

import pytest

from harness import wait_until
from streams.subscribers import posted, put, shown, subscribe

ROUTE = "/2015-03-31/functions/function/invocations"
THROWN = b'{"errorType": "Error", "errorMessage": "no stock", "trace": ["Error: no stock"]}'
TIMED_OUT = b"Task timed out after 3.00 seconds"
FUNCTION_ERROR = {"X-Amz-Function-Error": "Unhandled"}


@pytest.mark.parametrize(
    ("path", "replies", "error"),
    [
        (ROUTE, [({}, TIMED_OUT), ({}, b"\xff\x00"), ({}, THROWN)], "no stock"),
        (
            f"/proxy{ROUTE}?Qualifier=live",
            [({}, b'{"errorMessage": "", "errorType": "KeyError"}'), ({}, TIMED_OUT)],
            "timed out",
        ),
        ("/signing-proxy", [(FUNCTION_ERROR, b""), (FUNCTION_ERROR, THROWN)], "no stock"),
    ],
    ids=["emulator", "behind a prefix", "service"],
)
def test_failed_handler_is_called_again(db, orders, hook, path, replies, error):
    hook.headers += [headers for headers, _ in replies]
    hook.bodies += [body for _, body in replies] + [b"null"]
    subscribe(db, url=hook.url + path)
    put(db, "a")
    wait_until(lambda: shown(db, "delivered_at"))
    assert posted(hook, path) == ["a"] * (len(replies) + 1)
    assert error in shown(db, "last_error")


def test_other_replies_accept_the_batch(db, orders, hook):
    results = [b"null", b'"OK"', b"", b'{"result": {"errorType": "x"}, "errorMessage": null}']
    for path, bodies in ((ROUTE, results), (f"/hook?next={ROUTE}", [b"OK", THROWN])):
        subscribe(db, url=hook.url + path)
        hook.bodies += bodies
        for number in range(len(bodies)):
            put(db, [f"{path}{number}"])
            db.sql("SELECT dynamo_wait_for_subscription('Orders', 'keep')")
        assert len(posted(hook, path)) == len(bodies)
        assert shown(db, "last_error") is None
        db.sql("SELECT dynamo_unsubscribe('Orders', 'keep')")
