# SPDX-License-Identifier: GPL-2.0
"""What a program executed under QEMU: the truth, and its A64 trace (both from flow.c)."""
import ctypes
import functools
import itertools
import mmap
import re
import struct
from collections.abc import Iterator
from ctypes import byref, c_uint64, c_void_p
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from .cache import host_library, run, stored
from .programs import WORKLOADS, compile_program, elf_around, log_execution, package_root

Counts = dict[tuple[int, int], int]


@functools.cache
def library() -> ctypes.CDLL:
    lib = ctypes.CDLL(str(host_library("flow")))
    lib.tally_flow.restype = lib.encode_slice.restype = lib.format_frames.restype = c_uint64
    return lib


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    offset: int
    path: str


class Instruction(NamedTuple):
    address: int
    encoding: int  # its bytes, as a little-endian number
    size: int


class Truth(NamedTuple):
    instructions: int
    edges: Counts  # taken branches: (from, to)
    runs: Counts   # the straight runs between them: (first, last)


class FlowHandle(ctypes.Structure):
    _fields_ = [("blocks", c_void_p), ("ids", c_void_p), ("length", c_uint64)]


class Slice(ctypes.Structure):
    _fields_ = [(name, c_uint64) for name in
                ("first", "skip", "last", "stop", "context_id", "vhe", "return_stack",
                 "fault_period", "stamp_period", "ticks", "tick_rate", "lost", "n_gaps", "resync",
                 "unseen", "cycle_counts", "ete", "kernel")]  # the last two are for a Walk


