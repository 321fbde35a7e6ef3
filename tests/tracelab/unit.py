# SPDX-License-Identifier: GPL-2.0
"""ETMv4 and ETE packets, one at a time. Slower than flow.c, but for any kind of code."""
import struct
from typing import NamedTuple

from .flow import Slice

A64, A32, T32 = "A64", "A32", "T32"
CALL, DATA_FAULT, IRQ = 2, 12, 14  # exception types
CYCLE_THRESHOLD = 16


class Place(NamedTuple):
    address: int
    isa: str = A64
    level: int = 0


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def low_half(place: Place) -> bytes:
    if place.isa == T32:
        return bytes([place.address >> 1 & 0x7F, place.address >> 8 & 0xFF])
    return bytes([place.address >> 2 & 0x7F, place.address >> 9 & 0x7F])


class Unit:
    """A trace unit that is set up as `piece` says."""

    def __init__(self, piece: Slice) -> None:
        self.piece, self.out, self.synced = piece, bytearray(), 0
        self.atoms: list[bool] = []
        self.last = Place(0)

    def put(self, *packet: int) -> None:
        if self.atoms:
            header = (0xF6, 0xD8, 0xF8)[len(self.atoms) - 1]
            self.out.append(header | sum(atom << n for n, atom in enumerate(self.atoms)))
            self.atoms.clear()
        self.out += bytes(packet)

    def atom(self, executed: bool) -> None:
        self.atoms.append(executed)
        if len(self.atoms) == 3:
            self.put()

    def sync(self) -> None:
        self.put()
        self.synced = len(self.out)
        self.put(*bytes(11), 0x80)
        self.put(0x01, *(0x09, 0x01, CYCLE_THRESHOLD) if self.piece.cycle_counts else (0x01, 0x00))
        self.last = Place(0)

    def trace_on(self, place: Place) -> None:
        self.put(0x04)
        self.context(place)

    def address(self, place: Place) -> None:
        thumb, changed = place.isa == T32, place.address ^ self.last.address
        if changed >> 32:
            self.put(0x9D + thumb, *low_half(place), *struct.pack("<Q", place.address)[2:])
        elif changed >> 16:
            self.put(0x9A + thumb, *low_half(place), *struct.pack("<Q", place.address)[2:4])
        else:
            low, high = low_half(place)
            self.put(0x95 + thumb, 0x80 | low, place.address >> 9 & 0xFF if not thumb else high)
        self.last = place

    def context(self, place: Place) -> None:
        """An address with its context."""
        piece = self.piece
        with_id = 0 if not piece.context_id else 0x40 if piece.vhe else 0x80
        self.put(0x85 + (place.isa == T32), *low_half(place), *struct.pack("<Q", place.address)[2:])
        self.put(0x20 | 0x10 * (place.isa == A64) | place.level | with_id)
        if with_id:
            self.put(*struct.pack("<I", piece.context_id))
        self.last = place

    def exception(self, kind: int, resume: Place, vector: Place) -> None:
        self.put(0x06, kind << 1 | 1)
        self.address(resume)
        self.context(vector)

    def exception_return(self) -> None:
        if not self.piece.ete:
            self.put(0x07)

    def timestamp(self, instructions: int) -> None:
        if self.piece.stamp_period:
            ticks = self.piece.ticks + instructions * self.piece.tick_rate // 1024
            self.put(0x02, *(0x80 | ticks >> 7 * n & 0x7F for n in range(8)), ticks >> 56)

    def cycles(self, count: int) -> None:
        """In the shortest of the three formats."""
        extra = count - CYCLE_THRESHOLD
        self.put(*[0x10 | extra] if extra < 4 else [0x0C, extra] if extra < 16
                 else [0x0E, *varint(extra)])
