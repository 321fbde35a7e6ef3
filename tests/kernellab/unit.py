# SPDX-License-Identifier: GPL-2.0
"""An ETMv4 or ETE trace unit, with context IDs on."""
import itertools
import struct
from collections import deque
from collections.abc import Callable, Iterable

from . import a64
from .truth import Step

SYNC_PERIOD = 4096  # bytes, the Linux driver's default
STAMP_PERIOD = 100  # instructions
RETURN_STACK_DEPTH = 15


class Unit:
    def __init__(self, ete: bool, ticks: Callable[[int], int] | None, return_stack: bool) -> None:
        """Without `ticks` there are no timestamps."""
        self.ete, self.ticks = ete, ticks
        self.returns: deque[int] = deque(maxlen=RETURN_STACK_DEPTH * return_stack)
        self.out, self.synced, self.stamp = bytearray(), 0, 0
        self.atoms = self.n_atoms = 0
        self.history, self.context = [0, 0, 0], (False, -1)

    def flush(self) -> None:
        while self.n_atoms:
            run = (~self.atoms & self.atoms + 1).bit_length() - 1
            if self.n_atoms >= 4 and run >= 3:
                used = min(run + 1, self.n_atoms, 24)
                self.out.append(0xC0 | 0x20 * (used > run) | used - 4)
            else:
                used = min(self.n_atoms, 3)
                self.out.append((0xF6, 0xD8, 0xF8)[used - 1] | self.atoms & (1 << used) - 1)
            self.atoms >>= used
            self.n_atoms -= used

    def put(self, *packet: int) -> None:
        self.flush()
        self.out += bytes(packet)

    def address(self, address: int, tid: int) -> None:
        """In the shortest form, or with the context if that has changed."""
        low, changed = (address >> 2 & 0x7F, address >> 9 & 0x7F), address ^ self.history[0]
        context = a64.in_kernel(address), tid
        if context != self.context:
            self.put(0x85, *low, *struct.pack("<QBI", address, 0xB0 | context[0], tid)[2:])
        elif address in self.history:
            self.put(0x90 + self.history.index(address))
        elif changed >> 32:
            self.put(0x9D, *low, *struct.pack("<Q", address)[2:])
        elif changed >> 17:
            self.put(0x9A, *low, *struct.pack("<Q", address)[2:4])
        elif changed >> 9:
            self.put(0x95, low[0] | 0x80, address >> 9 & 0xFF)
        else:
            self.put(0x95, low[0])
        self.history, self.context = [address, *self.history[:2]], context

    def timestamp(self, time: int) -> None:
        if not self.ticks:
            return
        ticks = self.ticks(time)
        changed = (ticks ^ self.stamp).bit_length() if self.stamp else 64
        groups = [ticks >> shift & 0x7F for shift in range(0, min(max(changed, 1), 56), 7)]
        groups += [ticks >> 56] * (changed > 56)
        self.put(0x02, *(0x80 | group for group in groups[:-1]), groups[-1])
        self.stamp = ticks

    def sync(self) -> None:
        self.flush()
        self.synced = len(self.out)
        self.put(*bytes(11), 0x80, 0x01, 0x01, 0x00)
        self.history, self.context, self.stamp = [0, 0, 0], (False, -1), 0
        self.returns.clear()

    def step(self, step: Step, following: Step) -> bool:
        """Returns whether the trace now accounts for all that has run."""
        kind, target = step.kind, step.target
        waypoint = kind != a64.PLAIN and (kind != a64.WAIT or self.ete)
        if waypoint:
            falls = kind == a64.CONDITIONAL and target == step.start + 4 * step.length
            self.atoms |= (not falls) << self.n_atoms
            self.n_atoms += 1
        if kind == a64.ERET and not self.ete:
            self.put(0x07)
        predicted = kind == a64.RETURN and bool(self.returns) and self.returns[-1] == target
        if predicted:
            self.returns.pop()
        elif kind in (a64.CALL, a64.INDIRECT_CALL):
            self.returns.append(step.start + 4 * step.length)
        needs_target = kind in a64.INDIRECT and not predicted
        implied = bool(step.exception) and needs_target and kind != a64.ERET
        if needs_target and not implied or following.tid != step.tid:
            self.address(target, following.tid)
        if step.exception:
            self.put(0x06, step.exception << 1 | (0x40 if implied else 0x01))
            self.address(target, following.tid)
            self.address(following.start, following.tid)
        return waypoint or bool(step.exception)

    def encode(self, steps: Iterable[Step]) -> bytes:
        """Traces all but the last step, which says only where the one before it led."""
        unstamped = 0
        for step, following in itertools.pairwise(steps):
            if not self.out:
                self.sync()
                self.put(0x04)
                self.address(step.start, step.tid)
                self.timestamp(step.time - step.length)
            unstamped += step.length
            if not self.step(step, following):
                continue
            if len(self.out) - self.synced >= SYNC_PERIOD:
                self.sync()
                self.address(following.start, following.tid)
            due = unstamped >= STAMP_PERIOD or not self.stamp
            if due or step.exception or step.kind == a64.ERET:
                self.timestamp(step.time)
                unstamped = 0
        self.flush()
        return bytes(self.out)


def framed(data: bytes, trace_id: int) -> bytes:
    """CoreSight frames of one source, each of which names it. The last ends with the null ID."""
    out = bytearray()
    for at in range(0, len(data), 14):
        frame = bytearray([trace_id << 1 | 1]) + data[at:at + 14]
        used = len(frame)
        frame += bytes(16 - used)
        for slot in range(1, 8):
            frame[15] |= (frame[2 * slot] & 1) << slot
            frame[2 * slot] &= 0xFE
        if used < 15 and used % 2:  # the ID goes before the last byte, and takes effect after it
            last = used - 1
            frame[last], frame[last + 1] = 1, data[-1]
            frame[15] |= 1 << last // 2
        elif used < 15:
            frame[used] = 1
        out += frame
    return bytes(out)
