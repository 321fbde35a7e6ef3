# SPDX-License-Identifier: GPL-2.0
"""Times our decoders and their peers side by side, and prints the figures as Markdown."""
import argparse
import os
import platform
import re
import statistics
import sys
import tempfile
from pathlib import Path

from tracelab.cache import HERE, SHARED, Missing, run
from tracelab.scenarios import ALL

from .measure import Subject, Timer
from .report import SEVEN, TITLES, Results, chart, markdown

ROWS = [*TITLES, "dense", "scaling", "callgrind"]
SLOW = "stock", "newest", "bare", "opencsd", "stock-dense"  # each of these runs only once
OURS = "opencsd", "perf", "j1", "j2", "scaling"  # their samples must cover every instruction
Command = list[object]
DEFAULT_PERIOD = 100_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--recordings", nargs="+", choices=ALL, default=SEVEN, metavar="NAME",
                        help="from `tests/tracelab/tracelab list`; by default, the seven")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="ROW",
                        help=" ".join(ROWS))
    parser.add_argument("--runs", type=int, default=15, help="of each quick command (15)")
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build", metavar="DIR")
    parser.add_argument("--stock", type=Path, metavar="PERF", help="an unmodified perf 6.12")
    parser.add_argument("--newest", type=Path, metavar="PERF", help="an unmodified perf 7.3")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="write a chart too")
    return parser.parse_args()


def find_peer(given: Path | None, version: str) -> Path | None:
    script = SHARED / "peers/stock-perf"
    if given:
        return given.resolve()
    return Path(run(str(script), version).strip()) if script.exists() else None


class Bench:
    def __init__(self, given: argparse.Namespace, timer: Timer) -> None:
        self.given, self.timer, self.results = given, timer, Results()
        self.build: Path = given.build.resolve()
        self.stock = find_peer(given.stock, "6.12") or self.build / "stock-perf"
        self.newest = find_peer(given.newest, "7.3") if "newest" in given.rows else None

    def commands(self, subject: Subject) -> dict[str, Command]:
        files: Command = ["-i", subject.path, "-o", self.timer.out]
        sparse, dense = (["inject", *files, f"--itrace={itrace}", "--strip"]
                         for itrace in ("il64", "i1000il64"))
        ours = self.build / "cs-etm"
        return {
            "stock": [self.stock, *sparse], "newest": [self.newest, *sparse],
            "bare": [self.build / "tests/bench/bare-opencsd", subject.path],
            "opencsd": [ours, *sparse, "--engine", "opencsd", "-j1"],
            "perf": [self.build / "perf", *sparse],
            "profile": [ours, "profile", *files, "--binary", subject.binary, "--format", "bolt",
                        "-j1"],
            "j1": [ours, *sparse, "-j1"], "j2": [ours, *sparse, "-j2"],
            "scaling": [ours, *sparse, "-j2"],
            "stock-dense": [self.stock, *dense], "dense": [ours, *dense, "-j1"]}

    def retime(self, cases: list[tuple[str, Subject]]) -> None:
        """Takes the cases in turn, so that a machine whose speed drifts treats them alike."""
        rounds = [[self.timer.once(self.commands(subject)[row])[0] for row, subject in cases]
                  for _ in range(self.given.runs)]
        for (row, subject), times in zip(cases, zip(*rounds)):
            self.results.timings[row, subject.name].seconds = statistics.median(times)

    def measure(self, row: str, subject: Subject, runs: int) -> None:
        timing, said = self.timer.measure(self.commands(subject)[row], runs,
                                          subject.opencsd_work if row == "bare" else "")
        print(f"{subject.name:18} {row:12} {timing.seconds:8.3f} s {timing.peak_mb:7.1f} MB",
              file=sys.stderr)
        self.results.timings[row, subject.name] = timing
        if row in ("profile", "dense", "stock-dense"):
            return
        decoded = int(said) if row == "bare" else self.timer.sampled_instructions()
        # Every CPU but the last to run keeps back less than a period.
        unsampled = 0 if row == "bare" else (subject.cpus - 1) * DEFAULT_PERIOD
        if not 0 <= subject.instructions - decoded <= unsampled:
            story = (f"On `{subject.name}`, {TITLES.get(row, row)} gave {decoded:,} instructions, "
                     f"and {subject.instructions:,} ran.")
            if row in OURS:
                raise RuntimeError(story)
            self.results.notes.append(story)

    def prepare(self, name: str) -> Subject:
        subject = Subject(name)
        os.sync()  # so that writing a new recording back to disk slows nobody
        with open(subject.path, "rb") as file:
            while file.read(1 << 20):
                pass
        return subject

    def measure_recording(self, name: str) -> None:
        subject, rows = self.prepare(name), self.given.rows
        self.results.subjects.append(subject)
        rows_here = [row for row in TITLES if row in rows and (row != "newest" or self.newest)]
        for row in rows_here:
            self.measure(row, subject, runs=0)
        self.retime([(row, subject) for row in rows_here if row not in SLOW])
        if "dense" in rows and name.endswith("sqlite"):
            for row in ["stock-dense"] * ("stock" in rows) + ["dense"]:
                self.measure(row, subject, 0 if row in SLOW else self.given.runs)
        if "callgrind" in rows:
            self.results.callgrind[name] = self.timer.count_instructions(
                self.commands(subject)["j1"])

    def run(self) -> None:
        for name in self.given.recordings:
            try:
                self.measure_recording(name)
            except Missing as error:
                self.results.notes.append(f"`{name}` is incomplete: {error}.")
        if "scaling" in self.given.rows:
            for name in "bench-sqlite", "many-aux":
                pair = [("scaling", self.prepare(name + end)) for end in ("", "-x10")]
                for row, subject in pair:
                    self.measure(row, subject, runs=0)
                self.retime(pair)


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{models[0] if models else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs"


def main() -> int:
    given = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="cs-etm-bench-") as directory:
            bench = Bench(given, Timer(Path(directory)))
            bench.run()
    except (Missing, OSError, RuntimeError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    print(f"Wall-clock times on {describe_machine()}, with the files in the page cache.",
          f"Whatever decodes with OpenCSD ran once; the rest are medians of {given.runs} runs.",
          *markdown(bench.results), sep="\n")
    if given.svg:
        given.svg.write_text(chart(bench.results), encoding="utf-8")
    return 0
