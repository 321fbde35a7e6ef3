# SPDX-License-Identifier: GPL-2.0
"""The figures as Markdown, and as an SVG chart."""
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .measure import Subject, Timing

SEVEN = [f"bench-{name}" for name in ("sort", "sqlite", "lua", "cc1", "etr", "trbe", "one-buffer")]
TITLES = {
    "stock": "stock perf 6.12", "newest": "stock perf 7.3", "bare": "bare OpenCSD",
    "opencsd": "cs-etm inject --engine opencsd -j1", "perf": "build/perf inject, one thread",
    "profile": "cs-etm profile --format bolt -j1", "j1": "cs-etm inject -j1",
    "j2": "cs-etm inject -j2"}
COLOURS = {"bare": "#999999", "perf": "#e69f00", "j1": "#0072b2", "j2": "#56b4e9"}


class Target(NamedTuple):
    measure: str
    figure: float | None
    bound: float
    at_most: bool = False
    unit: str = "×"

    @property
    def met(self) -> bool:
        return self.figure is not None and (self.figure <= self.bound if self.at_most
                                            else self.figure >= self.bound)


@dataclass
class Results:
    subjects: list[Subject] = field(default_factory=list)
    timings: dict[tuple[str, str], Timing] = field(default_factory=dict)  # by row and recording
    callgrind: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def ratio(self, row: str, name: str, base: str = "stock") -> float | None:
        if (row, name) in self.timings and (base, name) in self.timings:
            return self.timings[base, name].seconds / self.timings[row, name].seconds
        return None

    def ratios(self, row: str, names: Sequence[str], base: str = "stock") -> list[float]:
        """Empty unless all were measured."""
        found = [ratio for name in names if (ratio := self.ratio(row, name, base))]
        return found if len(found) == len(names) else []

    def mean(self, row: str, names: Sequence[str], base: str = "stock") -> float | None:
        ratios = self.ratios(row, names, base)
        return statistics.geometric_mean(ratios) if ratios else None

    def least(self, row: str, names: Sequence[str]) -> float | None:
        return min(self.ratios(row, names), default=None)


def number(value: float | None, unit: str = "") -> str:
    if value is None:
        return "–"
    digits = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{value:,.{digits}f}{unit}"


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        yield f"\n## {title}\n"
        for cells in header, ["---"] + ["---:"] * (len(header) - 1), *rows:
            yield f"| {' | '.join(cells)} |"


def scaling_targets(results: Results) -> Iterator[Target]:
    for name, what in ("bench-sqlite", "trace"), ("many-aux", "AUX records"):
        once, tenfold = (results.timings.get(("scaling", name + end)) for end in ("", "-x10"))
        yield Target(f"time for ten times the {what}, `-j2`",
                     tenfold.seconds / once.seconds if once and tenfold else None, 11, True)
        if name == "bench-sqlite":
            yield Target("peak memory on `bench-sqlite-x10`, `-j2`",
                         tenfold.peak_mb if tenfold else None, 128, True, " MB")
            yield Target("the same, against `bench-sqlite`",
                         tenfold.peak_mb / once.peak_mb if once and tenfold else None, 1.25, True)


def targets(results: Results) -> list[Target]:
    mean, least, four = results.mean, results.least, SEVEN[:4]
    return [
        Target("`cs-etm inject -j1`, geometric mean of the seven", mean("j1", SEVEN), 100),
        Target("the same, the least", least("j1", SEVEN), 60),
        Target("`-j2` against `-j1`, geometric mean", mean("j2", SEVEN, "j1"), 1.6),
        Target("the same on `bench-one-buffer`", mean("j2", ["bench-one-buffer"], "j1"), 1.5),
        Target("`build/perf inject`, geometric mean", mean("perf", SEVEN), 70),
        Target("the same, the least of sort, sqlite, lua and cc1", least("perf", four), 30),
        Target("`cs-etm profile --format bolt -j1`, geometric mean", mean("profile", SEVEN), 80),
        Target("the same, the lesser of sqlite and lua", least("profile", four[1:3]), 40),
        Target("`i1000il64` on `bench-sqlite`", mean("dense", ["bench-sqlite"], "stock-dense"), 20),
        Target("`--engine opencsd -j1`, geometric mean", mean("opencsd", SEVEN), 1.1),
        *scaling_targets(results)]


