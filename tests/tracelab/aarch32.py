# SPDX-License-Identifier: GPL-2.0
"""Turns QEMU's log of a static armhf program into a Walk. objdump says what each instruction is."""
import functools
import itertools
import re
from pathlib import Path
from typing import NamedTuple

from .cache import cached, digest, run
from .flow import Flow, Instruction, Slice, code_segments
from .programs import A32_GCC, WORKLOADS, compile_program
from .unit import A32, CALL, T32, Place
from .walk import Step, Walk

CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
DIRECT = re.compile(rf"(?:b|bl|blx){CONDITION}(?:\.[nw])?\t[0-9a-f]+ <|(cbn?z|wls|le)\t")
INDIRECT = re.compile(rf"(?:bx|blx|tbb|tbh){CONDITION}\t"
                      rf"|(?:pop|ldm(?:ia|ib|da|db)?){CONDITION}(?:\.w)?\t.*pc}}"
                      rf"|(?:ldr|mov|add|sub){CONDITION}(?:\.w)?\tpc,")


class Listed(NamedTuple):
    isa: str
    size: int
    text: str


def listing(program: Path) -> dict[int, Listed]:
    text = cached(f"listings/{digest(program)}", lambda path: path.write_text(
        run("arm-linux-gnueabihf-objdump", "-d", program))).read_text()
    rows = re.findall(r"^ *([0-9a-f]+):\t(\w+) (\w*) *\t(.*)", text, re.MULTILINE)
    return {int(at, 16): Listed(A32 if len(first) == 8 else T32, len(first + second) // 2, rest)
            for at, first, second, rest in rows}


def step_to(listed: dict[int, Listed], insn: Instruction, target: int) -> Step:
    address, (isa, size, text) = insn.address, listed[insn.address]
    step = Step(Place(address, isa), insn.encoding % 256**size, size,
                Place(target, listed.get(target, listed[address]).isa))
    direct = DIRECT.match(text)
    if branch := direct or INDIRECT.match(text):
        taken = target != address + size or not any(branch.groups())
        return step._replace(atom=taken, taken=taken, indirect=not direct)
    if target != address + size:
        raise RuntimeError(f"{address:#x}: '{text}' led to {target:#x}")
    if text.startswith("isb"):
        return step._replace(atom=True)
    return step._replace(exception=CALL) if text.startswith("svc") else step


def steps_of(flow: Flow) -> list[Step]:
    listed = listing(flow.program)

    @functools.cache
    def block_to(index: int, target: int) -> list[Step]:
        block = flow.blocks[index]
        targets = [insn.address for insn in block[1:]] + [target]
        return [step_to(listed, insn, after) for insn, after in zip(block, targets)]

    last = flow.blocks[flow.ids[-1]][-1]
    following = [flow.blocks[index][0].address for index in flow.ids[1:]]
    following.append(last.address + listed[last.address].size)
    return list(itertools.chain.from_iterable(map(block_to, flow.ids, following)))


def run_thumb(name: str, *arguments: object) -> Flow:
    return Flow(compile_program(WORKLOADS / f"{name}.c", "-O2", "-g", "-static", "-mthumb",
                                name=name, compiler=A32_GCC), *arguments)


def walk(flow: Flow) -> Walk:
    return Walk(flow.comm, code_segments(flow.program), steps_of(flow))


def interwork(rounds: int) -> Walk:
    return walk(run_thumb("interwork", rounds))


class Repeatable(Walk):
    """Encodes equal slices only once."""

    def __init__(self, flow: Flow) -> None:
        super().__init__(flow.comm, code_segments(flow.program), steps_of(flow))
        self.encoded: dict[bytes, tuple[bytes, list[int]]] = {}

    def encode(self, piece: Slice) -> tuple[bytes, list[int]]:
        key = bytes(piece if piece.stamp_period else without_clock(piece))
        if key not in self.encoded:
            self.encoded[key] = super().encode(piece)
        return self.encoded[key]


def without_clock(piece: Slice) -> Slice:
    copy = Slice.from_buffer_copy(piece)
    copy.ticks = copy.tick_rate = 0
    return copy


def text(lines: int) -> Walk:
    """Nearly all T32, and long enough to time."""
    return Repeatable(run_thumb("text", lines))
