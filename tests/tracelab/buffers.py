# SPDX-License-Identifier: GPL-2.0
"""Recordings whose AUX buffers do not simply hold one AUX record after another."""
import math
from typing import Any

from .flow import Flow
from .perfdata import Who
from .recording import FIRST_PID, Recording, new_recording

# Each snapshot's start and end, counted in AUX records. Record 4 straddles the first two, the
# third overlaps the second, and the ring wrapped before the first and the last.
SNAPSHOTS = (2.4, 4.5), (4.5, 7), (5.5, 9), (10.3, 12)


def begin(run: Flow, **options: Any) -> tuple[Recording, Who]:
    made = new_recording(**{"per_thread": True, "stamp_period": 0} | options)
    who = Who(FIRST_PID, FIRST_PID, 2)
    made.writer.exec(who, run.comm, run.mappings)
    return made, who


def snapshots(run: Flow, **options: Any) -> Recording:
    """perf record -S: the ring is overwritten, and is copied only now and then."""
    made, who = begin(run, snapshot=True, **options)
    out, starts, waiting = made.writer, [0], list(SNAPSHOTS)

    def offset(position: float) -> int:
        before, after = starts[math.floor(position)], starts[math.ceil(position)]
        return before + int((after - before) * (position % 1)) // 16 * 16

    def take_snapshots(until: float) -> None:
        while waiting and waiting[0][1] <= until:
            start, end = map(offset, waiting.pop(0))
            out.drain()
            out.auxtrace(0, start, end - start)
            out.data += out.aux[0][start:end]

    for n, piece in enumerate(made.slices(run, run.length // 20)):
        out.start(who)
        known = len(made.stretches)
        data = made.sink({who.cpu: made.execute(who, run, piece, out.now)})
        out.aux[0] += data + b"\x70" * (-len(data) % 16)
        starts.append(len(out.aux[0]))
        kept = [start for start, end in SNAPSHOTS if start < n + 1 and n < end]
        if not kept:
            del made.stretches[known:]
        elif kept[0] > n:
            made.lose_start(known, piece, offset(kept[0]) - starts[n])
        take_snapshots(n + 0.99)
        out.aux_record(who, starts[n], len(data))
        take_snapshots(n + 1)
    out.exit(who)
    out.drain()
    return made


def over_4_gib(run: Flow, one_record: bool = False, **options: Any) -> Recording:
    """One sparse buffer, with trace at its start, across its 2 and 4 GiB marks, and at its end.

    With `one_record`, a single AUX record names all of it, holes too.
    """
    made, who = begin(run, **options)
    out, placed, end = made.writer, [], 0
    for n, piece in enumerate(made.slices(run, run.length // 6)):
        out.start(who)
        data = made.sink({who.cpu: made.execute(who, run, piece, out.now)})
        start = (n << 31) - len(data) // 32 * 16 if n in (1, 2) else end
        if not one_record:
            out.aux_record(who, start, len(data))
        placed.append((start - end, data + b"\x70" * (-len(data) % 16)))
        end = start + len(placed[-1][1])
    if one_record:
        out.aux_record(who, 0, end)
    out.exit(who)
    out.drain()
    out.auxtrace(0, 0, end)
    for hole, data in placed:
        out.holes[len(out.data)] = hole
        out.data += data
    out.drain()
    return made
