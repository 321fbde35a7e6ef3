# SPDX-License-Identifier: GPL-2.0
"""What each figure should reach."""
from collections.abc import Iterator
from typing import NamedTuple

from .results import CALL_VIEWS, KERNEL, PROCESSES, SEVEN, Results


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


def flat(results: Results) -> Iterator[Target]:
    mean, least, four = results.mean, results.least, SEVEN[:4]
    yield Target("`cs-etm inject -j1`, geometric mean of the seven", mean("j1", SEVEN), 160)
    yield Target("the same, the least", least("j1", SEVEN), 60)
    yield Target("the same on `bench-t32`", mean("j1", ["bench-t32"]), 60)
    yield Target("time for a kernel from its vmlinux, against its kcore",
                 results.ratio("j1", KERNEL, "vmlinux"), 2, True)
    yield Target("`build/perf inject`, geometric mean", mean("perf", SEVEN), 70)
    yield Target("the same, the least of sort, sqlite, lua and cc1", least("perf", four), 30)
    yield Target("`cs-etm profile --format bolt -j1`, geometric mean", mean("profile", SEVEN), 80)
    yield Target("the same, the lesser of sqlite and lua", least("profile", four[1:3]), 40)
    yield Target("`i1000il64` on `bench-sqlite`",
                 mean("dense", ["bench-sqlite"], "stock-dense"), 20)
    yield Target("`--engine opencsd -j1`, geometric mean", mean("opencsd", SEVEN), 1.1)


def calls(results: Results) -> Iterator[Target]:
    for row, bound in ("chains", 60), ("folded", 40), ("long-calls", 30), ("timeline", 10):
        yield Target(f"`{CALL_VIEWS[row]}`, the lesser of sqlite and lua",
                     results.least(row, SEVEN[1:3]), bound)
    yield Target("`folded` at `-j2` against `-j1`, the lesser",
                 min(results.ratios("folded-j2", SEVEN[1:3], "folded"), default=None), 1.5)


def cores(results: Results) -> Iterator[Target]:
    yield Target("`-j2` against `-j1`, geometric mean", results.mean("j2", SEVEN, "j1"), 1.6)
    yield Target("the same on `bench-one-buffer`",
                 results.mean("j2", ["bench-one-buffer"], "j1"), 1.5)
    for row, verb in ("j1", "inject"), ("profile", "profile"):
        yield Target(f"serial share of `{verb}`, geometric mean", results.mean_serial(row), 5,
                     True, "%")
    yield Target("`-j64` against `-j1` on `bench-sqlite`",
                 results.mean("j64", ["bench-sqlite"], "j1"), 1)
    yield Target("its peak memory", results.peak("j64", "bench-sqlite"), 100, True, " MB")


def processes(results: Results) -> Iterator[Target]:
    for (name, base), bound in zip(PROCESSES, (1.25, 1.25, 1.5, 11)):
        for row, verb in ("j1", "inject"), ("profile", "profile"):
            time, memory = results.growth(row, name, base)
            yield Target(f"`{verb}`: time of `{name}` against `{base}`", time, bound, True)
            yield Target("the same, memory", memory, bound, True)


def scaling(results: Results) -> Iterator[Target]:
    time, memory = results.growth("scaling", "bench-sqlite-x10", "bench-sqlite")
    yield Target("time for ten times the trace, `-j2`", time, 11, True)
    yield Target("the same, memory", memory, 1.25, True)
    yield Target("time for ten times the AUX records, `-j2`",
                 results.growth("scaling", "many-aux-x10", "many-aux")[0], 11, True)
    pipe = results.timings.get(("pipe", "bench-sqlite-x10"))
    yield Target("`profile` of `bench-sqlite-x10` from a pipe",
                 results.piped_mb / pipe.seconds if pipe else None, 250, unit=" MB/s")
    yield Target("its peak memory", pipe.peak_mb if pipe else None, 128, True, " MB")


def targets(results: Results) -> list[Target]:
    return [target for part in (flat, calls, cores, processes, scaling) for target in part(results)]
