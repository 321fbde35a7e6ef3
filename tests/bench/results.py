# SPDX-License-Identifier: GPL-2.0
"""What is measured, and the figures."""
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from .measure import Subject, Timing

SEVEN = [f"bench-{name}" for name in ("sort", "sqlite", "lua", "cc1", "etr", "trbe", "one-buffer")]
TITLES = {
    "stock": "stock perf 6.12", "newest": "stock perf 7.3", "bare": "bare OpenCSD",
    "opencsd": "cs-etm inject --engine opencsd -j1", "perf": "build/perf inject, one thread",
    "profile": "cs-etm profile --format bolt -j1", "j1": "cs-etm inject -j1",
    "j2": "cs-etm inject -j2"}
CALL_VIEWS = {
    "chains": "inject --itrace=ig16l64 -j1", "folded": "profile --format folded -j1",
    "folded-j2": "profile --format folded -j2", "long-calls": "timeline --min-duration 1000 -j1",
    "timeline": "timeline -j1"}
# Each recording of many processes, and the one that it is held against.
PROCESSES = [("bench-build", "bench-build-one-process"), ("bench-forks", "bench-threads"),
             ("bench-execs", "bench-threads"), ("bench-forks-x10", "bench-forks")]
KINDS = ["bench-t32", "bench-retstack", "bench-cycles"]
KERNEL = "kernellab"


@dataclass
class Results:
    subjects: list[Subject] = field(default_factory=list)
    timings: dict[tuple[str, str], Timing] = field(default_factory=dict)  # by row and recording
    callgrind: dict[str, int] = field(default_factory=dict)
    serial: dict[tuple[str, str], float] = field(default_factory=dict)
    piped_mb: float = 0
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

    def peak(self, row: str, name: str) -> float | None:
        return self.timings[row, name].peak_mb if (row, name) in self.timings else None

    def growth(self, row: str, name: str, base: str) -> tuple[float | None, float | None]:
        """The time and the memory that one recording takes, against another."""
        if (row, name) not in self.timings or (row, base) not in self.timings:
            return None, None
        this, that = self.timings[row, name], self.timings[row, base]
        return this.seconds / that.seconds, this.peak_mb / that.peak_mb

    def mean_serial(self, row: str) -> float | None:
        shares = [100 * self.serial[row, name] for name in SEVEN if (row, name) in self.serial]
        return statistics.geometric_mean(shares) if len(shares) == len(SEVEN) else None
