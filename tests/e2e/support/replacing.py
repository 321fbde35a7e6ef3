# SPDX-License-Identifier: GPL-2.0
"""A process that replaces its code while one buffer fills."""
from tracelab.flow import Mapping, Slice, framed
from tracelab.machines import System
from tracelab.perfdata import Who, Writer
from tracelab.unit import Unit

from .handmade import PID, TURNS, atoms, elf, loop, trace

AT, ELSEWHERE = 0x400000, 0x500000


def replacing(directory, lengths, others, delayed=False, steps="E" * TURNS, **options):
    """Loops of these `lengths` lie at AT in turn, and the first one runs. Then code at another
    address is replaced `others` times. With `delayed`, trace starts after all that, so the last
    loop runs. A length may also be the code itself.
    """
    system = System(**{"cpus": (0,), "stamp_period": 0, "context_ids": False} | options)
    out, who, data = Writer(system, PID), Who(PID, PID, 0), b""
    out.exec(who, "host", [])
    if not delayed:
        out.start(who)
    for n, length in enumerate([*lengths, *[1] * others]):
        path, at = directory / f"{n}.so", AT if n < len(lengths) else ELSEWHERE
        path.write_bytes(elf(length if isinstance(length, bytes) else loop(length)))
        out.build_ids[str(path)] = b""
        out.mmap(who, Mapping(at, at + 0x1000, 0x1000, str(path)))
        if not n:
            unit = Unit(Slice(stamp_period=system.stamp_period,
                              ticks=system.clock(out.now + 100)[0]))
            unit.timestamp(0)
            data = trace(AT, atoms(steps)) + unit.out
    if delayed:
        out.start(who)
    out.trace(who, data if system.core.ete else framed(data, b"\x10" * len(data)))
    out.drain()
    out.save(directory / "perf.data")
    return directory / "perf.data"
