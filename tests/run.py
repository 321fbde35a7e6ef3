#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Runs cmocka programs and the tests in tests/e2e, on all cores, and counts the results."""
import argparse
import concurrent.futures
import os
import re
import subprocess
import sys
import time
import unittest
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

E2E = Path(__file__).resolve().parent / "e2e"
TIMEOUT = 1800  # only so that a hang ends
# So that a test which expects an error cannot take a sanitizer's report for it.
SANITIZERS = {"ASAN_OPTIONS": "abort_on_error=1", "TSAN_OPTIONS": "abort_on_error=1",
              "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1"}


@dataclass
class Outcome:
    passed: int = 0
    failures: list[tuple[str, str]] = field(default_factory=list)  # (test, story)
    skips: list[tuple[str, str]] = field(default_factory=list)     # (test, reason)
    seconds: float = 0


class Result(unittest.TestResult):
    passed = 0

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.passed += 1


def run_cmocka(program: str) -> Outcome:
    name = f"unit/{Path(program).name}"
    try:
        done = subprocess.run([program], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True, errors="replace", timeout=TIMEOUT, cwd=E2E.parents[1],
                              env=os.environ | {"CMOCKA_MESSAGE_OUTPUT": "TAP"})
    except (OSError, subprocess.TimeoutExpired) as error:
        return Outcome(failures=[(name, str(error))])
    outcome = Outcome()
    for failed, title, story in re.findall(r"^(not )?ok \d+ (?:- )?(.*)\n((?:#.*\n)*)",
                                           done.stdout, re.MULTILINE):
        if "# SKIP" in title:
            outcome.skips.append((f"{name} {title}", "skipped by the program"))
        elif failed:
            outcome.failures.append((f"{name} {title}", story))
        else:
            outcome.passed += 1
    if done.returncode or not (outcome.passed or outcome.skips):
        rest = re.sub(r"^(not )?ok .*\n", "", done.stdout, flags=re.MULTILINE)
        title = outcome.failures.pop()[0] if outcome.failures else name
        outcome.failures.append((title, f"{rest[-6000:]}exit status {done.returncode}"))
    return outcome


def run_unittest(names: list[str]) -> Outcome:
    result = Result()
    unittest.defaultTestLoader.loadTestsFromNames(names).run(result)
    failures = [(test.id(), story) for test, story in result.errors + result.failures]
    failures += [(test.id(), "an expected failure") for test, _ in result.expectedFailures]
    return Outcome(result.passed, failures, [(test.id(), why) for test, why in result.skipped])


def run_job(job: str | list[str]) -> Outcome:
    began = time.monotonic()
    outcome = run_cmocka(job) if isinstance(job, str) else run_unittest(job)
    outcome.seconds = time.monotonic() - began
    return outcome


def test_names(suite: unittest.TestSuite) -> Iterator[str]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from test_names(test)
        else:
            yield test.id()


def find_jobs(given: argparse.Namespace) -> dict[str, str | list[str]]:
    """A job is a cmocka program, or the chosen tests of one class, which may share their set-up."""
    def chosen(name: str) -> bool:
        return (any(re.search(pattern, name) for pattern in given.only or [""])
                and not any(re.search(pattern, name) for pattern in given.without))

    classes: dict[str, list[str]] = {}
    for module in sorted(path.stem for path in E2E.glob("test_*.py")):
        try:
            names = list(test_names(unittest.TestLoader().loadTestsFromModule(__import__(module))))
        except Exception:  # the job fails in the same way, and tells why
            names = [module]
        for name in names:
            if chosen(f"e2e/{name}"):
                classes.setdefault(f"e2e/{name.rsplit('.', 1)[0]}", []).append(name)
    programs = {f"unit/{Path(path).name}": os.path.abspath(path) for path in given.programs}
    return {**{name: path for name, path in programs.items() if chosen(name)}, **classes}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="cmocka programs")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", action="append", metavar="REGEX",
                        help="of unit/PROGRAM or e2e/MODULE.CLASS.TEST")
    parser.add_argument("--without", action="append", default=[], metavar="REGEX")
    parser.add_argument("--may-skip", default="", metavar="REGEX",
                        help="a skip for any other reason is a failure")
    parser.add_argument("--list-skipped", type=argparse.FileType("w"), metavar="FILE",
                        help="name the programs and classes that skipped a test")
    return parser.parse_args()


def main() -> int:
    given, total = parse_arguments(), Outcome()
    sys.path.insert(0, str(E2E))
    for name in "MAKEFLAGS", "MFLAGS", "MAKELEVEL":  # a make that a test runs is no part of ours
        os.environ.pop(name, None)
    for name, value in SANITIZERS.items():
        os.environ.setdefault(name, value)
    with concurrent.futures.ProcessPoolExecutor(given.jobs) as pool:
        running = {pool.submit(run_job, job): name for name, job in find_jobs(given).items()}
        for future in concurrent.futures.as_completed(running):
            name, error = running[future], future.exception()
            outcome = Outcome(failures=[(name, repr(error))]) if error else future.result()
            for test, reason in outcome.skips:
                allowed = re.search(given.may_skip, reason)
                (total.skips if allowed else outcome.failures).append((test, reason))
            if outcome.skips and given.list_skipped:
                print(name, file=given.list_skipped, flush=True)
            verdict = "FAIL" if outcome.failures else "ok" if outcome.passed else "skip"
            print(f"  {verdict:7} {name} ({outcome.passed} passed, {outcome.seconds:.1f} s)",
                  flush=True)
            total.passed += outcome.passed
            total.failures += outcome.failures
    for test, story in total.failures:
        print(f"\nFAILED {test}\n{story.rstrip()}")
    reasons = [reason for _, reason in total.skips]
    for reason in sorted(set(reasons)):
        print(f"skipped {reasons.count(reason)}: {reason}")
    if not running:
        print("no test was chosen")
    print(f"{total.passed} passed, {len(total.failures)} failed")
    return bool(total.failures) or not running


if __name__ == "__main__":
    sys.exit(main())
