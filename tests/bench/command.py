# SPDX-License-Identifier: GPL-2.0
"""Times our decoders and their peers side by side, and prints the figures as Markdown."""
import argparse
import os
import platform
import re
import shlex
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from kernellab.command import long_recording
from tracelab.cache import HERE, SHARED, Missing, run
from tracelab.scenarios import ALL

from .measure import Pause, Subject, Timer
from .report import chart, markdown
from .results import CALL_VIEWS, KERNEL, KINDS, PROCESSES, SEVEN, TITLES, Results

ROWS = [*TITLES, "dense", "serial", "callgrind", "scaling", "calls", "processes", "kinds",
        "kernel", "j64", "pipe"]
SLOW = "stock", "newest", "bare", "opencsd", "stock-dense"  # each of these runs only once
SPARSE = "opencsd", "perf", "j1", "j2", "j64", "scaling", "chains"  # ours, which must add up
PIPE_FILE_LIMIT = 32768  # KiB
Command = list[object]
Case = tuple[str, str]  # a row and a recording
DEFAULT_PERIOD = 100_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--recordings", nargs="*", choices=ALL, default=SEVEN, metavar="NAME",
                        help="from `tests/tracelab/tracelab list`; by default, the seven")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="ROW",
                        help=" ".join(ROWS))
    parser.add_argument("--runs", type=int, default=15, help="of each quick command, at least (15)")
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
        self.slow_timer = Timer(timer.directory / "slow")  # others run during its commands
        self.build: Path = given.build.resolve()
        self.stock = find_peer(given.stock, "6.12") or self.build / "stock-perf"
        self.newest = find_peer(given.newest, "7.3") if "newest" in given.rows else None

    def commands(self, subject: Subject) -> dict[str, Command]:
        files: Command = ["-i", subject.path, "-o", self.timer.out.name]
        sparse, dense = (["inject", *files, f"--itrace={itrace}", "--strip"]
                         for itrace in ("il64", "i1000il64"))
        ours = self.build / "cs-etm"
        bolt: Command = ["--binary", subject.binary, "--format", "bolt"]
        piped = (f"ulimit -f {PIPE_FILE_LIMIT}; cat {shlex.quote(str(self.timer.piped))} | "
                 + shlex.join(map(str, [ours, "profile", "-i", "-", "-o", self.timer.out, *bolt])))
        return {
            "stock": [self.stock, *sparse], "newest": [self.newest, *sparse],
            "bare": [self.build / "tests/bench/bare-opencsd", subject.path],
            "opencsd": [ours, *sparse, "--engine", "opencsd", "-j1"],
            "perf": [self.build / "perf", *sparse],
            "profile": [ours, "profile", *files, *bolt, "-j1"],
            "file": [ours, "profile", *files, *bolt], "pipe": ["bash", "-c", piped],
            "chains": [ours, "inject", *files, "--itrace=ig16l64", "--strip", "-j1"],
            "folded": [ours, "profile", *files, "--format", "folded", "-j1"],
            "folded-j2": [ours, "profile", *files, "--format", "folded", "-j2"],
            "long-calls": [ours, "timeline", *files, "--min-duration", 1000, "-j1"],
            "timeline": [ours, "timeline", *files, "-j1"], "j64": [ours, *sparse, "-j64"],
            "j1": [ours, *sparse, "-j1"], "j2": [ours, *sparse, "-j2"],
            "scaling": [ours, *sparse, "-j2"],
            "stock-dense": [self.stock, *dense], "dense": [ours, *dense, "-j1"]}

    def take_turns(self, quick: dict[Case, Command], slow: Callable[[Pause], None] | None) -> None:
        """Runs each in turn, in the pauses of `slow`, so that drift in speed treats all alike."""
        rounds: list[list[float]] = []

        def run_each() -> None:
            rounds.append([self.timer.once(command)[0] for command in quick.values()])

        if slow:
            slow(run_each)
        while len(rounds) < self.given.runs:
            run_each()
        for case, times in zip(quick, zip(*rounds)):
            self.results.timings[case].seconds = statistics.median(times)

    def measure(self, row: str, subject: Subject, runs: int, pause: Pause = None) -> None:
        timer = self.slow_timer if row in SLOW else self.timer
        timing, said = timer.measure(self.commands(subject)[row], runs,
                                     subject.opencsd_work if row == "bare" else "", pause)
        print(f"{subject.name:18} {row:12} {timing.seconds:8.3f} s {timing.peak_mb:7.1f} MB",
              file=sys.stderr)
        self.results.timings[row, subject.name] = timing
        if row not in (*SPARSE, "stock", "newest", "bare"):
            return
        decoded = int(said) if row == "bare" else timer.sampled_instructions()
        # Every CPU but the last to run keeps back less than a period.
        unsampled = 0 if row == "bare" else (subject.cpus - 1) * DEFAULT_PERIOD
        if not 0 <= subject.instructions - decoded <= unsampled:
            story = (f"On `{subject.name}`, {TITLES.get(row, row)} gave {decoded:,} instructions, "
                     f"and {subject.instructions:,} ran.")
            if row in SPARSE:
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
        quick = [row for row in rows_here if row not in SLOW]
        if "calls" in rows and name in SEVEN[1:3]:
            quick += CALL_VIEWS
        if "j64" in rows and name == "bench-sqlite":
            quick += ["j1"] * ("j1" not in quick) + ["j64"]
        self.compare([(row, subject) for row in quick],
                     ("stock", subject) if "stock" in rows else None)
        for row in rows_here:
            if row in SLOW and row != "stock":
                self.measure(row, subject, runs=0)
        if "dense" in rows and name.endswith("sqlite"):
            self.compare([("dense", subject)],
                         ("stock-dense", subject) if "stock" in rows else None)
        if "serial" in rows:
            for row in "j1", "profile":
                self.results.serial[row, name] = statistics.median(
                    self.timer.serial_share(self.commands(subject)[row])
                    for _ in range(self.given.runs))
        if "callgrind" in rows:
            self.results.callgrind[name] = self.timer.count_instructions(
                self.commands(subject)["j1"])

    def compare(self, cases: list[tuple[str, Subject]],
                stock: tuple[str, Subject] | None = None) -> None:
        for row, subject in cases:
            self.measure(row, subject, runs=0)
        quick = {(row, subject.name): self.commands(subject)[row] for row, subject in cases}
        self.take_turns(quick, partial(self.measure, *stock, 0) if stock else None)

    def measure_scaling(self) -> None:
        for name in "bench-sqlite", "many-aux":
            self.compare([("scaling", self.prepare(name + end)) for end in ("", "-x10")])

    def measure_processes(self) -> None:
        subjects = [self.prepare(name) for name in dict.fromkeys(sum(PROCESSES, ()))]
        self.compare([(row, subject) for row in ("j1", "profile") for subject in subjects])

    def measure_kinds(self) -> None:
        for subject in map(self.prepare, KINDS):
            self.compare([("j1", subject)], ("stock", subject))

    def measure_kernel(self) -> None:
        made = long_recording()
        sparse: Command = ["inject", "-o", self.timer.out.name, "--itrace=il64", "--strip"]
        ours: Command = [self.build / "cs-etm", *sparse, "--symfs", made.symfs, "-j1"]
        quick: dict[Case, Command] = {
            ("j1", KERNEL): [*ours, "-i", made.with_kcore],
            ("vmlinux", KERNEL): [*ours, "-i", made.without_kcore, "--vmlinux", made.vmlinux]}
        stock = [self.stock, "--buildid-dir", made.symfs / ".debug", *sparse, "-i", made.with_kcore]

        def measure_stock(pause: Pause) -> None:
            self.results.timings["stock", KERNEL] = self.slow_timer.measure(stock, 0, "", pause)[0]

        for case, command in quick.items():
            self.results.timings[case] = self.timer.measure(command, runs=0)[0]
        self.take_turns(quick, measure_stock)

    def measure_pipe(self) -> None:
        subject = Subject("bench-sqlite-x10", piped=self.timer.piped)
        self.results.piped_mb = subject.trace_mb
        profiles = []
        for row in "file", "pipe":
            self.measure(row, subject, min(self.given.runs, 3))
            profiles.append(self.timer.out.read_bytes())
        self.timer.piped.unlink()
        if profiles[0] != profiles[1]:
            raise RuntimeError("a pipe gives another profile than a file")

    def run(self) -> None:
        parts = {f"`{name}`": partial(self.measure_recording, name)
                 for name in self.given.recordings}
        parts |= {f"`{row}`": partial(getattr(self, f"measure_{row}"))
                  for row in ("scaling", "processes", "kinds", "kernel", "pipe")
                  if row in self.given.rows}
        for title, part in parts.items():
            try:
                part()
            except Missing as error:
                self.results.notes.append(f"{title} is incomplete: {error}.")


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{models[0] if models else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs"


def main() -> int:
    given = parse_arguments()
    for ending in signal.SIGHUP, signal.SIGTERM:  # so that no paused command is left behind
        signal.signal(ending, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="cs-etm-bench-") as directory:
            bench = Bench(given, Timer(Path(directory)))
            bench.run()
    except (Missing, OSError, RuntimeError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    print(f"Wall-clock times on {describe_machine()}, with the files in the page cache.",
          "Whatever decodes with OpenCSD ran once; the rest are medians of at least "
          f"{given.runs} runs.",
          *markdown(bench.results), sep="\n")
    if given.svg:
        given.svg.write_text(chart(bench.results), encoding="utf-8")
    return 0
