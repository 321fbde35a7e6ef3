# SPDX-License-Identifier: GPL-2.0
"""Reads the `instructions` samples that a decoder injected."""
import mmap
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .cache import built
from .perfdata import AUXTRACE, HEADER, SAMPLE

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (1 << n for n in range(10))
IDENTIFIER = 1 << 16
ORDER = IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, CALLCHAIN
FIRST_CONTEXT_MARK = 2**64 - 4095


class Samples:
    def __init__(self, path: Path) -> None:
        self.path = path
        with open(path, "rb") as file:
            self.raw = raw = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        _, _, attr_size, attrs, attrs_size, self.start, self.size, *_ = HEADER.unpack_from(raw)
        for at in range(attrs, attrs + attrs_size, attr_size):
            kind, _, config, _, layout = struct.unpack_from("<II3Q", raw, at)
            if (kind, config) == (0, 1):
                ids = struct.unpack_from("<Q", raw, at + attr_size - 16)[0]
                self.event = struct.unpack_from("<Q", raw, ids)[0]
                present = (bit for bit in ORDER if layout & bit)
                self.index = {bit: n for n, bit in enumerate(present, 1)}
                return
        raise SystemExit(f"{path} has no instructions event")

    @property
    def has_chains(self) -> bool:
        return CALLCHAIN in self.index

    def ranges(self) -> bytes:
        """Samples of every instruction, joined as in truth.RANGE. Too many for Python."""
        numbers = self.start, self.size, self.event, self.index[IP], self.index[TID]
        return subprocess.run([built("ranges.c", "gcc"), self.path, *map(str, numbers)],
                              check=True, stdout=subprocess.PIPE).stdout

    def __iter__(self) -> Iterator[tuple[int, int, int, list[int]]]:
        """Each sample's address, thread, period and call chain."""
        words = memoryview(self.raw)[self.start:self.start + self.size].cast("Q")
        ip, tid, period, chain = (self.index.get(bit, 0) for bit in (IP, TID, PERIOD, CALLCHAIN))
        at, end, event = 0, len(words), self.event
        while at < end:
            header = words[at]
            if header & 0xFFFFFFFF == SAMPLE and words[at + 1] == event:
                callers = words[at + chain + 1:][:words[at + chain]].tolist() if chain else []
                yield (words[at + ip], words[at + tid] >> 32, words[at + period],
                       callers and [address for address in callers if address < FIRST_CONTEXT_MARK])
            elif header & 0xFFFFFFFF == AUXTRACE:
                at += words[at + 1] // 8
            at += header >> 51
