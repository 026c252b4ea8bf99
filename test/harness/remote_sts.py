"""An STS that a test controls, as the `intercept` of a proxy before another service."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import formatdate
from urllib.parse import parse_qsl

from harness.endpoint import Request
from harness.migration import refusal
from harness.remote import Reply


def xml_error(status: int, code: str, message: str = "no") -> Reply:
    return Reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


def is_for_sts(request: Request) -> bool:
    headers = {name.lower(): value for name, value in request.headers.items()}
    return headers.get("content-type", "").startswith("application/x-www-form-urlencoded")


@dataclass
class MockSts:
    """Issues credentials, and refuses other requests unless they bear some that are still good.

    Its clock is `skew` seconds ahead. `fault` may answer in its place. `calls` has the parameters
    of each call, and `rejected` the other requests that it refused.
    """

    lifetime: float = 3600
    skew: float = 0
    sends_date: bool = True
    fault: Callable[[dict[str, str]], Reply | None] = lambda _: None
    calls: list[dict[str, str]] = field(default_factory=list)
    rejected: list[Request] = field(default_factory=list)
    expiries: dict[str, float] = field(default_factory=dict)  # by session token

    def __call__(self, request: Request) -> Reply | None:
        if is_for_sts(request):
            self.calls.append(form := dict(parse_qsl(request.body.decode())))
            return self.fault(form) or self.issue()
        if time.time() < self.expiries.get(request.headers.get("x-amz-security-token", ""), 0):
            return None
        self.rejected.append(request)
        if "x-amz-target" in request.headers:
            return refusal("ExpiredTokenException")
        return Reply(400) if request.method == "HEAD" else xml_error(400, "ExpiredToken")

    def issue(self) -> Reply:
        now, token = time.time(), f"session/{secrets.token_hex(20)}+="
        self.expiries[token] = now + self.lifetime
        expiration = datetime.fromtimestamp(now + self.lifetime + self.skew, UTC)
        body = f"""<Credentials>
            <AccessKeyId>ASIA{len(self.calls)}</AccessKeyId>
            <SecretAccessKey>temporary-secret</SecretAccessKey>
            <SessionToken>{token}</SessionToken>
            <Expiration>{expiration:%Y-%m-%dT%H:%M:%S.%fZ}</Expiration>
        </Credentials>"""
        date = {"Date": formatdate(now + self.skew, usegmt=True)} if self.sends_date else {}
        return Reply(200, body.encode(), date)

    def revoke(self) -> None:
        self.expiries.clear()