def mapped(path: Path) -> mmap.mmap:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def address_of(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class Flow:
    """One run of one program, which must exit with 0, start no thread and take no signal."""

    def __init__(self, program: Path, *arguments: object, stdin: str = "",
                 root: Path | None = None, plugin: bool = True) -> None:
        self.program, self.comm = program, program.name[:15]
        self._log = log_execution(program, arguments, stdin, root, plugin)
        self.output = (self._log / "stdout").read_text(errors="replace")
        self._blocks, self._ids = mapped(self._log / "blocks"), mapped(self._log / "ids")
        self.ids = memoryview(self._ids).cast("I")  # indexes into `blocks`, in execution order
        self.length = len(self.ids)
        self._handle = FlowHandle(address_of(self._blocks), address_of(self._ids), self.length)

    @functools.cached_property
    def mappings(self) -> list[Mapping]:
        """The files whose code ran, where they lay when the program exited."""
        pages = {start >> 12 for start, _, _ in struct.iter_unpack("<QII", self._blocks)}
        found = []
        for line in (self._log / "maps").read_text().splitlines():
            fields = line.split(None, 5)
            start, end = (int(address, 16) for address in fields[0].split("-"))
            if len(fields) == 6 and (inside := {p for p in pages if start <= p << 12 < end}):
                found.append(Mapping(start, end, int(fields[2], 16), fields[5]))
                pages -= inside
        return found + [self._fileless(page << 12) for page in sorted(pages)]

    def _fileless(self, start: int) -> Mapping:
        """Makes up a file for a page that has none, such as the vdso of QEMU 8.2 and later."""
        code = bytearray(4096)
        for insn in itertools.chain.from_iterable(self.blocks):
            if start <= insn.address < start + 4096:
                struct.pack_into("<I", code, insn.address - start, insn.encoding)
        return Mapping(start, start + 4096, 4096, str(stored("page", elf_around(code, start))))

    @functools.cached_property
    def blocks(self) -> list[list[Instruction]]:
        code = map(Instruction._make, struct.iter_unpack("<QII", (self._log / "code").read_bytes()))
        return [list(itertools.islice(code, count))
                for _, count, _ in struct.iter_unpack("<QII", self._blocks)]

    def instructions(self) -> Iterator[Instruction]:
        """Every instruction, in the order that it ran."""
        return itertools.chain.from_iterable(map(self.blocks.__getitem__, self.ids))

    def moved(self, distance: int) -> "Flow":
        """Loads all its code elsewhere, as ASLR does. The files' own addresses go unheeded."""
        self.mappings = [Mapping(m.start + distance, m.end + distance, m.offset, m.path)
                         for m in self.mappings]
        for at in range(0, len(self._blocks), 16):
            start = struct.unpack_from("<Q", self._blocks, at)[0]
            struct.pack_into("<Q", self._blocks, at, start + distance)
        return self

    def block_size(self, index: int) -> int:
        return int(struct.unpack_from("<QII", self._blocks, 16 * self.ids[index])[1])

    @functools.cached_property
    def truth(self) -> Truth:
        return self.tally(0, self.length)

    def tally(self, first: int, last: int) -> Truth:
        """The truth of blocks first..last, without the branch out of the last."""
        handle = FlowHandle(self._handle.blocks, self._handle.ids + 4 * first,
                            min(last + 1, self.length) - first)
        slots = 1 << 17
        tables = [ctypes.create_string_buffer(24 * slots) for _ in range(2)]
        total = library().tally_flow(byref(handle), *tables, c_uint64(slots))
        if not total:
            raise RuntimeError(f"{self.program} took a signal or started a thread")
        edges, runs = ({(a, b): n for a, b, n in struct.iter_unpack("<QQQ", table.raw) if n}
                       for table in tables)
        return Truth(total, edges, runs)

    def outside(self, hole: Mapping) -> list[tuple[int, int]]:
        """The spans of instructions (first, last; 1-based) executed outside a mapping."""
        blocks = [(hole.start <= start < hole.end, count)
                  for start, count, _ in struct.iter_unpack("<QII", self._blocks)]
        spans, done = [], 0
        for inside, group in itertools.groupby(map(blocks.__getitem__, self.ids), itemgetter(0)):
            before, done = done, done + sum(count for _, count in group)
            if not inside:
                spans.append((before + 1, done))
        return spans

    def history(self, numbers: list[int], floors: list[int], depth: int) -> list[tuple[int, ...]]:
        """Per ascending instruction number: (address, from, to, from, to, ...), newest first."""
        array = c_uint64 * len(numbers)
        out = ctypes.create_string_buffer(8 * (1 + 2 * depth) * len(numbers))
        library().history_at(byref(self._handle), array(*numbers), array(*floors),
                             c_uint64(len(numbers)), c_uint64(depth), out)
        return [row if row[-1] else row[:row.index(0)]
                for row in struct.iter_unpack(f"<{1 + 2 * depth}Q", out.raw)]

    def encode(self, piece: Slice) -> tuple[bytes, list[int]]:
        """The slice's trace, and its running instruction count at each point where trace stops."""
        blocks = piece.last - piece.first
        out, gaps = ctypes.create_string_buffer(64 * blocks + 256), (c_uint64 * (blocks + 1))()
        size = library().encode_slice(byref(self._handle), byref(piece), out, gaps)
        return ctypes.string_at(out, size), gaps[:piece.n_gaps]


def code_segments(program: Path) -> list[Mapping]:
    """Where a program that is not position-independent has its code."""
    rows = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", run("readelf", "-lW", program))
    return [Mapping(address & ~0xFFF, (address + size + 0xFFF) & ~0xFFF, offset & ~0xFFF,
                    str(program))
            for offset, address, size in ([int(word, 16) for word in row] for row in rows)]


def framed(data: bytes, tags: bytes) -> bytes:
    """CoreSight frames that hold `data`, whose every byte has its trace ID in `tags`."""
    out = ctypes.create_string_buffer(2 * len(data) + 64)
    return ctypes.string_at(out, library().format_frames(data, tags, c_uint64(len(data)), out))


def sort(n: int, level: str = "-O2") -> Flow:
    return Flow(compile_program(WORKLOADS / "sort.c", level, "-g", "-gdwarf-4", "-no-pie",
                                name="sort-demo"), n)


def sqlite(rows: int) -> Flow:
    script = (WORKLOADS / "queries.sql").read_text().replace("ROWS", str(rows))
    root = package_root()
    return Flow(root / "usr/bin/sqlite3", "-batch", stdin=script, root=root)


def lua(rounds: int) -> Flow:
    root = package_root()
    return Flow(root / "usr/bin/lua5.4", "-", rounds, stdin=(WORKLOADS / "interp.lua").read_text(),
                root=root)
