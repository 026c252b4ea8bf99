"""Three nodes under Patroni, each in a network namespace, and the ways to lose their leader."""

import contextlib
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from daemon import freeze, send
from faults.client import Address
from faults.history import READS
from faults.network import HUB, Network, private_network
from faults.outage import DEFAULTS, WRITERS, Outage
from faults.run import Round, Service
from faults.verdict import require
from harness.endpoint import AccessKey
from trio import HTTP_PORT, Node, Trio, temporary_trio

FAILOVERS = ("leader-kill", "leader-pause", "partition")

PAUSE = 0.05
HEAD_START = 1.0  # seconds for a woken server to answer, before its Patroni wakes and stops it


def address_of(node: Node) -> Address:
    return node.place.address, HTTP_PORT


class Trap:
    """Requests that a deposed leader could answer, wrongly, without writing anything.

    Each has a key of its own. On the other clients' keys, the old leader has
    writes that it cannot replicate, and those alone would hold a reply back.
    """

    WAYS = (*READS, "swap", "delete")

    def __init__(self, now: Round, leader: Node) -> None:
        self._keys = {way: now.key(f"for {way}") for way in self.WAYS}
        self._writer = now.recorder(now.service.front)
        self._victims = {way: now.recorder(address_of(leader)) for way in self.WAYS}
        for way, victim in self._victims.items():
            victim.insist("get" if way == "delete" else "put", self._keys[way])

    @contextlib.contextmanager
    def sprung(self) -> Iterator[None]:
        """Write through the new leader, and then ask the old one. Replies are read afterwards."""
        written = {way: self._writer.insist("put", key).value for way, key in self._keys.items()}
        asked = [
            (victim, victim.begin(way, self._keys[way], expected=written[way]))
            for way, victim in self._victims.items()
        ]
        yield
        for victim, operation in asked:
            victim.finish(operation)


class ThreeNodes:
    def __init__(self, trio: Trio, network: Network) -> None:
        self.trio = trio
        self.network = network
        nodes = tuple(map(address_of, trio.nodes))
        key = AccessKey(*trio.access_key())
        self.service = Service(key, (trio.proxy.address, trio.port), nodes, PAUSE)
        self.outages: dict[tuple[str, str], list[float]] = defaultdict(list)

    def inject(self, kind: str, now: Round) -> str:
        """Returns once the old leader is a standby, with a word on what happened."""
        self.trio.wait_until_healthy()
        leader = self.trio.leader()
        trap, outage = Trap(now, leader), Outage(now)

        def fail_over() -> None:
            outage.begin()
            outage.wait(DEFAULTS)
            now.load.await_progress()

        inject = {"leader-kill": self._kill, "leader-pause": self._pause, "partition": self._cut}
        inject[kind](leader, fail_over, trap)
        self.trio.wait_until_healthy()
        successor = self.trio.leader()
        require(successor is not leader, f"{leader} is still the leader")

        outage.wait(*WRITERS)
        remark = f"{leader} to {successor}"
        for writer in WRITERS:
            seconds = outage.seconds[writer]
            self.outages[writer, kind].append(seconds)
            remark += f"; {writer}: {seconds:.1f} s, {outage.errors[writer]} errors"
        return remark

    def check_log(self) -> None:
        """Our own faults leave no report of a crash."""
        for node in self.trio.nodes:
            crashes = node.server.new_crashes()
            require(not crashes, f"a crash on {node}: {crashes}")

    def _kill(self, leader: Node, fail_over: Callable[[], None], trap: Trap) -> None:
        leader.kill()
        leader.etcd.end(signal.SIGKILL)
        fail_over()
        leader.start_etcd()
        leader.start()

    def _pause(self, leader: Node, fail_over: Callable[[], None], trap: Trap) -> None:
        leader.pause()
        etcd = freeze(leader.etcd.pids())
        server = leader.freeze_server()
        fail_over()
        with trap.sprung():
            send(server, signal.SIGCONT)
            time.sleep(HEAD_START)
            send(etcd, signal.SIGCONT)
            leader.resume()

    def _cut(self, leader: Node, fail_over: Callable[[], None], trap: Trap) -> None:
        with self.network.partition(leader.place):
            fail_over()
            with trap.sprung():
                pass


@contextlib.contextmanager
def three_nodes() -> Iterator[ThreeNodes]:
    with private_network(3) as network, temporary_trio(network.places, HUB) as trio:
        yield ThreeNodes(trio, network)
