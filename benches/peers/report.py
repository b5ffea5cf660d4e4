"""The targets, and the tables that set the figures against them."""

from dataclasses import dataclass

import calls
import parallel
from growth import Growth
from servers import Cost

# Differences this small are the pty's and the scheduler's.
FLAT_RATIO, FLAT_SLACK_MS = 1.25, 1
REFUSAL_MS, REFUSAL_MB = 2000, 64


@dataclass
class Row:
    name: str
    label: str
    # One of these, or neither: a share of the best peer's figure, or a figure not to pass.
    one_in: float | None = None
    limit: int | None = None


ROWS = [
    Row("start", "Start to a usable prompt, ms", one_in=5),
    Row("start_large", "The same in a 20,000-file repo, ms", one_in=5),
    Row("idle_memory", "Memory when idle, MB", one_in=5),
    Row("peak_memory", "Memory at its peak, MB", one_in=5),
    Row("size", "Installed size, MB", one_in=3),
    Row("task_wall", "Read, edit, commit and push: wall ms", one_in=5),
    Row("task_cpu", "The same: CPU ms", one_in=3),
    Row("task_calls", "The same: system calls"),
    Row("stream_cpu", "A 20 KB answer: CPU ms", one_in=5),
    Row("stream_bytes", "The same: KB to the terminal", one_in=1),
    Row("request", "First request, bytes", one_in=1 / 1.25),
    Row("idle_wakes", "Wake-ups in 3 idle seconds", limit=0),
    Row("idle_bytes", "Bytes to the terminal meanwhile", limit=0),
    Row("key", "Key to screen in a stream, worst ms", limit=50),
    Row("tap", "Tap to screen in a stream, ms", limit=50),
    Row("stop", "Stop to stopped in a stream, ms", limit=100),
    Row("stop_command", "The same in a command that ignores SIGTERM, ms", limit=100),
]


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.1f}" if value < 100 and not isinstance(value, int) else f"{value:,.0f}"


def table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [headings, *rows]]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def against_target(row: Row, own: float | None, best: float | None) -> list[str]:
    ratio = f"{own / best:.2f}" if own is not None and best else "–"
    if row.limit is not None:
        target = f"under {row.limit}" if row.limit else "none"
        return [ratio, target, "–" if own is None else verdict(own <= row.limit)]
    if row.one_in is not None:
        met = "–" if own is None or best is None else verdict(own * row.one_in <= best)
        return [ratio, f"{1 / row.one_in:.2f}", met]
    return [ratio, "–", "–"]


def comparison(figures: dict[str, dict[str, float]]) -> str:
    """`figures` is by agent, thumb first, and then by row."""
    rows = []
    for row in ROWS:
        own, *peers = values = [found.get(row.name) for found in figures.values()]
        best = min((value for value in peers if value is not None), default=None)
        if own is not None or best is not None:
            rows.append([row.label, *map(number, values), *against_target(row, own, best)])
    return table(["", *figures, "Ratio", "Target", "Met"], rows)


def faulty_calls(verdicts: dict[str, list[calls.Verdict]]) -> str:
    """`verdicts` is by agent, and in the order of the cases."""
    rows = [[case.label, *row] for case, *row in zip(calls.CASES, *verdicts.values(), strict=True)]
    counts = [" / ".join(str(own.count(kind)) for kind in calls.VERDICTS) for own in verdicts.values()]
    return table(["", *verdicts], [*rows, ["**Right / refused / wrong**", *counts]])


def flat_limit(ms: float) -> float:
    return ms * FLAT_RATIO + FLAT_SLACK_MS


def growth_row(grown: str, small: Growth, large: Growth) -> list[str]:
    most = flat_limit(small.ms) if small.must_stay_flat else small.ms * 10
    figures = [number(small.ms), number(large.ms), f"{large.ms / small.ms:.1f}"]
    return [grown, small.what, *figures, "flat" if small.must_stay_flat else "10", verdict(large.ms <= most)]


def server_rows(bare: Cost, equipped: Cost) -> list[list[str]]:
    def row(label: str, before: float, after: float, target: str, most: float) -> list[str]:
        return [label, number(before), number(after), target, verdict(after <= most)]

    return [
        row("Processes after an answer", bare.processes, equipped.processes, "no more", bare.processes),
        row("First request, bytes", bare.request, equipped.request, "under 300 more", bare.request + 299),
        row("Start to a usable prompt, ms", bare.start, equipped.start, "flat", flat_limit(bare.start)),
    ]


def servers(rows: list[list[str]]) -> str:
    return table(["", "With none", "With five", "Target", "Met"], rows)


def sessions(one: parallel.Cost, four: parallel.Cost) -> str:
    memory = [number(one.peak_megabytes), number(four.peak_megabytes)]
    wakes = [number(one.idle_wakes), number(four.idle_wakes)]
    rows = [
        [
            "Memory at its peak, MB",
            *memory,
            "under twice",
            verdict(four.peak_megabytes < 2 * one.peak_megabytes),
        ],
        ["Wake-ups in 3 idle seconds afterwards", *wakes, "none", verdict(four.idle_wakes == 0)],
    ]
    return table(["", "One running", "Four running", "Target", "Met"], rows)


def refusals(costs: dict[str, tuple[float, float]]) -> str:
    target = f"under {REFUSAL_MS:,} ms and {REFUSAL_MB} MB"
    rows = [
        [name, number(ms), number(peak), target, verdict(ms < REFUSAL_MS and peak < REFUSAL_MB)]
        for name, (ms, peak) in costs.items()
    ]
    return table(["", "Refused after, ms", "Memory at its peak, MB", "Target", "Met"], rows)


def growth(rows: list[list[str]]) -> str:
    return table(["Grown", "Measured", "Before, ms", "After, ms", "Ratio", "Target", "Met"], rows)
