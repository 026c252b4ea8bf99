"""Rounds of load on one system, each with a fault in the middle and every check at the end."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from faults import bank, tables
from faults.client import Address, Client, Outcome
from faults.history import History, Recorder
from faults.ledger import Ledger
from faults.load import Load, RegisterUser
from faults.replay import Replay
from faults.verdict import eventually
from harness.endpoint import AccessKey

KEYS_PER_ROUND = 3
FRONT_REGISTER_USERS = 4
STREAM_PAUSE = 0.05


@dataclass(frozen=True)
class Service:
    """Where clients connect."""

    key: AccessKey
    front: Address
    nodes: tuple[Address, ...] = ()  # behind the front, if that is a proxy
    pause: float = 0.005  # between a client's requests, on average


@dataclass
class Round:
    service: Service
    number: int
    rng: Random
    load: Load
    history: History
    ledger: Ledger
    cleanup: contextlib.ExitStack

    def key(self, name: object) -> str:
        """Fresh keys keep each round's history short."""
        return f"round {self.number} key {name}"

    def connect(self, address: Address) -> Client:
        return self.cleanup.enter_context(contextlib.closing(Client(address, self.service.key)))

    def recorder(self, address: Address) -> Recorder:
        return self.history.recorder(self.connect(address))


def append(ledger: Ledger, client: Client, rng: Random) -> tuple[str, Outcome]:
    return "append", ledger.append(client)


def transfer(ledger: Ledger, client: Client, rng: Random) -> tuple[str, Outcome]:
    return "transfer", bank.transfer(client, ledger, rng)


def audit(ledger: Ledger, client: Client, rng: Random) -> tuple[str, Outcome]:
    return "audit", bank.audit(client)


def follow(replay: Replay, client: Client, rng: Random) -> tuple[str, Outcome]:
    return "poll", replay.poll(client)


class Run:
    def __init__(self, service: Service, seed: int, folder: Path) -> None:
        """Creates the tables. The latest history goes in the folder."""
        self.service = service
        self.seed = seed
        self.folder = folder
        self.rounds = 0
        self.totals: Counter[str] = Counter()
        self.ledger = Ledger()
        self.sent_values: set[tuple[str, int]] = set()
        self.client = client = Client(service.front, service.key)
        self.replays = {
            table: Replay(client, table, tables.create(client, table)) for table in tables.TABLES
        }
        bank.open_accounts(client)

    @contextlib.contextmanager
    def round(self) -> Iterator[Round]:
        """The block injects a fault and mends it, while the clients work."""
        self.rounds += 1
        seed = f"{self.seed} {self.rounds}"
        with contextlib.ExitStack() as cleanup:
            now = Round(
                self.service, self.rounds, Random(seed), Load(seed), History(), self.ledger, cleanup
            )
            with now.load.running():
                users = self._add_clients(now)
                now.load.await_progress()
                time.sleep(now.rng.uniform(0, 0.2))
                yield now
                for user in users:
                    user.open_writes = 0
                now.load.await_progress()

            last_reader = now.recorder(self.service.front)
            for key in sorted({operation.key for operation in now.history.operations}):
                last_reader.insist("get", key)
        self._check(now.history)
        self._count(now)

    def _add_clients(self, now: Round) -> list[RegisterUser]:
        service, load = self.service, now.load
        keys = [now.key(number) for number in range(KEYS_PER_ROUND)]
        addresses = [service.front] * FRONT_REGISTER_USERS + [*service.nodes]
        users = [RegisterUser(now.recorder(address), keys) for address in addresses]
        for user in users:
            load.add(user, service.pause)
        for address in [service.front, *(service.nodes or [service.front])]:
            for step in (append, transfer, audit):
                load.add(partial(step, self.ledger, now.connect(address)), 2 * service.pause)
        for replay in self.replays.values():
            load.add(partial(follow, replay, now.connect(service.front)), STREAM_PAUSE)
        return users

    def _check(self, history: History) -> None:
        """A write with no reply may still land between two scans, so those are repeated."""
        client = self.client
        client.close()
        self.ledger.check(client)
        history.check(self.folder / "history.json")
        eventually(partial(bank.check_balances, client))
        for table, replay in self.replays.items():
            replay.check_copy(client)
            eventually(partial(tables.check_indexes, client, table))
        self.replays[tables.REGISTERS].check_values(client, history.acknowledged_values())
        self.sent_values |= history.sent_values()
        self.replays[tables.REGISTERS].check_only(self.sent_values)
        eventually(self.check_stream_lengths)

    def check_stream_lengths(self) -> None:
        """A ledger's item has one record, and a receipt stands for two of the accounts'."""
        ledger, accounts = self.replays[tables.LEDGER], self.replays[tables.ACCOUNTS]
        ledger.check_copy(self.client)
        accounts.check_copy(self.client)
        ledger.check_length(len(ledger.copy))
        receipts = sum("amount" in item for item in ledger.copy.values())
        accounts.check_length(len(bank.NAMES) + 2 * receipts)

    def _count(self, now: Round) -> None:
        successes, operations = now.load.successes(), now.history.operations
        self.totals.update(
            {
                "operations in histories": len(operations),
                "of them left open": sum(not operation.returned for operation in operations),
                "acknowledged unique items": successes["append"],
                "acknowledged transfers": successes["transfer"],
                "reads of the total": successes["audit"],
            }
        )

    def finish(self) -> None:
        for replay in self.replays.values():
            replay.check_second_reading(self.client)
            self.totals["stream records"] += len(replay.records)
        self.client.close()
