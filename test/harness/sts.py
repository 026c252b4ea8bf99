"""Calls of STS, and an OpenID Connect issuer on loopback."""

import base64
import contextlib
import functools
import json
import re
import secrets
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlencode
from xml.etree import ElementTree

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

from harness.endpoint import HOST, AccessKey, Endpoint, Request, Response

AUDIENCE = "dynamo"
SUBJECT = "system:serviceaccount:shop:web"
NAMESPACE = "{https://sts.amazonaws.com/doc/2011-06-15/}"


def role_arn(role: str) -> str:
    return f"arn:aws:iam::000000000000:role/{role}"


def new_role(endpoint: Endpoint, member: str | None = None) -> str:
    """A role with a unique name and no privileges, which the member may assume."""
    role = f"role_{secrets.token_hex(4)}"
    endpoint.db.sql(f"CREATE ROLE {role}" + (f" ROLE {member}" if member else ""))
    return role


def new_user(endpoint: Endpoint) -> tuple[str, AccessKey]:
    """A role that inherits nothing from those that it may assume, and its key."""
    role = f"user_{secrets.token_hex(4)}"
    endpoint.db.sql(f"CREATE ROLE {role} LOGIN NOINHERIT")
    return role, endpoint.create_key(role)


def allow_tagging(endpoint: Endpoint, caller: str, role: str) -> None:
    statement = {"Effect": "Allow", "Action": "sts:TagSession", "Resource": role_arn(role)}
    endpoint.db.sql(
        "SELECT dynamo_attach_policy(%s, %s, %s)", caller, f"tag-{role}", {"Statement": statement}
    )


@dataclass(frozen=True)
class StsReply:
    response: Response

    def __getitem__(self, name: str) -> str:
        """The text of the first element of that name, at any depth."""
        element = ElementTree.fromstring(self.response.body).find(f".//{NAMESPACE}{name}")
        assert element is not None, self.response.body
        return element.text or ""

    @property
    def error(self) -> str | None:
        return None if self.response.status == 200 else self["Code"]

    @property
    def key(self) -> AccessKey:
        return AccessKey(self["AccessKeyId"], self["SecretAccessKey"], self["SessionToken"])


def form_request(endpoint: Endpoint, body: bytes) -> Request:
    """An unsigned call of STS."""
    kind = "application/x-www-form-urlencoded; charset=utf-8"
    return Request({"Host": f"{HOST}:{endpoint.port}", "Content-Type": kind}, body)


def form(action: str, parameters: Mapping[str, Any]) -> bytes:
    """Tags may be a mapping, and Policy a document."""
    fields = {"Action": action, "Version": "2011-06-15", **parameters}
    if isinstance(fields.get("Policy"), dict):
        fields["Policy"] = json.dumps(fields["Policy"])
    if isinstance(fields.get("Tags"), dict):
        for number, (key, value) in enumerate(fields.pop("Tags").items(), 1):
            fields |= {f"Tags.member.{number}.Key": key, f"Tags.member.{number}.Value": value}
    return urlencode({name: text for name, text in fields.items() if text is not None}).encode()


def call_sts(
    endpoint: Endpoint, action: str, key: AccessKey | None = None, **parameters: Any
) -> StsReply:
    """Signed with the key or the endpoint's own, unless it is AssumeRoleWithWebIdentity."""
    request = form_request(endpoint, form(action, parameters))
    if action != "AssumeRoleWithWebIdentity":
        request = endpoint.sign(request, key, service="sts")
    return StsReply(endpoint.send(request))


def assume(
    endpoint: Endpoint, role: str, key: AccessKey | None = None, **parameters: Any
) -> StsReply:
    """The reply's key is the session's credentials, and fails the test if there are none."""
    usual = {"RoleArn": role_arn(role), "RoleSessionName": "test"}
    return call_sts(endpoint, "AssumeRole", key, **usual | parameters)


