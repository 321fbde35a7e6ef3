# SPDX-License-Identifier: GPL-2.0
"""Readers of the source-level formats, and the truth to hold them against."""
import collections
import dataclasses
import io
import json
import struct
import subprocess
from pathlib import Path

from . import harness

PROGRAMS = harness.ROOT / "tests/e2e/programs"
INLINING, SHAPES = PROGRAMS / "inlining.c", PROGRAMS / "shapes.cc"
SORT = harness.ROOT / "tests/tracelab/workloads/sort.c"
CLANG, GXX = "clang-19", "aarch64-linux-gnu-g++"


def line_of(source, text):
    """The number of the one line that holds `text`."""
    (number,) = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


@dataclasses.dataclass
class Function:
    calls: int = 0
    total: int = 0
    lines: dict = dataclasses.field(default_factory=dict)  # by (offset, discriminator)
    targets: dict = dataclasses.field(default_factory=dict)  # by (offset, discriminator, name)
    inlined: dict = dataclasses.field(default_factory=dict)  # likewise


def read_llvm(text):
    functions, stack = {}, []
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip(" "))
        if not depth:
            name, total, calls = line.split(":")
            stack = [functions.setdefault(name, Function(int(calls), int(total)))]
            continue
        del stack[depth:]
        if line.lstrip().startswith("!"):
            continue
        place, first, *targets = line.split()
        offset, _, discriminator = place.rstrip(":").partition(".")
        site = int(offset), int(discriminator or 0)
        if first.isdigit():
            stack[-1].lines[site] = int(first)
            for name, count in (target.split(":") for target in targets):
                stack[-1].targets[(*site, name)] = int(count)
        else:
            name, total = first.split(":")
            stack.append(stack[-1].inlined.setdefault((*site, name), Function(total=int(total))))
    return functions


class Gcov:
    """An AutoFDO file of version 2 or 3: .version, .summary, .functions and those that .ran."""

    def __init__(self, data):
        self.stream = io.BytesIO(data)
        magic, self.version, _ = self.take("III")
        assert magic == 0x67636461
        if self.version == 3:
            tag, *self.summary, cutoffs = self.take("I6Q")
            assert tag == 0xa8000000
            self.cutoffs = [self.take("IQQ") for _ in range(cutoffs)]
        assert self.take("II")[0] == 0xaa000000
        if self.version == 3:
            self.files = [self.text() for _ in range(*self.take("I"))]
        self.file_of = {}
        self.names = [self.name() for _ in range(*self.take("I"))]
        tag, _, count = self.take("III")
        assert tag == 0xac000000
        self.functions = dict(self.function(self.take("QQ" if self.version == 3 else "Q")[0])
                              for _ in range(count))
        assert len(self.functions) == count
        self.ran = {name: function for name, function in self.functions.items() if function.lines}
        assert self.take("IIIII")[::3] == (0xae000000, 0xaf000000)
        assert len(self.stream.read()) == 128 * 12

    def take(self, layout):
        return struct.unpack("<" + layout, self.stream.read(struct.calcsize("<" + layout)))

    def text(self):
        return self.stream.read(*self.take("I"))[:-1].decode(errors="surrogateescape")

    def name(self):
        text = self.text()
        if self.version == 3 and (number := self.take("I")[0]) != 0xffffffff:
            self.file_of[text] = self.files[number]
        return text

    def function(self, calls=0):
        function = Function(calls)
        name, lines, inlined = self.take("III")
        for _ in range(lines):
            discriminator, offset, targets, count = self.take("HHIQ")
            function.lines[offset, discriminator] = count
            for _, target, count in [self.take("IQQ") for _ in range(targets)]:
                function.targets[offset, discriminator, self.names[target]] = count
        for _ in range(inlined):
            discriminator, offset = self.take("HH")
            callee, body = self.function()
            function.inlined[offset, discriminator, callee] = body
        return self.names[name], function


@dataclasses.dataclass
class CoveredFile:
    lines: dict = dataclasses.field(default_factory=dict)
    functions: dict = dataclasses.field(default_factory=dict)  # calls, by name
    branches: dict = dataclasses.field(default_factory=dict)  # by (line, block, way); None: "-"


def read_lcov(text):
    files = {}
    for line in text.split("\n"):
        key, _, value = line.partition(":")
        fields = value.split(",")
        if key == "SF":
            file = files[value] = CoveredFile()
        elif key == "DA":
            file.lines[int(fields[0])] = int(fields[1])
        elif key == "FNDA":
            count, name = fields
            file.functions[name] = int(count)
        elif key == "BRDA":
            file.branches[tuple(map(int, fields[:3]))] = None if "-" in value else int(fields[3])
    return files


def executed(run):
    """How often QEMU ran each instruction of the program itself, by ELF address."""
    (mapping,) = [m for m in run.mappings if m.path == str(run.program)]
    image = run.program.read_bytes()
    table, count = struct.unpack_from("<Q", image, 32)[0], struct.unpack_from("<H", image, 56)[0]
    segments = [struct.unpack_from("<IIQQ", image, table + 56 * i) for i in range(count)]
    (bias,) = [address - offset for kind, flags, offset, address in segments
               if kind == 1 and flags & 1]
    return collections.Counter(i.address - mapping.start + mapping.offset + bias
                               for i in run.instructions()
                               if mapping.start <= i.address < mapping.end)


def lines_at(program, addresses):
    """{address: (file, line)}, as LLVM reads the line tables."""
    done = subprocess.run([harness.tool("llvm-symbolizer-19"), "--output-style=JSON",
                           "--no-debuginfod", f"--obj={program}"], check=True, text=True,
                          input="".join(f"{address:#x}\n" for address in addresses),
                          capture_output=True)
    frames = [json.loads(line)["Symbol"][0] for line in done.stdout.splitlines()]
    return {address: (frame["FileName"], frame["Line"])
            for address, frame in zip(addresses, frames) if frame["Line"]}


class TestCase(harness.TestCase):
    def trace(self, source, *flags, arguments=(), **options):
        """Builds, runs and records a program: .program, .flow and .recording."""
        self.program = harness.compile_program(source, *flags, **options)
        self.flow = harness.run_program(self.program, *arguments)
        self.recording = harness.record(self.flow).path

    def profile(self, kind, *flags, binary=None, **options):
        """Writes the file named `kind`. The command's outcome is kept in .done."""
        self.done = self.cs_etm("profile", "-i", self.recording, "--format", kind, "-o", kind,
                                "--binary", binary or self.program, *flags, **options)
        return self.tmp / kind

    def traced_source(self):
        """The copy of the source that the program was built from."""
        main = harness.symbols(self.program)["main"]
        return Path(lines_at(self.program, [main])[main][0])
