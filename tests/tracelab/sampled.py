# SPDX-License-Identifier: GPL-2.0
"""Recordings in which counters interrupt the traced programs and take samples, for L and G."""
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .flow import Flow, Slice
from .kernel import Machine
from .machines import NS_PER_1024_INSNS
from .perfdata import CYCLES_EVENT, PAUSE_EVENT, RESUME_EVENT, Who
from .recording import FIRST_PID, Recording, new_recording
from .unit import IRQ

SLICES_PER_TURN = 12
SVC = 0xD4000001
HANDLER_STEPS = 100  # from an interrupt to its sample
RECORD_NS = 200  # what the writer adds to the time of a record


class Taken(NamedTuple):
    """A sample, which came before instruction `number` (1-based) of its thread's run."""
    tid: int
    run: Flow
    number: int
    traced_from: int  # where the stretch that it interrupted began; 0 if that is not in the trace

    def row(self, depth: int) -> tuple[int, ...]:
        """Its ip, then its branch stack: from, to, from, to, ..."""
        return self.run.history([self.number], [self.traced_from or self.number], depth)[0]


@dataclass
class Sampled:
    made: Recording
    timer_share: float  # of the interrupts, which take no sample
    taken: list[Taken] = field(default_factory=list)
    running: set[Who] = field(default_factory=set)  # whose trace event has been resumed

    def interrupt(self, who: Who, run: Flow, piece: Slice, traced: bool) -> None:
        """At the end of `piece`, which has just run."""
        made, out = self.made, self.made.writer
        if piece.last == run.length or made.dice.random() < self.timer_share:
            return
        ip = run.blocks[run.ids[piece.last]][piece.stop].address
        number = made.done[who.tid] + 1
        after_call = not piece.stop and run.blocks[run.ids[piece.last - 1]][-1].encoding == SVC
        traced_from = 0 if not traced else number if after_call else made.stretches[-1].first
        events = [CYCLES_EVENT]
        if out.system.pause_events:
            switch = PAUSE_EVENT if traced else RESUME_EVENT
            events = made.dice.choice([events, [switch], [CYCLES_EVENT, switch]])
            if switch in events:
                self.running ^= {who}
        for event in events:
            out.sample(who, event, ip)
            self.taken.append(Taken(who.tid, run, number, traced_from))

    def turn(self, who: Who, run: Flow, pieces: Iterator[Slice]) -> bytes | None:
        """Runs a thread for a while. Returns its trace, or None if it has ended."""
        made, out, data = self.made, self.made.writer, b""
        turn = list(itertools.islice(pieces, SLICES_PER_TURN))
        if not turn:
            return None
        out.switch(who, out=False)
        out.start(who)
        for piece in turn:
            known, traced = len(made.stretches), who in self.running or not out.system.pause_events
            data += made.execute(who, run, piece, out.now + 1000) * traced
            self.interrupt(who, run, piece, traced)
            if not traced:
                del made.stretches[known:]
        return data


def sampled(runs: list[Flow], blocks: int = 100, timer_share: float = 0, **options: Any) -> Sampled:
    """Each run is a process, which changes CPU and is interrupted about every `blocks` blocks."""
    made = new_recording(**{"cycles_event": True} | options)
    out, result = made.writer, Sampled(made, timer_share)
    ready = {FIRST_PID + n: (run, made.slices(run, blocks)) for n, run in enumerate(runs)}
    for pid, (run, _) in ready.items():
        out.exec(Who(pid, pid, 0), run.comm, run.mappings)
    while ready:
        streams = {}
        for pid, cpu in zip(list(ready), made.dice.sample(out.system.cpus, len(ready))):
            # One event follows a --per-thread recording everywhere, so where it runs is all one.
            who = Who(pid, pid, 0 if out.system.per_thread and out.system.pause_events else cpu)
            data = result.turn(who, *ready[pid])
            if data is None:
                out.exit(who)
                del ready[pid]
            else:
                streams[who] = data
        made.empty_sinks({who: data for who, data in streams.items() if data})
        for who in streams:
            out.switch(who, out=True)
        if made.dice.random() < 0.25:
            out.drain()
    out.drain()
    return result


def sampled_kernel(depth: int, **options: Any) -> tuple[Recording, list[tuple[int, ...]]]:
    """Trace goes on through the interrupts. Gives each sample's row too, as Taken.row() does."""
    machine, taken = Machine(**{"cycles_event": True} | options), []
    out, walk = machine.out, machine.cpu.walk
    for _ in range(6):
        machine.migrate()
        machine.run(5000)
        first, began = machine.traced, out.now
        data, ended = machine.encode(), out.now
        entries = [n for n in range(first, walk.length) if walk.steps[n].exception == IRQ]
        for n, following in itertools.pairwise([*entries, walk.length]):
            if out.system.kernel_clock and following - n < 3 * HANDLER_STEPS:
                continue  # the next interrupt's tick might come before this one's sample
            out.now = began + (n - first + HANDLER_STEPS) * NS_PER_1024_INSNS // 1024 - RECORD_NS
            out.sample(machine.who, CYCLES_EVENT, walk.steps[n].after.address)
            taken.append((n, first))
        out.now = max(out.now, ended)
        machine.store(data)
    # The newest entry before the handler's first instruction is the interrupt itself.
    return machine.finish(), [(walk.steps[n].after.address,
                               *walk.history([n + 2], [first + 1], depth + 1)[0][3:])
                              for n, first in taken]
