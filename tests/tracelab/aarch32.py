# SPDX-License-Identifier: GPL-2.0
"""Turns QEMU's log of a static armhf program into a Walk. objdump says what each instruction is."""
import re
from pathlib import Path
from typing import NamedTuple

from .cache import cached, digest, run
from .flow import Flow, code_segments
from .programs import A32_GCC, WORKLOADS, compile_program
from .unit import A32, CALL, T32, Place
from .walk import Step, Walk

CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
DIRECT = re.compile(rf"(?:b|bl|blx){CONDITION}(?:\.[nw])?\t[0-9a-f]+ <|(cbn?z)\t")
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


def walk(flow: Flow) -> Walk:
    listed, log, steps = listing(flow.program), list(flow.instructions()), []
    following = [insn.address for insn in log[1:]] + [log[-1].address + log[-1].size]
    for (address, encoding, _), target in zip(log, following):
        isa, size, text = listed[address]
        step = Step(Place(address, isa), encoding % 256**size, size,
                    Place(target, listed.get(target, listed[address]).isa))
        direct = DIRECT.match(text)
        if branch := direct or INDIRECT.match(text):
            taken = target != address + size or not any(branch.groups())
            step = step._replace(atom=taken, taken=taken, indirect=not direct)
        elif target != address + size:
            raise RuntimeError(f"{flow.program}: {address:#x}: '{text}' led to {target:#x}")
        elif text.startswith("isb"):
            step = step._replace(atom=True)
        elif text.startswith("svc"):
            step = step._replace(exception=CALL)
        steps.append(step)
    return Walk(flow.comm, code_segments(flow.program), steps)


def interwork(rounds: int) -> Walk:
    return walk(Flow(compile_program(WORKLOADS / "interwork.c", "-O2", "-g", "-static", "-mthumb",
                                     name="interwork", compiler=A32_GCC), rounds))
