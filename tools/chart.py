"""Draw the chart of the performance page from the page's own table."""

import argparse
import itertools
import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

HEADER = ["operation", "server", "/s", "p50 µs", "p99 µs", "CPU µs", "ratio"]

# The background is transparent, so each colour must show on both white and black.
INK = "#787f88"
COLORS = {"dynamo": "#2f81f7", "Dynoxide": "#9aa1a9"}
OURS = "dynamo"
PEER = "Dynoxide"

Rates = dict[str, dict[str, float]]


def cells(line: str) -> list[str]:
    return [cell.strip(" `*") for cell in line.strip().strip("|").split("|")]


def read_table(page: str) -> tuple[Rates, dict[str, str]]:
    """From the first table with HEADER: each operation's rate by server, and its ratio."""
    lines = itertools.dropwhile(lambda line: cells(line) != HEADER, page.splitlines())
    rows = list(itertools.takewhile(lambda line: line.startswith("|"), lines))[2:]
    if not rows:
        raise ValueError(f"no table has rows under | {' | '.join(HEADER)} |")
    rates: Rates = {}
    ratios = {}
    for row in rows:
        if len(cells(row)) != len(HEADER):
            raise ValueError(f"this row does not have {len(HEADER)} cells: {row}")
        operation, server, rate, *_, ratio = cells(row)
        rates.setdefault(operation, {})[server] = float(rate.replace(",", ""))
        if server in COLORS and ratio:
            ratios[operation] = ratio
    for operation, by_server in rates.items():
        if missing := COLORS.keys() - by_server.keys():
            raise ValueError(f"{operation} has no row for {min(missing)}")
    return rates, ratios


def read_processor(page: str) -> str:
    """From the line that `make bench` prints above the table."""
    match = re.search(r"^CPU: (.+?)\.?$", page, re.M)
    if not match:
        raise ValueError(
            'no line starts with "CPU: ", as the one above the benchmark\'s table does'
        )
    return match[1]


def draw(rates: Rates, ratios: dict[str, str], processor: str) -> Figure:
    """The operations' rates are too far apart for one scale, so the peer's bars have length 1."""
    figure = Figure(figsize=(7.5, 1.1 + 0.6 * len(rates)), layout="constrained")
    axes = figure.subplots()
    for offset, (server, color) in zip((-0.2, 0.2), COLORS.items(), strict=True):
        widths = [by_server[server] / by_server[PEER] for by_server in rates.values()]
        places = [place + offset for place in range(len(rates))]
        labels = [
            f"{by_server[server]:,.0f}"
            + (f" ({ratios[name]}×)" if server == OURS and name in ratios else "")
            for name, by_server in rates.items()
        ]
        bars = axes.barh(places, widths, height=0.36, color=color, label=server)
        axes.bar_label(bars, labels, padding=4)
    title = f"Requests a second on 32 connections, drawn as multiples of {PEER}'s\n{processor}"
    figure.suptitle(title, x=0.01, horizontalalignment="left")
    axes.set_yticks(range(len(rates)), list(rates))
    axes.set_xticks([])
    axes.tick_params(length=0, pad=8, labelcolor=INK)
    axes.invert_yaxis()
    axes.margins(x=0.28)
    axes.set_frame_on(False)
    figure.legend(loc="outside lower center", ncols=len(COLORS), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("chart", type=Path)
    arguments = parser.parse_args()
    try:
        page = arguments.page.read_text()
        table, processor = read_table(page), read_processor(page)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{arguments.page}: {error}\n")

    matplotlib.rcdefaults()
    matplotlib.rcParams.update(
        {
            "font.size": 11,
            "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
            "text.color": INK,
            "svg.fonttype": "none",
            "svg.hashsalt": "dynamo",  # or ids would be random
        }
    )
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure = draw(*table, processor)
    figure.savefig(arguments.chart, format="svg", transparent=True, metadata=metadata)


if __name__ == "__main__":
    main()
