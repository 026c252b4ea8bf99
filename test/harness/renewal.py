"""Checks that an SDK gets and renews temporary credentials by itself.

A reader is a program that prints the item count of each table named on its standard input. It keeps
one client, and takes its credentials from the SDK's default chain.
"""

import contextlib
import os
import re
import secrets
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl

from harness.endpoint import REGION, Endpoint, Request
from harness.remote import Proxy, running_proxy
from harness.remote_sts import is_for_sts
from harness.sts import new_role, new_user, role_arn, running_issuer
from harness.tables import create_table
from harness.values import S
from waiting import wait_until

SHORT_SESSIONS = {"dynamo.max_session_duration": "3s"}

Command = Sequence[str | Path]


@dataclass
class Reader:
    process: subprocess.Popen[str]
    proxy: Proxy

    def read(self, table: str) -> Request:
        """Returns the request that succeeded."""
        assert self.process.stdin and self.process.stdout
        print(table, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "1\n", "the reader failed: see its stderr"
        return [each for each in self.proxy.seen if not is_for_sts(each)][-1]

    def sent_to_sts(self, parameter: str) -> list[str]:
        calls = filter(is_for_sts, self.proxy.seen)
        return [dict(parse_qsl(call.body.decode()))[parameter] for call in calls]


@contextlib.contextmanager
def running_reader(
    endpoint: Endpoint, command: Command, variables: Mapping[str, str], url_variables: Sequence[str]
) -> Iterator[Reader]:
    """It has no key in its environment, and calls the endpoint through a proxy that watches."""
    with running_proxy(endpoint.url) as proxy:
        usual = {"AWS_REGION": REGION, "AWS_DEFAULT_REGION": REGION, "AWS_MAX_ATTEMPTS": "1"}
        urls = dict.fromkeys(["AWS_ENDPOINT_URL", *url_variables], proxy.url)
        with subprocess.Popen(
            command,
            env={**os.environ, **usual, **urls, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield Reader(process, proxy)
            finally:
                process.kill()


def key_id_of(request: Request) -> str:
    [header] = [value for name, value in request.headers.items() if name.lower() == "authorization"]
    return str(re.findall("Credential=([^/]+)", header)[0])


def check_renewal(endpoint: Endpoint, command: Command, url_variables: Sequence[str] = ()) -> None:
    """Runs the reader with a profile and with a token file, until after its credentials expire.

    The endpoint must have short sessions. url_variables are set to its URL too.
    """
    user, key = new_user(endpoint)
    role = new_role(endpoint, member=user)
    table = f"Renewal{secrets.token_hex(4)}"
    create_table(endpoint.db, table, {"id": "S"}).put({"id": S("a")})
    endpoint.db.sql(f"ALTER ROLE {role} LOGIN")  # Citus connects to its workers as the role
    endpoint.db.sql(f'GRANT SELECT ON dynamo."{table}" TO {role}')

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "config").write_text(
            f"[profile own]\naws_access_key_id = {key.id}\naws_secret_access_key = {key.secret}\n"
            f"[profile app]\nrole_arn = {role_arn(role)}\nsource_profile = own\nregion = {REGION}\n"
        )
        issuer = stack.enter_context(running_issuer())
        issuer.trust(endpoint, role)
        old_token, new_token = issuer.token(jti="old"), issuer.token(jti="new")
        (folder / "token").write_text(old_token)
        ways = [
            {"AWS_CONFIG_FILE": f"{folder}/config", "AWS_PROFILE": "app"},
            {"AWS_WEB_IDENTITY_TOKEN_FILE": f"{folder}/token", "AWS_ROLE_ARN": role_arn(role)},
        ]
        by_profile, by_token = readers = [
            stack.enter_context(running_reader(endpoint, command, way, url_variables))
            for way in ways
        ]

        firsts = [reader.read(table) for reader in readers]
        (folder / "rotated").write_text(new_token)
        (folder / "rotated").replace(folder / "token")
        for reader, first in zip(readers, firsts, strict=True):
            wait_until_expired(endpoint, first)
            assert key_id_of(reader.read(table)) not in (key_id_of(first), key.id)

        assert set(by_profile.sent_to_sts("Action")) == {"AssumeRole"}
        tokens = by_token.sent_to_sts("WebIdentityToken")
        assert (tokens[0], tokens[-1]) == (old_token, new_token)


def wait_until_expired(endpoint: Endpoint, request: Request) -> None:
    wait_until(lambda: endpoint.send(request).error == "ExpiredTokenException", timeout=120)
