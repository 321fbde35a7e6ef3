# SPDX-License-Identifier: GPL-2.0
"""The figures as Markdown, and as an SVG chart."""
import math
from collections.abc import Iterator, Sequence

from .measure import Subject
from .results import CALL_VIEWS, KERNEL, KINDS, PROCESSES, SEVEN, TITLES, Results
from .targets import targets

COLOURS = {"bare": "#999999", "perf": "#e69f00", "j1": "#0072b2", "j2": "#56b4e9"}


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


def details(results: Results, subject: Subject) -> list[str]:
    one = results.timings.get(("j1", subject.name))
    stock, counted = results.timings.get(("stock", subject.name)), results.callgrind
    serial = results.serial.get(("j1", subject.name))
    return [f"`{subject.name}`", number(subject.trace_mb), number(subject.instructions / 1e6),
            number(stock.seconds if stock else None), number(one.seconds if one else None),
            number(subject.trace_mb / one.seconds if one else None),
            number(subject.instructions / 1e6 / one.seconds if one else None),
            "–" if serial is None else f"{serial:.0%}",
            f"{counted[subject.name]:,}" if subject.name in counted else "–"]


def other_work(results: Results) -> Iterator[str]:
    yield from table(
        "Call stacks, against the same", ["", "sqlite", "lua"],
        [[f"`{title}`", *(number(results.ratio(row, name), "×") for name in SEVEN[1:3])]
         for row, title in CALL_VIEWS.items() if (row, SEVEN[1]) in results.timings])
    yield from table(
        "Other kinds of trace, against the same", ["", "`inject -j1`"],
        [[f"`{name}`", number(results.ratio("j1", name), "×")]
         for name in (*KINDS, KERNEL) if ("j1", name) in results.timings])
    yield from table(
        "Many processes, `-j1`",
        ["", "against", "inject: time", "memory", "profile: time", "memory"],
        [[f"`{name}`", f"`{base}`", *(number(ratio, "×") for row in ("j1", "profile")
                                      for ratio in results.growth(row, name, base))]
         for name, base in PROCESSES if ("j1", name) in results.timings])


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
    yield from other_work(results)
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
