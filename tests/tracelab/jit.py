# SPDX-License-Identifier: GPL-2.0
"""A JIT that writes a jitdump, and reuses its addresses."""
import struct
from pathlib import Path
from typing import Any

from .changing import HOST, PROGRAM_AT
from .flow import Mapping, Slice
from .perfdata import Who
from .recording import FIRST_PID, Recording, new_recording
from .synthetic import Cpu, Image, assemble, library

HEAP, HEAP_SIZE = 0xFFFF9A5C0000, 0x10000
CLOCK_OFFSET = 987_654_321_000  # of CLOCK_MONOTONIC from perf's clock
LOAD, MOVE, LINES, UNWINDING = 0, 1, 2, 4


class Dump:
    """As Linux's jitdump-specification.txt has it."""

    def __init__(self, pid: int, time: int = 0) -> None:
        self.pid, self.index = pid, 0
        self.data = struct.pack("<6I2Q", 0x4A695444, 1, 40, 183, 0, pid, time, 0)

    def record(self, kind: int, time: int, body: bytes) -> "Dump":
        self.data += struct.pack("<IIQ", kind, 16 + len(body), time) + body
        return self

    def load(self, name: str, at: int, code: bytes, time: int = 0) -> "Dump":
        self.index += 1
        head = struct.pack("<II4Q", self.pid, self.pid, at, at, len(code), self.index)
        return self.record(LOAD, time, head + name.encode() + b"\0" + code)

    def move(self, old: int, new: int, size: int, time: int = 0) -> "Dump":
        return self.record(MOVE, time, struct.pack("<II5Q", self.pid, self.pid, new, old, new, size,
                                                   self.index))

    def lines(self, at: int, entries: list[tuple[int, int, bytes]]) -> "Dump":
        """Each entry has an address, a line and a file."""
        body = b"".join(struct.pack("<QII", address, line, 0) + file + b"\0"
                        for address, line, file in entries)
        return self.record(LINES, 0, struct.pack("<QQ", at, len(entries)) + body)


def reusing(directory: Path, rounds: int, pause: int, one_buffer: bool, dated: bool = True,
            **options: Any) -> Recording:
    """Every `pause` ns it compiles one of five functions over the last, or moves that. The dump,
    which is written into `directory`, names the code of round N round_N.
    """
    made, who = new_recording(**options), Who(FIRST_PID, FIRST_PID, 1)
    host = Image(assemble("host", HOST, "-static", f"-Wl,-Ttext={PROGRAM_AT:#x}"), PROGRAM_AT)
    functions = [library(f"compiled_{n}", 0).code for n in range(5)]
    out, cpu, held = made.writer, Cpu("host", host, "_start"), b""
    path, heap = directory / f"jit-{who.pid}.dump", Mapping(HEAP, HEAP + HEAP_SIZE, HEAP, "//anon")
    made.runs.append(cpu.walk)
    out.exec(who, "host", cpu.walk.mappings)
    out.build_ids[str(path)] = b""
    out.mmap(who, Mapping(0x10000, 0x11000, 0, str(path)))
    dump, at, code = Dump(who.pid, (out.now + CLOCK_OFFSET) * dated), 0, b""
    for n in range(rounds):
        out.now += pause
        time = (out.now + CLOCK_OFFSET) * dated
        if n % 4 == 3:
            dump.move(at, at + 0x40, len(code), time)
            at += 0x40
        else:
            at, code = HEAP + 0x120, functions[n % len(functions)]
            dump.record(UNWINDING, time, bytes(24)).load(f"round_{n}", at, code, time)
        out.mmap(who, heap)  # as mprotect() does
        cpu.write(at, code)
        cpu.registers[1], first = at, cpu.walk.length
        for _ in range(5):
            cpu.run_to_call()
        if not held:
            out.start(who)
        held += made.execute(who, cpu.walk, Slice(first, 0, cpu.walk.length, 0), out.now + 20_000)
        if not one_buffer or n == rounds - 1:
            out.trace(who, made.sink({who.cpu: held}))
            held = b""
    out.exit(who)
    out.drain()
    path.write_bytes(dump.data)
    return made
