# SPDX-License-Identifier: GPL-2.0
"""What ran: QEMU's logs, joined with the guest's context switches for threads and times."""
import bisect
import itertools
import re
import struct
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import a64
from .boot import NS_PER_INSTRUCTION
from .perfdata import COMM, FORK, SWITCH_CPU_WIDE, SWITCH_OUT, PerfData, Record
from .symbols import Symbols

SYSTEM_CALL, TRAP, INSTRUCTION_FAULT, DATA_FAULT, IRQ = 2, 3, 11, 12, 14  # as trace numbers them
FROM_QEMU = {1: TRAP, 2: SYSTEM_CALL, 3: INSTRUCTION_FAULT, 4: DATA_FAULT, 5: IRQ, 7: TRAP}
EXCEPTION = re.compile(r"Taking exception (\d+) .*\n(?:\.\.\..*\n)*?\.\.\.with ELR (\w+)\n"
                       r"\.\.\.to EL\d PC (\w+).*\nvisit (\d+)")
RANGE = struct.Struct("<QII")  # one thread's instructions at addresses in a row: start, number, tid
SCOPES = "wide", "task"
Block = tuple[int, tuple[int, ...]]


class Step(NamedTuple):
    """Instructions in a row. Only the last may branch, and an exception may follow it."""
    start: int
    length: int
    kind: int  # of the last instruction
    target: int  # the address after it, or to which the exception would return
    exception: int
    tid: int  # as CONTEXTIDR has it
    time: int  # on perf's clock, at the step's end


class Truth:
    """Columns of steps."""
    CODES = "QIBQBIQ"

    def __init__(self) -> None:
        self.columns = [array(code) for code in self.CODES]
        (self.starts, self.lengths, self.kinds, self.targets, self.exceptions, self.tids,
         self.times) = self.columns

    def save(self, lab: Path) -> None:
        (lab / "truth").mkdir(exist_ok=True)
        for name, column in zip(Step._fields, self.columns):
            (lab / "truth" / name).write_bytes(column.tobytes())

    @classmethod
    def load(cls, lab: Path) -> "Truth":
        truth = cls()
        for name, column in zip(Step._fields, truth.columns):
            column.frombytes((lab / "truth" / name).read_bytes())
        return truth

    def steps(self, span: range) -> Iterator[Step]:
        return map(Step._make, zip(*(column[span.start:span.stop] for column in self.columns)))

    def ranges(self, spans: list[range]) -> bytes:
        joined, start, length, tid = bytearray(), 0, 0, 0
        for span in spans:
            for step in zip(*(column[span.start:span.stop]
                              for column in (self.starts, self.lengths, self.tids))):
                if step[0] == start + 4 * length and step[2] == tid:
                    length += step[1]
                elif step[1]:
                    joined += RANGE.pack(start, length, tid) if length else b""
                    start, length, tid = step
        return bytes(joined + RANGE.pack(start, length, tid))

    def traced(self, scope: str, symbols: Symbols, sideband: PerfData) -> list[range]:
        """The spans of steps during which perf would have the trace unit on."""
        address = symbols.address
        first = self.starts.index(address["perf_event_comm"])
        last = len(self.starts) - 1 - self.starts[::-1].index(address["__arm64_sys_getppid"])
        if scope == "wide":
            return [range(first, last)]
        family = {self.tids[first]}
        for record in sideband.records:
            if record.kind == FORK and record.time and record.tid in family:
                family.add(struct.unpack_from("<4I", record.body)[2])
        stops = address["__perf_event_task_sched_out"], address["perf_event_exit_task"]
        spans, on = [], first
        for n in range(first, last):
            if self.starts[n] == address["__perf_event_task_sched_in"] and self.tids[n] in family:
                on = on or n
            elif on and self.starts[n] in stops:
                spans.append(range(on, n))
                on = 0
                if self.starts[n] == address["perf_event_exit_task"]:
                    family.remove(self.tids[n])
        return [*spans, range(on, last)]


