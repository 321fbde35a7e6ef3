# SPDX-License-Identifier: GPL-2.0
"""Recordings of a process that runs different code at one address."""
from typing import Any

from .flow import Slice
from .perfdata import Who
from .recording import FIRST_PID, Recording, new_recording
from .synthetic import Cpu, Image, assemble, library

PROGRAM_AT, PLUGIN_PAGE = 0x410000, 0xFFFF9A5C0000
HOST = """
.globl _start
_start: blr x1
        blr x1
        blr x1
        svc #0
        b _start
"""


def reloading(one_buffer: bool, **options: Any) -> Recording:
    """A program calls some code, and then replaces it, by dlclose and dlopen."""
    made, who = new_recording(**options), Who(FIRST_PID, FIRST_PID, 1)
    host = Image(assemble("host", HOST, "-static", f"-Wl,-Ttext={PROGRAM_AT:#x}"), PROGRAM_AT)
    out, cpu, held = made.writer, Cpu("host", host, "_start"), b""
    made.runs.append(cpu.walk)
    out.exec(who, "host", cpu.walk.mappings)
    for n, name in enumerate(["first", "second", "third", "first"]):
        out.now += 20_000
        code = library(name, PLUGIN_PAGE)
        out.mmap(who, code.mapping())
        cpu.write(code.base, code.code)
        cpu.registers[1], first = code.base, cpu.walk.length
        for _ in range(10):
            cpu.run_to_call()
        if not held:
            out.start(who)
        held += made.execute(who, cpu.walk, Slice(first, 0, cpu.walk.length, 0), out.now + 20_000)
        if not one_buffer or n == 3:
            out.trace(who, made.sink({who.cpu: held}))
            held = b""
    out.exit(who)
    out.drain()
    return made