def details(results: Results, subject: Subject) -> list[str]:
    one, two = (results.timings.get((row, subject.name)) for row in ("j1", "j2"))
    stock, counted = results.timings.get(("stock", subject.name)), results.callgrind
    serial = max(0, 2 * two.seconds / one.seconds - 1) if one and two else None
    return [f"`{subject.name}`", number(subject.trace_mb), number(subject.instructions / 1e6),
            number(stock.seconds if stock else None), number(one.seconds if one else None),
            number(subject.trace_mb / one.seconds if one else None),
            number(subject.instructions / 1e6 / one.seconds if one else None),
            "–" if serial is None else f"{serial:.0%}",
            f"{counted[subject.name]:,}" if subject.name in counted else "–"]


def markdown(results: Results) -> Iterator[str]:
    names = [subject.name for subject in results.subjects]
    short = [name.removeprefix("bench-") for name in names]
    rows = [row for row in TITLES if any((row, name) in results.timings for name in names)]
    yield from table(
        "Speed against stock perf 6.12's `inject --itrace=il64 --strip`",
        ["", *short, "geometric mean"],
        [[TITLES[row], *(number(results.ratio(row, name), "×") for name in names),
          number(results.mean(row, names), "×")] for row in rows[1:] if "stock" in rows])
    yield from table(
        "`cs-etm inject -j1`",
        ["", "trace, MB", "instructions, M", "stock perf, s", "ours, s", "MB/s",
         "M instructions/s", "serial share", "callgrind instructions"],
        [details(results, subject) for subject in results.subjects])
    yield "\nThe serial share is what Amdahl's law makes of the times at `-j1` and `-j2`."
    peaks = {key: timing.peak_mb for key, timing in results.timings.items()}
    yield from table("Peak memory, MB", ["", *short],
                     [[TITLES[row], *(number(peaks.get((row, name))) for name in names)]
                      for row in rows])
    yield from table(
        "Targets", ["Measure", "measured", "target", "met"],
        [[t.measure, number(t.figure, t.unit), f"{'≤' if t.at_most else '≥'} {t.bound}{t.unit}",
          "not run" if t.figure is None else "yes" if t.met else "**no**"]
         for t in targets(results)])
    yield from (f"\n{note}" for note in results.notes)


def chart(results: Results) -> str:
    """A group of bars for each recording."""
    left, span, bar = 100, 560, 13
    bars = {subject.name: [(row, ratio) for row in COLOURS
                           if (ratio := results.ratio(row, subject.name))]
            for subject in results.subjects}
    longest = max((ratio for group in bars.values() for _, ratio in group), default=1)
    parts = ['<text x="12" y="24" font-size="15" font-weight="bold">'
             "Times as fast as stock perf 6.12 (inject --itrace=il64 --strip)</text>"]
    x, y = 12, 66
    for row, colour in COLOURS.items():
        parts += [f'<rect x="{x}" y="38" width="11" height="11" fill="{colour}"/>',
                  f'<text x="{x + 16}" y="48">{TITLES[row]}</text>']
        x += 40 + 13 * len(TITLES[row]) // 2
    for name, group in bars.items():
        parts.append(f'<text x="{left - 8}" y="{y + bar * len(group) // 2 + 4}" text-anchor="end">'
                     f'{name.removeprefix("bench-")}</text>')
        for row, ratio in group:
            width = max(1, round(span * ratio / longest))
            parts += [f'<rect x="{left}" y="{y}" width="{width}" height="{bar - 1}" '
                      f'fill="{COLOURS[row]}"/>',
                      f'<text x="{left + width + 4}" y="{y + bar - 3}" font-size="11">'
                      f'{number(ratio, "×")}</text>']
            y += bar
        y += 12
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{y}" '
                      'font-family="sans-serif" font-size="12" fill="#222">',
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
