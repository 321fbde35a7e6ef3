# SPDX-License-Identifier: GPL-2.0
"""The calls that an A64 program made, worked out from QEMU's log, for the tests of the views."""
import functools
import json
from decimal import Decimal
from typing import NamedTuple

from . import harness

PROGRAMS = harness.ROOT / "tests/e2e/programs"
OWN = ("main", "fibonacci", "finish", "hand_over", "compare")
SVC = 0xd4000001


class Call(NamedTuple):
    """A function ran from after `start` instructions until after `end`."""
    start: int
    end: int
    name: str


@functools.cache
def calls_run():
    return harness.run_program(harness.compile_program(
        PROGRAMS / "calls.c", "-O2", "-g", "-no-pie", "-Wl,-z,lazy", name="calls"))


@functools.cache
def escapes_run():
    return harness.run_program(harness.compile_program(
        PROGRAMS / "escapes.cpp", "-O2", "-no-pie", "-static-libstdc++", "-static-libgcc",
        "-fno-omit-frame-pointer", name="escapes", compiler="aarch64-linux-gnu-g++"))


@functools.cache
def migrating():
    """calls.c, changing CPU and faulting often."""
    return harness.record(calls_run(), blocks=500, fault_period=97)


@functools.cache
def two_processes():
    """calls.c twice, dated by the kernel's clock."""
    return harness.record_cpus(calls_run(), calls_run(), blocks=2000,
                               **harness.scenarios.LINUX_7 | {"stamp_period": 50})


def is_call(encoding):
    return encoding >> 26 == 0b100101 or encoding & 0xfffffc1f == 0xd63f0000


def is_return(encoding):
    return encoding & 0xfffffc1f == 0xd65f0000


def stacks(run):
    """For each instruction: its address, then the return addresses. No longjmp or throw."""
    callers = ()
    for address, encoding, _ in run.instructions():
        yield (address, *callers)
        if is_call(encoding):
            callers = (address + 4, *callers)
        elif is_return(encoding):
            callers = callers[1:]


@functools.cache
def own_calls(run):
    """The activations of calls.c's own functions, in the order that they began."""
    symbols = harness.symbols(run.program)
    names = {symbols[name]: name for name in OWN}
    found, running = [], []
    for position, (address, *callers) in enumerate(stacks(run)):
        # One that begins at the depth of another has taken its place.
        while running and running[-1][0] + (address in names) > len(callers):
            _, start, name = running.pop()
            found.append(Call(start, position, name))
        if address in names:
            running.append((len(callers), position, names[address]))
    return sorted(found)


def nested(calls):
    """Each call after those around it, outermost first. Raises ValueError if two overlap."""
    around = []
    for call in sorted(calls, key=lambda call: (call.start, -call.end)):
        while around and around[-1].end <= call.start:
            around.pop()
        if around and call.end > around[-1].end:
            raise ValueError(f"{call} overlaps {around[-1]}")
        around.append(call)
        yield tuple(around)


def load_timeline(text):
    return json.loads(text, parse_float=Decimal)


def slices(timeline, tid=None):
    return sorted(Call(event["ts"], event["ts"] + event["dur"], event["name"])
                  for event in timeline["traceEvents"]
                  if event["ph"] == "X" and tid in (None, event["tid"]))


@functools.cache
def odd_names():
    """A recording of a program whose name, and one function's, hold awkward bytes."""
    program = harness.compile_program("""
        __attribute__((noipa)) int odd_aaaaaaaaaaaaaaaa(int n) { return n - 1; }
        int main(int argc, char **argv) { return odd_aaaaaaaaaaaaaaaa(argc) * 2; }
    """, "-O2", "-static")
    renamed = program.read_bytes().replace(b"odd_aaaaaaaaaaaaaaaa",
                                           b'odd"; \\\n\x1b[1m\xff\xc3\xa9\xc2\x9bzzz')
    path = harness.cache.stored('a"b;c\td', renamed)
    path.chmod(0o755)
    return harness.record(harness.run_program(path))


ODD_NAME = 'odd"; \\\\x0a\\x1b[1m\\xff\N{LATIN SMALL LETTER E WITH ACUTE}\\xc2\\x9bzzz'
