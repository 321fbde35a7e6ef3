# SPDX-License-Identifier: GPL-2.0
"""Random A64 code, and a CPU that walks it, for what QEMU's user mode cannot run.

Trace shows control flow alone, so the CPU keeps no data: dice decide its conditional branches.
"""
import random
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from .cache import cached, digest, run
from .flow import Mapping
from .programs import compile_program, symbols
from .unit import CALL, Place
from .walk import Step, Walk

NOP, RET, ERET, ISB = 0xD503201F, 0xD65F03C0, 0xD69F03E0, 0xD5033FDF
FUNCTIONS = 6


def functions(name: str) -> str:
    """Assembly for the function `name` and those that it calls. Each name gives other code."""
    dice, lines = random.Random(name), []
    labels = [name, *(f"{name}_{n}" for n in range(1, FUNCTIONS))]
    for n, label in enumerate(labels):
        lines += [f".globl {label}", f".type {label}, %function", f"{label}:"]
        for _ in range(dice.randint(2, 4)):
            work = ["add x0, x0, #1"] * dice.randint(1, 5)
            # A local label, so that a module needs no relocation.
            call = [f"bl .L{dice.choice(labels[n + 1:])}"] if labels[n + 1:] else []
            lines += dice.choice([["b.eq 1f", *work, *call, "1:"], ["1:", *work, "b.ne 1b"],
                                  [*work, *call], ["b 1f", *work, "1:"], [*work, "isb"]])
        lines += ["ret", f".size {label}, . - {label}", f".set .L{label}, {label}"]
    return "\n".join(lines) + "\n"


def assemble(name: str, source: str, *flags: str) -> Path:
    return compile_program(source, "-nostdlib", "-Wl,--build-id", *flags, name=name, suffix=".s")


@dataclass
class Image:
    """An ELF file's .text, loaded at `base`."""
    path: Path
    base: int

    def __post_init__(self) -> None:
        sections = run("readelf", "-SW", self.path)
        fields = re.findall(r" \.text +PROGBITS +(\w+) (\w+) (\w+)", sections)[0]
        self.linked, self.offset, size = (int(field, 16) for field in fields)
        self.code = self.path.read_bytes()[self.offset:self.offset + size]
        self.symbols = {name: address - self.linked + self.base
                        for name, address in symbols(self.path).items()}

    def mapping(self) -> Mapping:
        """As the dynamic loader maps it."""
        slack = self.offset % 4096
        end = (self.base + len(self.code) + 4095) & ~4095
        return Mapping(self.base - slack, end, self.offset - slack, str(self.path))


def library(name: str, page: int) -> Image:
    """A shared object whose code starts with the function `name`, in the page at `page`."""
    image = Image(assemble(f"{name}.so", functions(name), "-shared"), 0)
    return Image(image.path, page + image.offset % 4096)


def compressed(path: Path) -> Path:
    def make(directory: Path) -> None:
        directory.mkdir()
        (directory / path.name).write_bytes(path.read_bytes())
        run("xz", directory / path.name)

    return cached(f"files/{digest(path, 'xz')}", make) / f"{path.name}.xz"


def signed(word: int, shift: int, bits: int) -> int:
    field, sign = word >> shift & (1 << bits) - 1, 1 << bits - 1
    return 4 * ((field ^ sign) - sign)


class Cpu:
    """One thread. An exception goes to `vectors[type]`; with none, the kernel is not traced."""

    def __init__(self, comm: str, program: Image, entry: str) -> None:
        self.walk, self.dice = Walk(comm, [program.mapping()], []), random.Random(comm)
        self.place = Place(program.symbols[entry])
        self.memory: dict[int, int] = {}
        self.guest_memory: dict[int, int] = {}
        self.registers: dict[int, int] = {}  # the targets of indirect calls
        self.vectors: dict[int, Place] = {}
        self.returns: list[int] = []
        self.interrupted: list[tuple[Place, bool]] = []  # and whether that was in a guest
        self.guest = False
        self.write(program.base, program.code)

    def write(self, address: int, code: bytes, guest: bool = False) -> None:
        (self.guest_memory if guest else self.memory).update(
            (address + 4 * n, word) for n, (word,) in enumerate(struct.iter_unpack("<I", code)))

    def decode(self, word: int) -> Step:
        here = self.place
        plain = Step(here, word, 4, here._replace(address=here.address + 4), guest=self.guest)

        def branch(target: int, indirect: bool = False, links: bool = False) -> Step:
            self.returns += [plain.after.address] * links
            return plain._replace(after=here._replace(address=target), atom=True, taken=True,
                                  indirect=indirect)

        if word & 0x7C000000 == 0x14000000:  # B, BL
            return branch(here.address + signed(word, 0, 26), links=bool(word >> 31))
        if word & 0xFF000000 == 0x54000000:  # B.cond
            return (branch(here.address + signed(word, 5, 19)) if self.dice.random() < 0.5
                    else plain._replace(atom=False))
        if word & 0xFFFFFC1F == 0xD63F0000:  # BLR
            return branch(self.registers[word >> 5 & 31], indirect=True, links=True)
        if word == RET:
            return branch(self.returns.pop(), indirect=True)
        if word == ERET:
            after, self.guest = self.interrupted.pop()
            return plain._replace(after=after, atom=True, taken=True, indirect=True, eret=True)
        if word & 0xFFE0001C == 0xD4000000:  # SVC, HVC
            return plain._replace(exception=CALL)
        return plain._replace(atom=True) if word == ISB else plain

    def step(self, exception: int = 0) -> Step:
        """Executes one instruction, and then takes the exception, if it is given one."""
        step = self.decode((self.guest_memory if self.guest else self.memory)[self.place.address])
        if exception and not step.exception:
            step = step._replace(exception=exception)
        self.place = step.after
        if vector := self.vectors.get(step.exception):
            self.interrupted.append((step.after, self.guest))
            step, self.place, self.guest = step._replace(vector=vector), vector, False
        self.walk.steps.append(step)
        return step

    def run_to_call(self) -> None:
        while self.step().exception != CALL:
            pass