def assume_with_token(endpoint: Endpoint, role: str, token: str, **parameters: Any) -> StsReply:
    usual = {"RoleArn": role_arn(role), "RoleSessionName": "test", "WebIdentityToken": token}
    return call_sts(endpoint, "AssumeRoleWithWebIdentity", None, **usual | parameters)


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _number(value: int, length: int | None = None) -> bytes:
    return value.to_bytes(length or (value.bit_length() + 7) // 8, "big")


@dataclass(frozen=True)
class SigningKey:
    id: str
    private: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey

    @property
    def algorithm(self) -> str:
        return "RS256" if isinstance(self.private, rsa.RSAPrivateKey) else "ES256"

    @property
    def jwk(self) -> dict[str, str]:
        public = self.private.public_key().public_numbers()
        if isinstance(public, rsa.RSAPublicNumbers):
            numbers = {"n": _number(public.n), "e": _number(public.e)}
            kind = {"kty": "RSA"}
        else:
            numbers = {"x": _number(public.x, 32), "y": _number(public.y, 32)}
            kind = {"kty": "EC", "crv": "P-256"}
        usual = {"kid": self.id, "use": "sig", "alg": self.algorithm}
        return kind | usual | {name: base64url(value) for name, value in numbers.items()}

    def sign(self, header: bytes, claims: bytes) -> str:
        """A token of those two parts, whatever they hold."""
        text = f"{base64url(header)}.{base64url(claims)}"
        if isinstance(self.private, rsa.RSAPrivateKey):
            signature = self.private.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256())
        else:
            der = self.private.sign(text.encode(), ec.ECDSA(hashes.SHA256()))
            signature = b"".join(_number(half, 32) for half in utils.decode_dss_signature(der))
        return f"{text}.{base64url(signature)}"


@functools.cache
def signing_key(name: str) -> SigningKey:
    """The same key for each name. It is an RSA key if that starts with rsa, as in rsa1024."""
    if match := re.match(r"rsa(\d{4})?", name):
        return SigningKey(name, rsa.generate_private_key(65537, int(match[1] or 2048)))
    return SigningKey(name, ec.generate_private_key(ec.SECP256R1()))


class Issuer:
    """A test may change its keys, or put a status and a body for a path in replies."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.keys = [signing_key("rsa"), signing_key("ec")]
        self.replies: dict[str, tuple[int, bytes]] = {}
        self.requests: list[str] = []
        self.may_reply = threading.Event()
        self.may_reply.set()

    @property
    def key_set(self) -> dict[str, Any]:
        return {"keys": [key.jwk for key in self.keys]}

    def claims(self, **changes: Any) -> dict[str, Any]:
        """A claim that is None is left out."""
        now = int(time.time())
        usual = {"iss": self.url, "aud": [AUDIENCE], "sub": SUBJECT, "nbf": now, "exp": now + 3600}
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def token(
        self, key: SigningKey | None = None, header: Mapping[str, Any] | None = None, **claims: Any
    ) -> str:
        key = key or self.keys[0]
        head = {"alg": key.algorithm, "kid": key.id, **(header or {})}
        return key.sign(json.dumps(head).encode(), json.dumps(self.claims(**claims)).encode())

    def trust(
        self,
        endpoint: Endpoint,
        role: str,
        subject: str = SUBJECT,
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        """Register the issuer if need be, and let the subject assume the role."""
        endpoint.db.sql(
            "SELECT dynamo_add_issuer(%s) WHERE %s NOT IN (SELECT issuer FROM dynamo_issuers)",
            *[self.url] * 2,
        )
        endpoint.db.sql(
            "SELECT dynamo_trust_web_identity(%s, %s, %s, %s, %s)",
            *[role, self.url, AUDIENCE, subject, dict(tags or {})],
        )

    def reply(self, path: str) -> tuple[int, bytes]:
        name = path.rpartition("/")[2]
        self.requests.append(name)
        self.may_reply.wait()
        documents = {
            "openid-configuration": {"issuer": self.url, "jwks_uri": f"{self.url}/keys"},
            "keys": self.key_set,
        }
        return self.replies.get(name) or (200, json.dumps(documents[name]).encode())


@contextlib.contextmanager
def running_issuer(tls: ssl.SSLContext | None = None) -> Iterator[Issuer]:
    """Its URL has a random path, so that no endpoint knows it from an earlier test."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, body = issuer.reply(self.path)
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Length", f"{len(body)}")
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        scheme = "https" if tls else "http"
        issuer = Issuer(f"{scheme}://{HOST}:{server.server_port}/{secrets.token_hex(4)}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield issuer
        finally:
            issuer.may_reply.set()
            server.shutdown()
