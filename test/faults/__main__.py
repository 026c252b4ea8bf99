"""The long run, on the server that `make test-faults` has staged."""

import argparse
import itertools
import os
import random
import signal
import statistics
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cluster import CHECKOUT
from faults.run import Run
from faults.single_node import CRASHES, FULL_DISK, SingleNode, single_node
from faults.three_nodes import FAILOVERS, ThreeNodes, three_nodes
from faults.verdict import Violation

KINDS = (*CRASHES, FULL_DISK, *FAILOVERS)
TARGET_SECONDS = 30


def schedule(kinds: Sequence[str], count: int, seed: int) -> list[str]:
    """Each kind has an equal share, and a shorter run is the start of a longer one."""
    rng = random.Random(seed)
    laps = (rng.sample(kinds, len(kinds)) for _ in range(count))
    return list(itertools.islice(itertools.chain.from_iterable(laps), count))


def folder_for(name: str) -> Path:
    folder = CHECKOUT / "build/faults" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def endure(system: SingleNode | ThreeNodes, faults: list[str], seed: int, folder: Path) -> None:
    run, start = Run(system.service, seed, folder), time.monotonic()
    for number, kind in enumerate(faults, 1):
        print(f"{number:3}/{len(faults)} {kind:13}", end="", flush=True)
        with run.round() as now:
            remark = system.inject(kind, now)
        system.check_log()
        print(f"ok {len(now.history.operations):5} operations  {remark}".rstrip(), flush=True)
    run.finish()

    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(Counter(faults).items()))
    print(f"Every check passed, in {time.monotonic() - start:.0f} s, after {counts}.")
    for name, total in run.totals.items():
        print(f"{total:9,} {name}")
    print(flush=True)


def report_outages(system: ThreeNodes) -> None:
    print(f"Seconds from a fault to boto3's next write through HAProxy (target: {TARGET_SECONDS})")
    print(f"{'retries':13}{'fault':14}   least  median    most  over target")
    for (writer, kind), times in sorted(system.outages.items()):
        figures = "".join(f"{pick(times):8.1f}" for pick in (min, statistics.median, max))
        late = sum(seconds > TARGET_SECONDS for seconds in times)
        print(f"{writer:13}{kind:14}{figures}  {late} of {len(times)}")


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="faults", description=__doc__)
    parser.add_argument("--seed", type=natural, default=random.randrange(10**6))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--crashes", type=natural, default=108)
    parser.add_argument("--full-disks", type=natural, default=6)
    parser.add_argument("--failovers", type=natural, default=21)
    arguments = parser.parse_args()
    seed = arguments.seed

    def chosen(kinds: Sequence[str], count: int) -> list[str]:
        return schedule([kind for kind in kinds if kind in arguments.kinds], count, seed)

    crashes = chosen(CRASHES, arguments.crashes)
    full_disks = chosen([FULL_DISK], arguments.full_disks)
    failovers = chosen(FAILOVERS, arguments.failovers)
    if not (crashes or full_disks or failovers):
        parser.error("that leaves no fault to inject")
    if (full_disks or failovers) and os.geteuid() != 0:
        parser.error("mounts and namespaces need root; FULL_DISKS=0 FAILOVERS=0 leaves them out")

    # So that servers, mounts and namespaces are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"The seed is {seed}.", flush=True)
    try:
        for name, faults in (("crashes", crashes), ("full-disks", full_disks)):
            if faults:
                with single_node(folder_for(name), on_small_disk=faults is full_disks) as node:
                    endure(node, faults, seed, folder_for(name))
        if failovers:
            with three_nodes() as nodes:
                endure(nodes, failovers, seed, folder_for("failovers"))
                report_outages(nodes)
    except Violation as violation:
        sys.exit(f"FAILED, with the seed {seed}: {violation}")


if __name__ == "__main__":
    main()
