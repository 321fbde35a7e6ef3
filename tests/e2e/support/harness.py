# SPDX-License-Identifier: GPL-2.0
"""What end-to-end tests share. For example:

    class Inject(harness.TestCase):
        def test_sort(self):
            sort = harness.recording("sort")
            self.cs_etm("inject", "-i", sort.path, "-o", "out.data", "--itrace=i1000il64")
            self.assert_samples(sort, "out.data", period=1000, depth=64)

        def test_my_program(self):
            program = harness.compile_program("int main(void) { return 0; }", "-O2", "-g")
            run = harness.run_program(program)  # .instructions(), .truth, .mappings, .output
            made = harness.record(run)          # .path, .stretches
            self.cs_etm("info", "-i", made.path)

Whatever here needs a tool or a file that the machine lacks skips the test. Recordings and programs
are cached and shared between tests: copy one before changing it.
"""
import functools
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "tests"))

from tracelab import aarch32, cache, checks, flow, perfdata, programs, scenarios  # noqa: E402

BUILD = (ROOT / os.environ.get("CS_ETM_BUILD", "build")).resolve()
COMMAND = BUILD / "cs-etm"
PERF = Path(os.environ.get("CS_ETM_PERF") or BUILD / "perf").resolve()
SHARED = cache.SHARED
SMALL = list(scenarios.SMALL)
A64_GCC, A32_GCC = programs.A64_GCC, programs.A32_GCC
TIMEOUT = 600  # only so that a hang ends


def skipping(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        try:
            return function(*arguments, **options)
        except cache.Missing as error:
            raise unittest.SkipTest(str(error)) from None
    return wrapper


# tool(name): the path of a program on PATH.
tool = skipping(cache.tool)
# compile_program(path or text, *flags, name="program", compiler=A64_GCC, suffix=".c"): its path.
# The compiler may also be aarch64-linux-gnu-g++, clang-19 or A32_GCC.
compile_program = skipping(programs.compile_program)
# symbols(path): {name: link address}.
symbols = skipping(programs.symbols)
# instruction_samples(path): the `instructions` samples of a perf.data file.
instruction_samples = perfdata.instruction_samples


@skipping
def run_program(program, *arguments, stdin=""):
    """Runs a program under QEMU. Returns the true instruction log: a tracelab.flow.Flow, or for an
    armhf program, which must be static, a tracelab.walk.Walk.
    """
    run = flow.Flow(Path(program), *arguments, stdin=stdin)
    return aarch32.walk(run) if programs.is_aarch32(program) else run


@skipping
def record(run, blocks=100_000, **options):
    """A --per-thread recording of a run, which changes CPU about every `blocks` blocks.

    The options are those of tracelab.machines.System, such as core=, stamp_period= and
    fault_period=.
    """
    return scenarios.one_thread(run, blocks, **options)


@skipping
def record_cpus(*runs, blocks=20_000, **options):
    """A per-CPU recording of runs, each a process, with pids from 4100."""
    return scenarios.many_cpus([scenarios.Task([run]) for run in runs], blocks, **options)


@functools.cache
@skipping
def recording(name):
    """One of `tests/tracelab/tracelab list`: its .path, .runs and .stretches."""
    return scenarios.ALL[name]()


def shared(name):
    """A file under ../shared, such as "traces/perf-data/n1-sort.data"."""
    if not (SHARED / name).exists():
        raise unittest.SkipTest(f"{SHARED / name} is not there")
    return SHARED / name


def our_perf():
    if not PERF.is_file():
        raise unittest.SkipTest("our perf is not built (make perf)")
    return PERF


@functools.cache
def stock_perf(version="6.12"):
    """An unmodified perf with CoreSight support, 6.12 or 7.3."""
    script = shared("peers/stock-perf")
    with cache.locked(f"stock-perf-{version}"):
        return Path(cache.run(str(script), version).strip())


class TestCase(unittest.TestCase):
    """Each test has an empty directory, `tmp`. Commands run in it, and it is their HOME."""

    maxDiff = 4000

    @functools.cached_property
    def tmp(self):
        directory = tempfile.TemporaryDirectory(prefix="cs-etm-test-")
        self.addCleanup(directory.cleanup)
        return Path(directory.name).resolve()

    def environment(self, **extra):
        hidden = ("DEBUGINFOD_URLS", "PERF_CONFIG", "PERF_BUILDID_DIR", "XDG_CACHE_HOME")
        kept = {name: value for name, value in os.environ.items() if name not in hidden}
        return kept | {"HOME": str(self.tmp), "LC_ALL": "C", "PERF_PAGER": "cat"} | extra

    def execute(self, *command, status=0, env=None, text=True, **options):
        """subprocess.run(), capturing both outputs. `status` is the exit status that is due:
        a number, "failure" for any error but a signal, or None for anything. `env` adds variables.
        """
        words = [str(word) for word in command]
        defaults = {"cwd": self.tmp, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                    "timeout": TIMEOUT}
        if text:
            defaults |= {"encoding": "utf-8", "errors": "surrogateescape"}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        done = subprocess.run(words, env=self.environment(**env or {}), **defaults | options)
        story = f"{' '.join(words)} exited with {done.returncode}:\n{(done.stderr or '')[-3000:]}"
        if status == "failure":
            self.assertGreater(done.returncode, 0, story)
        elif status is not None:
            self.assertEqual(done.returncode, status, story)
        return done

    def cs_etm(self, *arguments, **options):
        return self.execute(COMMAND, *arguments, **options)

    def perf(self, *arguments, **options):
        """Runs the perf that has our module."""
        return self.execute(our_perf(), *arguments, **options)

    def assert_samples(self, made, injected, period=1000, depth=64):
        """Every sample and stack entry of a file from --itrace=i<period>il<depth> is true."""
        figures, passed = checks.samples(made, self.tmp / injected, period, depth)
        self.assertTrue(passed, figures)

    def assert_counts(self, made, binary, profile):
        """Every edge of `binary` in BOLT's pre-aggregated text is true."""
        figures, passed = checks.counts(made, binary, self.tmp / profile)
        self.assertTrue(passed, figures)
