"""Run the benchmarks in bench/areas, each on a durable cluster of its own."""

import argparse
import importlib
import pkgutil
import sys

from bench import areas
from bench.measure import Options, Result, durable_database, processor
from cluster import pg_config

# These run only when they are named.
OPTIONAL = {"citus"}


def run_area(name: str, options: Options) -> list[Result]:
    area = importlib.import_module(f"bench.areas.{name}")
    results = []
    with durable_database(getattr(area, "SETTINGS", {})) as db:
        for result in area.run(db, options):
            print(f"{'met   ' if result.met else 'MISSED'}  {result.text}", flush=True)
            results.append(result)
    return results


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(areas.__path__)]
    usual = [name for name in known if name not in OPTIONAL]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=known, default=usual)
    parser.add_argument("--duration", type=int, default=4, help="seconds for each timed run")
    parser.add_argument("--rounds", type=int, help="timed runs of each side")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of items")
    parser.add_argument("--peer", help="the URL of a further server for the http area")
    arguments = parser.parse_args()
    options = Options(arguments.duration, arguments.rounds, arguments.scale, arguments.peer)

    print(f"{pg_config('--version')}, {processor()}, {options}", flush=True)
    results = [result for name in arguments.only for result in run_area(name, options)]
    sys.exit(0 if all(result.met for result in results) else 1)


if __name__ == "__main__":
    main()
