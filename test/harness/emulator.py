"""Lambda's Runtime Interface Emulator on loopback, as tools/test.mk has built it."""

import contextlib
import os
import re
import socket
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cluster import CHECKOUT
from harness.clients import BUILD
from harness.endpoint import HOST, free_port
from waiting import wait_until

EMULATOR = BUILD / "lambda/aws-lambda-rie"
VENV = BUILD / "lambda/python"
HANDLERS = CHECKOUT / "test/clients/lambda"
PYTHON = [f"{VENV}/bin/python", "-B", "-m", "awslambdaric"]
NODE = [f"{BUILD}/tools/node/bin/node", f"{BUILD}/lambda/node_modules/aws-lambda-ric/index.mjs"]
FUNCTION_TIMEOUT = 2


@dataclass
class Emulator:
    """An address at which one handler after another can run. Their output goes to the log."""

    log: Path
    port: int = field(default_factory=free_port)

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def accepted(self) -> list[str]:
        """The keys that the handlers in test/clients/lambda have printed."""
        return re.findall(r"\baccepted (\S+)", self.log.read_text())

    def calls(self) -> int:
        """How many have begun."""
        return self.log.read_text().count("START RequestId")

    def is_up(self) -> bool:
        with contextlib.suppress(ConnectionError), socket.create_connection((HOST, self.port)):
            return True
        return False

    def running(
        self, runtime: Sequence[str], handler: str
    ) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
        addresses = ["--runtime-interface-emulator-address", self.address]
        addresses += ["--runtime-api-address", f"{HOST}:{free_port()}"]
        return self.running_command([str(EMULATOR), *addresses, *runtime, handler], HANDLERS)

    @contextlib.contextmanager
    def running_command(
        self, command: Sequence[str], folder: Path
    ) -> Iterator[subprocess.Popen[bytes]]:
        # Without these options, the emulator listens on every address.
        for option in "--runtime-interface-emulator-address", "--runtime-api-address":
            if not command[command.index(option) + 1].startswith(f"{HOST}:"):
                raise ValueError(f"{option} is not on loopback")
        environment = {
            "PATH": os.defpath,
            "LAMBDA_TASK_ROOT": str(folder),
            "AWS_LAMBDA_FUNCTION_TIMEOUT": str(FUNCTION_TIMEOUT),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with (
            self.log.open("a") as log,
            subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as child,
        ):
            try:
                wait_until(lambda: self.is_up() or child.poll() is not None)
                if child.poll() is not None:
                    raise RuntimeError(f"the emulator did not start:\n{self.log.read_text()}")
                yield child
            finally:
                child.terminate()  # which also ends the runtime