def read_blocks(path: Path) -> list[Block]:
    raw, at, blocks = path.read_bytes(), 0, []
    while at < len(raw):
        start, count = struct.unpack_from("<QI", raw, at)
        blocks.append((start, struct.unpack_from(f"<{count}I", raw, at + 12)))
        at += 12 + 4 * count
    return blocks


def executed(raw: Path) -> Iterator[tuple[int, tuple[int, ...], int, int]]:
    """For each visit: its address, the instructions that completed, target and exception."""
    blocks = read_blocks(raw / "blocks")
    taken = {int(visit): (FROM_QEMU[int(kind)], int(link, 16), int(vector, 16))
             for kind, link, vector, visit in EXCEPTION.findall((raw / "exceptions").read_text())}
    visits = struct.iter_unpack("<II", (raw / "visits").read_bytes())
    for n, ((index, begun), (following, _)) in enumerate(itertools.pairwise(visits), 1):
        start, words = blocks[index]
        target, exception, end = blocks[following][0], 0, start + 4 * begun
        if n in taken and taken[n][2] == target:
            exception, target, _ = taken[n]
        if target != end and a64.kind_of(words[begun - 1]) not in a64.BRANCHES:
            if target != end - 4:
                raise SystemExit(f"the log jumps from {end - 4:#x} to {target:#x}")
            begun -= 1  # it faulted, or QEMU starts it again
        yield start, words[:begun], target, exception


def switches_in_window(sideband: PerfData) -> tuple[Record, list[Record]]:
    """The workload's change of name, which opens the window, and the switch records after it."""
    opening = next(r for r in sideband.records if r.kind == COMM and r.body[8:13] == b"ping\0")
    return opening, [r for r in sideband.records
                     if r.kind == SWITCH_CPU_WIDE and r.time > opening.time]


def set_times(truth: Truth, anchors: list[tuple[int, int]]) -> int:
    """Instructions take a fixed time, and waits share the rest. Returns the worst misfit in ns."""
    busy = [NS_PER_INSTRUCTION * n for n in itertools.accumulate(truth.lengths)]
    waits = [n for n, kind in enumerate(truth.kinds) if kind == a64.WAIT]
    offset, misfit = anchors[0][1] - busy[anchors[0][0]], 0
    shifts: dict[int, int] = {}
    for (before, _), (after, time) in itertools.pairwise(anchors):
        between = waits[bisect.bisect(waits, before):bisect.bisect(waits, after)]
        rest = time - busy[after] - offset - sum(shifts.values())
        shifts.update({n: max(rest, 0) // len(between) for n in between})
        misfit = misfit if between else max(misfit, abs(rest))
    for n, time in enumerate(busy):
        offset += shifts.get(n, 0)
        truth.times.append(time + offset)
    return misfit


def build(lab: Path, symbols: Symbols, sideband: PerfData) -> tuple[Truth, int]:
    """Also returns how far, in ns, the instruction count and the guest's clock ever disagree."""
    opening, switches = switches_in_window(sideband)
    arrivals = (r.tid for r in switches if not r.misc & SWITCH_OUT)
    reporter, reporting = symbols.extent("perf_event_switch_output"), False
    truth, tid, written, clock_reads = Truth(), opening.tid, False, []
    for n, (start, words, target, exception) in enumerate(executed(lab / "raw")):
        kind = a64.kind_of(words[-1]) if words else a64.PLAIN
        for column, value in zip(truth.columns, (start, len(words), kind, target, exception, tid)):
            column.append(value)
        if start in reporter:
            reporting = start == reporter.start or reporting and kind != a64.RETURN
        elif reporting and any(map(a64.reads_counter, words)):
            clock_reads.append(n)
            reporting = False
        written |= bool(words) and a64.writes_context_id(words[-1])
        if written and kind == a64.ISB:
            tid, written = next(arrivals), False
    return truth, set_times(truth, [(n, record.time) for n, record in zip(clock_reads, switches)])
