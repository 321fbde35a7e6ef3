# SPDX-License-Identifier: GPL-2.0
"""Runs Cortex-M firmware under QEMU, and encodes its log as an ETMv4 unit would trace it."""
import re
from pathlib import Path
from typing import NamedTuple

from .aarch32 import listing, step_to
from .cache import cached, digest, run
from .flow import Instruction, Slice
from .programs import A32_GCC, WORKLOADS, compile_program
from .unit import T32, Place, Unit

BOARDS = {"cortex-m3": "mps2-an385", "cortex-m55": "mps3-an547"}
TAIL_CHAIN = 0xFFFFFFFE
SYNC_PERIOD = 512  # bytes
LOGGED = re.compile(r"^Trace \d+: \w+ \[\w+/(?P<instruction>\w+)/"
                    r"|^(?P<undone>Stopped execution|cpu_io_recompile)"
                    r"|^\.\.\.(?P<chain>tailchaining)"
                    r"|^\.\.\.taking pending \w+ exception (?P<exception>\d+)"
                    r"|^\.\.\.(?P<return>successful exception return)", re.MULTILINE)


class Event(NamedTuple):
    kind: str       # instruction, exception, chain (straight from a return), or return
    value: int      # an instruction's address, or an exception's number
    before: int = 0  # where execution stood
    after: int = 0   # and where it went on


def build(core: str) -> Path:
    return compile_program(WORKLOADS / "firmware.c", f"-mcpu={core}", "-mthumb", "-O2", "-g",
                           "-mfloat-abi=soft", "-ffreestanding", "-nostdlib", "-static", "-fno-pie",
                           "-Wl,--section-start=.vectors=0,-Ttext=0x100,-e,reset,--build-id=none",
                           name="firmware.elf", compiler=A32_GCC)


def log(core: str, program: Path) -> str:
    def make(path: Path) -> None:
        stepping = (["-singlestep"] if "-singlestep" in run("qemu-system-arm", "-h")
                    else ["-accel", "tcg,one-insn-per-tb=on"])
        run("qemu-system-arm", "-M", BOARDS[core], "-display", "none", "-monitor", "none",
            "-serial", "none", "-nic", "none", "-semihosting", "-icount", "5", *stepping,
            "-d", "exec,int,nochain", "-D", path, "-kernel", program)

    return cached(f"firmware/{core}-{digest(program)}", make).read_text()


def parse(text: str) -> list[Event]:
    events: list[Event] = []
    for found in LOGGED.finditer(text):
        kind = found.lastgroup or ""
        if kind == "undone":
            events.pop()
        elif kind == "exception" and events[-1] == Event("chain", 0):
            events[-1] = Event("chain", int(found[kind]))
        else:
            base = {"instruction": 16, "exception": 10}.get(kind)
            events.append(Event(kind, int(found[kind], base) if base else 0))
    return events


def connect(events: list[Event]) -> list[Event]:
    """An exception's return address shows only when its handler returns, so this goes backwards."""
    after, returns, connected = events[-1].value, [], []
    for event in reversed(events[:-1]):
        if event.kind == "return":
            returns.append(after)
        before = (event.value if event.kind == "instruction" else
                  returns.pop() if event.kind == "exception" else TAIL_CHAIN)
        connected.append(event._replace(before=before, after=after))
        after = before
    return connected[::-1]


def encode(program: Path, events: list[Event]) -> bytes:
    listed, unit = listing(program), Unit(Slice())
    unit.sync()
    unit.trace_on(Place(events[0].before, T32))
    for event in events:
        after = Place(event.after, T32)
        if event.kind in ("return", "chain"):
            unit.exception_return()
        if event.kind in ("exception", "chain"):
            unit.put(0x06, event.value << 1 | 1)
            unit.address(Place(event.before, T32))
        if event.kind != "instruction":
            unit.address(after)
            continue
        step = step_to(listed, Instruction(event.value, 0, 0), event.after)
        if step.atom is None:
            continue
        unit.atom(step.atom)
        if event.after == TAIL_CHAIN:
            continue
        if step.taken and step.indirect:
            unit.address(after)
        if len(unit.out) - unit.synced >= SYNC_PERIOD:
            unit.sync()
            unit.context(after)
    unit.put()
    return bytes(unit.out)


class Firmware:
    """One run. Its last instruction, which stops QEMU, is left out."""

    def __init__(self, core: str) -> None:
        self.program = build(core)
        self.events = connect(parse(log(core, self.program)))
        self.trace = encode(self.program, self.events)
