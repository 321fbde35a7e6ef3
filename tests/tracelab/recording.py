# SPDX-License-Identifier: GPL-2.0
"""Schedules runs on CPUs. A recording knows the stretches of unbroken trace that it holds."""
import collections
import dataclasses
import functools
import random
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .cache import cached, digest
from .flow import Counts, Flow, Slice, framed
from .machines import NS_PER_1024_INSNS, System
from .perfdata import (AUX_TRUNCATED, CYCLES_EVENT, PAUSE_EVENT, RESUME_EVENT, Who, Writer)
from .walk import Walk

FIRST_PID = 4100
BARRIER = struct.pack("<I", 0x7FFFFFFF) * 4
Run = Flow | Walk


@dataclass
class Stretch:
    """Instructions first..last (1-based) of a run, traced without a gap."""
    who: Who
    run: Run
    first: int
    last: int
    began: int  # perf time, ns
    ended: int


@dataclass
class Task:
    runs: list[Run]       # it execs each in turn
    clone_of: int = -1    # or starts as a copy of this earlier task, with that one's mappings
    thread: bool = False  # and in its process


@dataclass
class Recording:
    writer: Writer
    dice: random.Random
    stretches: list[Stretch] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    decodable: int = 0  # instructions, where there is no log of the execution
    # There, of the samples' addresses, by period.
    digests: dict[int, str] = field(default_factory=dict)
    edges: Counts | None = None  # the taken branches that survive, where trace was lost
    piped: bool = False
    vmlinux: Path | None = None
    done: dict[int, int] = field(default_factory=dict)  # each thread's instructions so far

    @functools.cached_property
    def path(self) -> Path:
        """The perf.data file, which is shared: only read it."""
        out = self.writer
        name = digest(out.data, out.holes, out.features(0), self.piped)
        return cached(f"recordings/{name}.data", out.save_piped if self.piped else out.save)

    def slices(self, run: Run, blocks: int) -> Iterator[Slice]:
        """Cuts a run where interrupts might: anywhere, the middle of a block included."""
        self.runs.append(run)
        first = skip = 0
        while first < run.length:
            last = min(run.length, first + self.dice.randint(blocks // 2, blocks * 3 // 2))
            stop = self.dice.randrange(run.block_size(last)) if last < run.length else 0
            yield Slice(first, skip, last, stop)
            first, skip = last, stop

    def execute(self, who: Who, run: Run, piece: Slice, began: int, with_id: bool = True) -> bytes:
        """Encodes one slice from perf time `began`."""
        system = self.writer.system
        context_id = who.tid if system.pid_in_contextidr else 1 << 32
        piece.context_id, piece.vhe = context_id * system.names_threads * with_id, system.core.vhe
        piece.return_stack, piece.fault_period = system.return_stack, system.fault_period
        piece.ete, piece.kernel = system.core_of(who.cpu).ete, system.kernel
        piece.stamp_period, piece.cycle_counts = system.stamp_period, system.cycle_counts
        piece.ticks, piece.tick_rate = system.clock(began)
        data, gaps = run.encode(piece)
        base = self.done[who.tid] if piece.first else 0
        counts = [0, *gaps]
        times = [began + count * NS_PER_1024_INSNS // 1024 for count in counts]
        self.stretches += [Stretch(who, run, base + before + 1, base + count, start, end)
                           for before, count, start, end in zip(counts, gaps, times, times[1:])
                           if count > before]
        self.done[who.tid] = base + gaps[-1]
        self.writer.now = max(self.writer.now, times[-1] + 200)
        return data

    def sink(self, streams: dict[int, bytes]) -> bytes:
        """What one sink holds: TRBE keeps a CPU's bytes as they are, ETR mixes CPUs in frames."""
        system = self.writer.system
        if system.core_of(min(streams)).ete:
            (data,) = streams.values()
            return data
        mixed, tags, done = bytearray(), bytearray(), dict.fromkeys(streams, 0)
        while done:
            for cpu, at in list(done.items()):
                size = self.dice.randint(24, 160) if len(done) > 1 else len(streams[cpu])
                burst = streams[cpu][at:at + size]
                mixed += burst
                tags += bytes([system.trace_id(cpu)]) * len(burst)
                done[cpu] += len(burst)
                if done[cpu] == len(streams[cpu]):
                    del done[cpu]
        return framed(bytes(mixed), bytes(tags))

    def empty_sinks(self, streams: dict[Who, bytes]) -> None:
        """A shared sink is emptied by the last of its CPUs to stop."""
        sinks = collections.defaultdict(list)
        for who in streams:
            sinks[self.writer.system.sink_of(who.cpu)].append(who)
        for group in sinks.values():
            self.writer.trace(group[-1], self.sink({who.cpu: streams[who] for who in group}))
            if self.writer.system.core_of(group[-1].cpu).ete and self.dice.random() < 0.05:
                self.writer.trace(group[-1], b"")

    def lose_start(self, known: int, piece: Slice, size: int) -> None:
        """The sink's first `size` bytes of the slice that made stretches[known:] are gone."""
        first, last = self.stretches[known], self.stretches[-1]
        # Frames are lost up to the next ID byte: ten hold one, and 149 bytes of trace.
        piece.lost = size if piece.ete else 149 * -(-size // 160)
        first.run.encode(piece)
        span = [(first.first + piece.unseen, last.last)] if piece.resync else []
        self.stretches[known:] = clipped(self.stretches[known:], span)


def clipped(stretches: Iterable[Stretch], spans: list[tuple[int, int]]) -> list[Stretch]:
    return [dataclasses.replace(s, first=max(s.first, first), last=min(s.last, last))
            for s in stretches for first, last in spans if first <= s.last and s.first <= last]


def new_recording(seed: int = 1, **options: Any) -> Recording:
    return Recording(Writer(System(**options), -1 if options.get("wide") else FIRST_PID),
                     random.Random(seed))


def one_thread(run: Run, blocks: int = 2_000_000, lossy: bool = False, missing: str = "",
               repeat: int = 1, piped: bool = False, aux_flags: int = 0, smb: bool = False,
               **options: Any) -> Recording:
    """perf record --per-thread: one thread that migrates between CPUs."""
    made = new_recording(**{"per_thread": True, "stamp_period": 0} | options)
    out, who, made.piped = made.writer, Who(FIRST_PID, FIRST_PID, 0), piped
    gone = [m for m in run.mappings if missing and missing in m.path]
    out.exec(who, run.comm, [dataclasses.replace(m, path=f"/nowhere/{missing}") if m in gone else m
                             for m in run.mappings])
    edges: collections.Counter[tuple[int, int]] = collections.Counter()
    for piece in (piece for _ in range(repeat) for piece in made.slices(run, blocks)):
        who = who._replace(cpu=made.dice.choice(out.system.cpus))
        out.start(who)
        known = len(made.stretches)
        data = made.sink({who.cpu: made.execute(who, run, piece, out.now)})
        if lossy:  # the sink wrapped: its oldest bytes are gone, and the driver marks the cut
            assert isinstance(run, Flow)
            cut = 16 * (1 + made.dice.randrange(len(data) // 32))
            # SMB leaves no mark, and cuts inside a frame.
            data = data[cut - made.dice.randrange(1, 16):] if smb else BARRIER + data[cut:]
            made.edges = edges
            made.lose_start(known, piece, cut)
            edges.update(run.tally(piece.resync, piece.last).edges if piece.resync else {})
        out.trace(who, data, aux_flags | AUX_TRUNCATED * lossy)
        if made.dice.random() < 0.5:
            out.drain()
    out.exit(who)
    out.drain()
    if gone:
        made.stretches = clipped(made.stretches,
                                 run.outside(gone[0]) if isinstance(run, Flow) else [])
    return made


class Scheduler:
    """Every round, each task runs one slice on a CPU drawn afresh."""

    def __init__(self, made: Recording, tasks: list[Task], blocks: int, attach: bool) -> None:
        self.made, self.out, self.tasks = made, made.writer, tasks
        self.names = [(FIRST_PID + (task.clone_of if task.thread else n), FIRST_PID + n)
                      for n, task in enumerate(tasks)]
        self.ready = {n: self.slices(task, blocks) for n, task in enumerate(tasks)}
        self.loaded: set[int] = set()  # the tasks whose next run needs no exec
        self.born = {0}
        for n, task in enumerate(tasks):
            if attach:
                run = task.runs[0]
                self.out.already_running(Who(*self.names[n], 0), run.comm, run.mappings)
                self.born.add(n)
            if attach or task.clone_of >= 0:
                self.loaded.add(n)

    def slices(self, task: Task, blocks: int) -> Iterator[tuple[Run, Slice]]:
        return ((run, piece) for run in task.runs for piece in self.made.slices(run, blocks))

    def switch_in(self, n: int, who: Who, run: Run, piece: Slice) -> None:
        if n not in self.born:
            self.out.fork(Who(*self.names[max(self.tasks[n].clone_of, 0)], who.cpu), who)
            self.born.add(n)
        if not self.out.system.wide:
            self.out.start(who)
        self.out.switch(who, out=False)
        if piece.first == 0 and n not in self.loaded:
            self.out.exec(who, run.comm, run.mappings)
        self.loaded.discard(n)

    def round(self) -> dict[Who, bytes]:
        """Runs the tasks, and returns their trace."""
        made, out, system, running = self.made, self.out, self.out.system, []
        cpus = made.dice.sample(system.cpus, min(len(self.ready), len(system.cpus)))
        for n, cpu in zip(list(self.ready), cpus):
            who = Who(*self.names[n], cpu)
            if turn := next(self.ready[n], None):
                self.switch_in(n, who, *turn)
                running.append((who, *turn))
            else:
                out.exit(who)
                del self.ready[n]
        began, streams = out.now + 1000, {}
        for who, run, piece in running:
            known, somewhere = len(made.stretches), run.mappings[0].start
            data = made.execute(who, run, piece, began)
            if system.pause_events and made.dice.random() < 0.3:
                del made.stretches[known:]
                continue
            streams[who] = data
            for event in CYCLES_EVENT, RESUME_EVENT, PAUSE_EVENT:
                if event in out.events:
                    out.sample(who, event, somewhere)
        for who, _, _ in running:
            out.switch(who, out=True)
        if not system.wide:
            made.empty_sinks(streams)
        return streams


def many_cpus(tasks: list[Task], blocks: int = 200_000, attach: bool = False,
              **options: Any) -> Recording:
    """A per-CPU recording. With `attach`, the tasks were running before it began."""
    made = new_recording(**options)
    out, scheduler = made.writer, Scheduler(made, tasks, blocks, attach)
    held = {Who(0, 0, cpu): b"" for cpu in out.system.cpus if out.system.wide}
    for idle in held:
        out.start(idle)
    while scheduler.ready:
        for who, data in scheduler.round().items():
            if held:
                held[Who(0, 0, who.cpu)] += data
        if made.dice.random() < 0.25:
            out.drain()
    made.empty_sinks(held)
    out.drain()
    return made
