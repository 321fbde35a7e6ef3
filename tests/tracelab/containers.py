# SPDX-License-Identifier: GPL-2.0
"""Recordings of tasks whose trace has no thread IDs, on CPUs that each keep their own time.

The kernel enables a CPU's unit as a task comes in and disables it as the task goes, unless the next
task inherited the same event or the whole CPU is traced. A sink is emptied when its last CPU stops.
So one buffer of a shared sink holds many enablings of each unit.
"""
import collections
import heapq
from collections.abc import Iterator
from typing import Any

from .flow import Flow, Slice
from .perfdata import Who
from .recording import FIRST_PID, Recording, new_recording

SYNC_SIZE = 15  # an A-sync and Trace Info
SWITCH_TIME = 3000  # ns
Waiting = tuple[int, Flow, Iterator[Slice]]  # a pid, and what it has yet to run


class Machine:
    def __init__(self, made: Recording, runs: list[Flow], blocks: int, hosts: int,
                 handovers: float) -> None:
        self.made, self.out, self.system = made, made.writer, made.writer.system
        self.hosts, self.handovers = hosts, handovers
        self.ready: list[Waiting] = []
        self.events: list[tuple[int, int]] = []  # when a CPU next does something
        self.running: dict[int, tuple[Who, Flow, Iterator[Slice], bool]] = {}
        self.with_ids: dict[int, bool] = {}  # of the CPUs whose unit is enabled
        self.held: dict[int, bytes] = collections.defaultdict(bytes)
        self.synced: set[int] = set()
        for pid, run in enumerate(runs, FIRST_PID):
            self.out.already_running(Who(pid, pid, 0), run.comm, run.mappings)
            self.ready.append((pid, run, made.slices(run, blocks)))

    def enable(self, who: Who) -> None:
        self.out.start(who)
        self.with_ids[who.cpu] = FIRST_PID <= who.pid < FIRST_PID + self.hosts
        self.synced.discard(who.cpu)

    def disable(self, who: Who) -> None:
        del self.with_ids[who.cpu]
        sink = self.system.sink_of(who.cpu)
        if all(self.system.sink_of(cpu) != sink for cpu in self.with_ids):
            cpus = [cpu for cpu in self.held if self.system.sink_of(cpu) == sink]
            self.out.trace(who, self.made.sink({cpu: self.held.pop(cpu) for cpu in cpus}))

    def waiting_for(self, cpu: int) -> list[Waiting]:
        """With no timestamps nothing orders a thread's trace across CPUs, so each stays on one."""
        cpus = self.system.cpus
        return [task for task in self.ready
                if self.system.stamp_period or cpus[task[0] % len(cpus)] == cpu]

    def switch_in(self, cpu: int) -> None:
        pid, run, slices = task = self.made.dice.choice(self.waiting_for(cpu))
        self.ready.remove(task)
        who, piece = Who(pid, pid, cpu), next(slices)
        if cpu not in self.with_ids:
            self.enable(who)
        self.out.switch(who, out=False)
        data = self.made.execute(who, run, piece, self.out.now + 1000, self.with_ids[cpu])
        self.held[cpu] += data[SYNC_SIZE * (cpu in self.synced):]
        self.synced.add(cpu)
        self.running[cpu] = who, run, slices, piece.last == run.length

    def switch_out(self, cpu: int) -> None:
        who, run, slices, ended = self.running.pop(cpu)
        hands_over = (not ended and self.waiting_for(cpu)
                      and self.made.dice.random() < self.handovers)
        if self.system.wide or not ended:
            self.out.switch(who, out=True)
        if not self.system.wide and not hands_over:
            self.disable(who)
        if ended:
            self.out.exit(who)
        if hands_over:
            self.switch_in(cpu)
        if not ended:
            self.ready.append((who.pid, run, slices))

    def run(self) -> None:
        out, cpus = self.out, self.system.cpus
        for cpu in cpus if self.system.wide else ():
            self.enable(Who(0, 0, cpu))
        self.events = [(out.now, cpu) for cpu in cpus]
        while self.ready or self.running:
            out.now, cpu = heapq.heappop(self.events)
            if cpu in self.running:
                self.switch_out(cpu)
            elif self.waiting_for(cpu) and self.made.dice.random() < 0.5:
                self.switch_in(cpu)
            heapq.heappush(self.events, (out.now + SWITCH_TIME, cpu))
        out.now = max(self.events)[0]
        for cpu in list(self.with_ids):
            self.disable(Who(0, 0, cpu))
        out.drain()


def contained(runs: list[Flow], blocks: int = 1500, hosts: int = 0, handovers: float = 0,
              **options: Any) -> Recording:
    """Each run is a process. The first `hosts` are outside any container, so their units trace IDs.

    `handovers` is the share of switches that go straight to another task, with the unit left on.
    """
    options.setdefault("cpus", (0, 1))
    made = new_recording(**options)
    Machine(made, runs, blocks, hosts, handovers).run()
    return made
