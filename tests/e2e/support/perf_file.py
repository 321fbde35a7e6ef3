# SPDX-License-Identifier: GPL-2.0
"""Takes a perf.data file apart and puts it together again, to read outputs and to vary inputs."""
import struct
from dataclasses import dataclass
from pathlib import Path

from . import harness

perfdata = harness.perfdata
HEADER = struct.Struct("<8s8QQ24x")
AUXTRACE_ERROR, COMPRESSED, COMPRESSED2 = 72, 81, 83
BUILD_ID, EVENT_DESC, BRANCH_STACK, AUXTRACE_INDEX = 2, 12, 15, 18
FIELDS = {"id": perfdata.IDENTIFIER, "ip": perfdata.IP, "thread": perfdata.TID,
          "time": perfdata.TIME, "addr": perfdata.ADDR, "cpu": perfdata.CPU,
          "period": perfdata.PERIOD}


def word(data, index):
    return struct.unpack_from("<Q", data, 8 * index)[0]


def kind(record):
    return struct.unpack_from("<I", record)[0]


@dataclass
class Event:
    attr: bytes
    ids: bytes

    @property
    def fields(self):
        return word(self.attr, 3)

    @fields.setter
    def fields(self, value):
        self.attr = self.attr[:24] + struct.pack("<Q", value) + self.attr[32:]


class PerfFile:
    """`events`, `records` (an AUXTRACE with its payload) and `features`, all free to be changed."""

    def __init__(self, path):
        raw = Path(path).read_bytes()
        _, _, step, attrs, attrs_size, at, size, _, _, bits = HEADER.unpack_from(raw)
        self.events, self.records, self.features = [], [], {}

        def section(place):
            start, length = struct.unpack_from("<QQ", raw, place)
            return raw[start:start + length]

        for start in range(attrs, attrs + attrs_size, step):
            self.events.append(Event(raw[start:start + step - 16], section(start + step - 16)))
        end = at + size
        while at < end:
            what, _, length = struct.unpack_from("<IHH", raw, at)
            length += word(raw[at:at + 16], 1) if what == perfdata.AUXTRACE else 0
            self.records.append(raw[at:at + length])
            at += length
        for n, bit in enumerate(bit for bit in range(64) if bits >> bit & 1):
            self.features[bit] = section(end + 16 * n)

    def save(self, path):
        ids = attrs = table = b""
        for event in self.events:
            attrs += event.attr + struct.pack("<QQ", HEADER.size + len(ids), len(event.ids))
            ids += event.ids
        data, start = b"".join(self.records), HEADER.size + len(ids) + len(attrs)
        sections = [section for bit, section in sorted(self.features.items())]
        at = start + len(data) + 16 * len(sections)
        for section in sections:
            table, at = table + struct.pack("<QQ", at, len(section)), at + len(section)
        header = HEADER.pack(b"PERFILE2", HEADER.size, len(self.events[0].attr) + 16,
                             HEADER.size + len(ids), len(attrs), start, len(data), 0, 0,
                             sum(1 << bit for bit in self.features))
        Path(path).write_bytes(b"".join([header, ids, attrs, data, table, *sections]))

    def of_kind(self, *kinds):
        return [record for record in self.records if kind(record) in kinds]

    def event(self, identifier):
        return next(event for event in self.events
                    if (identifier,) in struct.iter_unpack("<Q", event.ids))

    def samples(self):
        """Each sample's FIELDS, its event's `config`, and the `rest` of its words."""
        events, found = {}, []
        for record in self.of_kind(perfdata.SAMPLE):
            words = struct.unpack_from(f"<{len(record) // 8 - 1}Q", record, 8)
            if words[0] not in events:
                events[words[0]] = self.event(words[0])
            event = events[words[0]]
            names = [name for name, bit in FIELDS.items() if event.fields & bit]
            found.append(dict(zip(names, words), config=word(event.attr, 1),
                              rest=words[len(names):]))
        return found

    def time(self, record):
        """The time of any of the kernel's records."""
        if kind(record) == perfdata.SAMPLE:
            return word(record, 4)
        with_cpu = bool(self.event(word(record, len(record) // 8 - 1)).fields & perfdata.CPU)
        return word(record, len(record) // 8 - 2 - with_cpu)
