# SPDX-License-Identifier: GPL-2.0
"""An execution as a list of instructions, for what flow.c cannot encode: AArch32, the kernel."""
import bisect
import collections
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from .flow import Instruction, Mapping, Slice, Truth
from .unit import CALL, CYCLE_THRESHOLD, IRQ, Place, Unit

SYNC_PERIOD = 1024  # bytes
UNTRACED_VECTOR = 0xFFFF800008082C00


class Step(NamedTuple):
    """One executed instruction."""
    place: Place
    encoding: int
    size: int
    after: Place                 # where it leads
    atom: bool | None = None     # E or N, if it is traced with one
    taken: bool = False
    indirect: bool = False
    eret: bool = False
    exception: int = 0           # the type of the one that is taken just after it
    vector: Place | None = None  # where that leads, if trace goes on there
    guest: bool = False

    def edges(self) -> Iterator[tuple[int, int]]:
        if self.taken:
            yield self.place.address, self.after.address
        if self.vector:
            source = self.place if self.exception == CALL else self.after
            yield source.address, self.vector.address


class Walk:
    """Like a Flow whose every block is one instruction. Once checked, it must not grow."""

    def __init__(self, comm: str, mappings: list[Mapping], steps: list[Step]) -> None:
        self.comm, self.mappings, self.steps = comm, mappings, steps
        self.cycles = 0  # in the cycle counts encoded so far

    @property
    def length(self) -> int:
        return len(self.steps)

    def block_size(self, index: int) -> int:
        return 1

    def instructions(self) -> Iterator[Instruction]:
        return (Instruction(step.place.address, step.encoding, step.size) for step in self.steps)

    @functools.cached_property
    def _edges(self) -> tuple[list[int], list[tuple[int, int]]]:
        """Every edge in order, and the 1-based number of the instruction before each."""
        found = [(n, edge) for n, step in enumerate(self.steps, 1) for edge in step.edges()]
        return [n for n, _ in found], [edge for _, edge in found]

    @functools.cached_property
    def truth(self) -> Truth:
        edges = self._edges[1]
        runs = [(before[1], edge[0]) for before, edge in itertools.pairwise(edges)]
        return Truth(self.length, collections.Counter(edges), collections.Counter(runs))

    def history(self, numbers: list[int], floors: list[int], depth: int) -> list[tuple[int, ...]]:
        after, edges = self._edges
        rows = []
        for number, floor in zip(numbers, floors):
            end = bisect.bisect_left(after, number)
            start = max(bisect.bisect_left(after, floor), end - depth)
            rows.append((self.steps[number - 1].place.address,
                         *itertools.chain.from_iterable(reversed(edges[start:end]))))
        return rows

    def host_spans(self) -> list[tuple[int, int]]:
        """The spans of instructions (first, last; 1-based) that no guest executed."""
        spans, done = [], 0
        for guest, group in itertools.groupby(step.guest for step in self.steps):
            before, done = done, done + len(list(group))
            if not guest:
                spans.append((before + 1, done))
        return spans

    def encode(self, piece: Slice) -> tuple[bytes, list[int]]:
        """As Flow.encode(). If the kernel is traced, the slice must end with an atom."""
        unit, gaps, stamped, counted, tracing = Unit(piece), [], 0, 0, False
        steps = self.steps[piece.first:piece.last]
        unit.sync()
        for done, step in enumerate(steps, 1):
            if not tracing:
                unit.trace_on(step.place)
            if step.atom is not None:
                put_branch(unit, step)
                if piece.cycle_counts and done - counted >= CYCLE_THRESHOLD:
                    cycles = done - counted + done % 5 * (done % 41)
                    unit.cycles(cycles)
                    self.cycles, counted = self.cycles + cycles, done
            preempted = done == len(steps) and not piece.kernel
            tracing = bool(step.vector) or not (step.exception or preempted)
            if step.exception or preempted:
                unit.exception(step.exception or IRQ, step.after,
                               step.vector or Place(UNTRACED_VECTOR, level=1 + piece.vhe))
            if not tracing or done == len(steps):
                unit.timestamp(done)
                gaps.append(done)
            elif step.atom is not None and not step.exception:
                if len(unit.out) - unit.synced >= SYNC_PERIOD:
                    unit.sync()
                    unit.context(step.after)
                if done - stamped >= piece.stamp_period:
                    unit.timestamp(done)
                    stamped = done
        unit.put()
        return bytes(unit.out), gaps


def put_branch(unit: Unit, step: Step) -> None:
    unit.atom(bool(step.atom))
    if step.eret:
        unit.exception_return()
        unit.context(step.after)
    elif step.indirect and step.taken:
        unit.address(step.after)
