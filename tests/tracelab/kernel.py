# SPDX-License-Identifier: GPL-2.0
"""Recordings that follow a program into a small kernel, its module, and its guest."""
import struct
from typing import Any

from .flow import Mapping, Slice
from .perfdata import Who
from .recording import FIRST_PID, Recording, clipped, new_recording
from .synthetic import NOP, Cpu, Image, assemble, compressed, functions
from .unit import CALL, DATA_FAULT, IRQ, Place

LINKED_AT, KASLR_OFFSET = 0xFFFF800080000000, 0x2A1C3600000
MODULE_AT, TRAMPOLINE_AT = 0xFFFF80007A140000, 0xFFFF80007B000000
PROGRAM_AT = 0x410000
HOOK, MODULE_ENTRY = 1, 2  # registers

KERNEL = """
.globl _text, _stext, _etext, on_call, on_interrupt, on_fault, static_key, enter_guest, stub
_text:          nop
.type _stext, %function
_stext:         nop
.type on_call, %function
on_call:        bl {0}_call
static_key:     nop
                blr x1
                blr x2
enter_guest:    eret
.type on_interrupt, %function
on_interrupt:   nop
                bl {0}_interrupt
                eret
.type on_fault, %function
on_fault:       bl {0}_fault
                eret
stub:           ret
"""
PROGRAM = """
.globl _start
.type _start, %function
_start:         bl {0}
                bl {0}
                svc #0
                b _start
"""


def kernel_image(name: str) -> Image:
    source = KERNEL.format(name) + "".join(functions(f"{name}_{cause}")
                                           for cause in ("call", "interrupt", "fault"))
    path = assemble("vmlinux", source + "_etext: nop\n", "-static",
                    f"-Wl,-Ttext={LINKED_AT:#x},-e,_text")
    return Image(path, LINKED_AT + KASLR_OFFSET)


def program_image(name: str) -> Image:
    return Image(assemble(name, PROGRAM.format(name) + functions(name), "-static",
                          f"-Wl,-Ttext={PROGRAM_AT:#x}"), PROGRAM_AT)


class Machine:
    """One thread under `perf record -e cs_etm//`, with the kernel moved by KASLR."""

    def __init__(self, xz_module: bool = False, **options: Any) -> None:
        self.made = new_recording(kernel=True, **options)
        self.out, self.who = self.made.writer, Who(FIRST_PID, FIRST_PID, 0)
        self.kernel, self.cpu = kernel_image("linux"), Cpu("app", program_image("app"), "_start")
        module = Image(assemble("driver.ko", functions("driver"), "-r"), MODULE_AT)
        cpu, kernel, level = self.cpu, self.kernel, 1 + self.out.system.core.vhe
        for image in kernel, module:
            cpu.write(image.base, image.code)
        cpu.registers = {HOOK: kernel.symbols["stub"], MODULE_ENTRY: module.base}
        cpu.vectors = {kind: Place(kernel.symbols[name], level=level) for kind, name in
                       ((CALL, "on_call"), (IRQ, "on_interrupt"), (DATA_FAULT, "on_fault"))}
        self.out.kernel_mmap(Mapping(kernel.base, kernel.base + len(kernel.code), kernel.base,
                                     "[kernel.kallsyms]_text"), kernel.path)
        path = compressed(module.path) if xz_module else module.path
        self.out.kernel_mmap(Mapping(module.base, module.base + 4096, 0, str(path)), module.path)
        self.out.exec(self.who, "app", cpu.walk.mappings)
        self.made.vmlinux, self.traced = kernel.path, 0
        self.made.runs.append(cpu.walk)

    def run(self, instructions: int) -> None:
        """Interrupts and faults land anywhere, the kernel included."""
        cpu = self.cpu
        for _ in range(instructions):
            exception = len(cpu.interrupted) < 2 and cpu.dice.random() < 0.005
            cpu.step(cpu.dice.choice((IRQ, DATA_FAULT)) if exception else 0)

    def run_to(self, symbol: str) -> None:
        while self.cpu.place.address != self.kernel.symbols[symbol]:
            self.cpu.step()

    def encode(self) -> bytes:
        """What ran since the last call. As in Linux, the kernel stops the trace unit."""
        walk = self.cpu.walk
        while (step := self.cpu.step()).atom is None or not step.after.level or step.eret:
            pass
        piece, self.traced = Slice(self.traced, 0, walk.length, 0), walk.length
        return self.made.execute(self.who, walk, piece, self.out.now)

    def migrate(self) -> None:
        self.who = self.who._replace(cpu=self.made.dice.choice(self.out.system.cpus))
        self.out.start(self.who)

    def store(self, data: bytes) -> None:
        self.out.trace(self.who, self.made.sink({self.who.cpu: data}))
        self.out.drain()

    def finish(self) -> Recording:
        self.out.exit(self.who)
        self.out.drain()
        self.made.stretches = clipped(self.made.stretches, self.cpu.walk.host_spans())
        return self.made


def with_exceptions(**options: Any) -> Recording:
    machine = Machine(**options)
    for _ in range(6):
        machine.migrate()
        machine.run(5000)
        machine.store(machine.encode())
    return machine.finish()


def with_text_pokes(**options: Any) -> Recording:
    """Between buffers, a static key flips and a trampoline is replaced by another."""
    machine = Machine(**options)
    out, cpu, key = machine.out, machine.cpu, machine.kernel.symbols["static_key"]
    skip_hook, old = 0x14000002, b""
    for n in range(6):
        machine.migrate()
        machine.run(3000)
        machine.run_to("on_call")  # so that no frame is left in the code that will change
        machine.store(machine.encode())
        word = skip_hook if n % 2 else NOP
        out.text_poke(machine.who, key, struct.pack("<I", cpu.memory[key]), struct.pack("<I", word))
        cpu.memory[key] = word
        code = Image(assemble("trampoline", functions(f"trampoline{n}"), "-r"), 0).code
        if old:
            out.text_poke(machine.who, TRAMPOLINE_AT, old, b"")
            out.ksymbol(machine.who, "ftrace_trampoline", TRAMPOLINE_AT, len(old), gone=True)
        out.ksymbol(machine.who, "ftrace_trampoline", TRAMPOLINE_AT, len(code))
        out.text_poke(machine.who, TRAMPOLINE_AT, b"", code)
        cpu.write(TRAMPOLINE_AT, code)
        cpu.registers[HOOK], old = TRAMPOLINE_AT, code
    return machine.finish()


def with_guest(**options: Any) -> Recording:
    """The host enters a guest whose kernel and program lie at the addresses of its own."""
    machine = Machine(**options)
    cpu, kernel, program = machine.cpu, kernel_image("guest"), program_image("tenant")
    for image in kernel, program:
        cpu.write(image.base, image.code, guest=True)
    for _ in range(4):
        machine.migrate()
        machine.run(2000)
        machine.run_to("enter_guest")
        returns = list(cpu.returns)
        # The host returns to the guest's kernel, and that to the guest's program.
        cpu.interrupted += [(Place(program.base), True),
                            (Place(kernel.symbols["on_interrupt"], level=1), True)]
        cpu.step()
        while cpu.place.level or cpu.place.address != program.base + 4:
            cpu.step()
        cpu.step(IRQ)
        cpu.interrupted.pop()  # the host's handler goes back to the host's thread
        cpu.returns = returns
        machine.run(2000)
        machine.store(machine.encode())
    return machine.finish()
