# SPDX-License-Identifier: GPL-2.0
"""Measures how much of the gain of a compiler's own instrumented PGO a cs-etm profile gives.

Each program is built with -O2, with our profile of that build, and with instrumentation, and run
on its training input. QEMU has no cycles, so taken branches stand for layout, and instructions for
inlining and unrolling. Fails if a build with our profile is wrong, or worse than -O2 by either.
"""
import argparse
import re
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from tracelab.cache import HERE, Missing, run
from tracelab.flow import Flow
from tracelab.programs import log_execution
from tracelab.recording import one_thread

from .pgo_programs import PROGRAMS, Program, clang_runtime


class Cost(NamedTuple):
    instructions: int
    taken: int
    output: str


class Trial:
    """One program and one compiler, in a directory of their own."""

    def __init__(self, program: Program, compiler: str, directory: Path) -> None:
        self.program, self.directory = program, directory
        self.is_clang = "clang" in Path(compiler).name
        self.major = int(run(compiler, "-dumpversion").split(".")[0])
        if program.cxx:
            compiler = re.sub(r"(gcc|clang)(?=[^/]*$)", "clang++" if self.is_clang else "g++",
                              compiler)
        self.compiler = compiler
        self.flags = ["-O2", "-g", "-Wl,--build-id", *program.compiler_arguments()]
        if self.is_clang:
            self.flags += ["--target=aarch64-linux-gnu", "-fuse-ld=lld",
                           "-fdebug-info-for-profiling"]
        elif program.cxx:
            self.flags += ["-static-libstdc++", "-static-libgcc"]

    def build(self, name: str, *flags: object) -> Path:
        """Every build has one output name, by which GCC finds its .gcda files."""
        run(self.compiler, *self.flags, *flags, "-o", "app", cwd=self.directory)
        return (self.directory / "app").rename(self.directory / name)

    def cost(self, binary: Path, recording: Path | None = None) -> Cost:
        flow = Flow(binary, *self.program.arguments, stdin=self.program.stdin)
        if recording:
            shutil.copy(one_thread(flow, 2_000_000).path, recording)
        cost = Cost(flow.truth.instructions, sum(flow.truth.edges.values()), flow.output)
        shutil.rmtree(log_execution(binary, self.program.arguments, self.program.stdin, None))
        return cost

    def instrumented(self) -> Path:
        if not self.is_clang:
            self.cost(self.build("counting", "-fprofile-generate"))
            return self.build("instrumented", "-fprofile-use")
        raw, merged = self.directory / "raw", self.directory / "merged"
        self.cost(self.build("counting", "-Xclang", "-fprofile-instrument=llvm", "-Xclang",
                             f"-fprofile-instrument-path={raw}", "-Wl,-u,__llvm_profile_runtime",
                             clang_runtime(self.major)))
        run(f"llvm-profdata-{self.major}", "merge", raw, "-o", merged)
        return self.build("instrumented", f"-fprofile-use={merged}")

    def compare(self, cs_etm: Path, extra_flags: list[str]) -> tuple[Cost, Cost, Cost]:
        """The costs of -O2, of our profile and of instrumentation."""
        form = "llvm" if self.is_clang else "gcc"
        flag = "-fprofile-sample-use" if self.is_clang else "-fauto-profile"
        plain = self.cost(self.build("plain"), self.directory / "perf.data")
        run(str(cs_etm), "profile", "--binary", "./plain", "--format", form, "-o", "profile",
            cwd=self.directory)
        ours = self.cost(self.build("traced", f"{flag}=profile", *extra_flags))
        return plain, ours, self.cost(self.instrumented())


def change(cost: Cost, plain: Cost) -> str:
    instructions, taken = cost.instructions / plain.instructions, cost.taken / plain.taken
    return f"{instructions - 1:+.1%} / {taken - 1:+.1%}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench-pgo", description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--compilers", nargs="+", metavar="CC",
                        default=["aarch64-linux-gnu-gcc", "clang-19"],
                        help="C compilers that can build for AArch64")
    parser.add_argument("--flag", action="append", default=[],
                        help="one more for the build with our profile, as --flag=-fsome-option")
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build", metavar="DIR")
    return parser.parse_args()


def measure(given: argparse.Namespace) -> bool:
    """Prints the table. Returns whether our profiles did no harm."""
    harmless = True
    print("| Compiler | Program | cs-etm: instructions / taken branches | Instrumented | Share |\n"
          "| --- | --- | ---: | ---: | ---: |")
    for compiler in given.compilers:
        shares = []
        for name in given.programs:
            with tempfile.TemporaryDirectory() as directory:
                trial = Trial(PROGRAMS[name], compiler, Path(directory))
                plain, ours, best = trial.compare(given.build.resolve() / "cs-etm", given.flag)
            title = f"{'Clang' if trial.is_clang else 'GCC'} {trial.major}"
            shares.append((plain.taken - ours.taken) / (plain.taken - best.taken))
            share = f"{shares[-1]:.0%}" if ours.output == plain.output else "wrong output"
            print(f"| {title} | {name} | {change(ours, plain)} | {change(best, plain)} | {share} |",
                  flush=True)
            harmless &= (ours.output == plain.output and ours.taken <= plain.taken
                         and ours.instructions <= plain.instructions)
        print(f"| {title} | mean | | | {statistics.mean(shares):.0%} |")
    return harmless


def main() -> int | str:
    try:
        return 0 if measure(parse_arguments()) else "bench-pgo: a profile did harm"
    except (Missing, RuntimeError) as error:
        return f"bench-pgo: {error}"
