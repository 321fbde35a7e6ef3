# SPDX-License-Identifier: GPL-2.0
"""Turns the guest's recording into one of cs_etm. Its own records stay as they are."""
import os
import shutil
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import perfdata
from .perfdata import PerfData, Record
from .truth import Truth
from .unit import Unit, framed

PMU_TYPE, TRACE_ID, AUX_RAW = 20, 0x10, 0x100
EVENT_DESC, PMU_MAPPINGS, AUXTRACE_INDEX = 12, 16, 18  # features


@dataclass(frozen=True)
class Machine:
    cpu: str
    ete: bool  # raw, and on the kernel's clock; otherwise ETMv4 in frames, on a clock of its own
    id_registers: tuple[int, int, int]
    timestamps: bool = True
    return_stack: bool = False
    repeat: int = 1  # for a trace that is long enough to time

    def event_config(self) -> int:
        return 1 << 14 | self.timestamps << 28 | self.return_stack << 29

    def metadata(self) -> list[int]:
        params = [1 << 6 | self.timestamps << 11 | self.return_stack << 12, TRACE_ID,
                  *self.id_registers, 0, 0xCC]
        params += [0x47705A13, 1] if self.ete else [2**64 - 1]
        magic = 0x5050505050505050 if self.ete else 0x4040404040404040
        return [2, PMU_TYPE << 32 | 1, 0, magic, 0, len(params), *params]


MACHINES = {
    "ete": Machine("max,pauth-impdef=on,sve=off,sme=off", True,
                   (0x2801CEA1, 0x4100FFF0, 0xD0001088)),
    "etm4": Machine("neoverse-n1", False, (0x28000EA1, 0x4100F421, 0x20001088)),
    "a53": Machine("cortex-a53", False, (0x28000EA1, 0x4100F403, 0x00000488)),
}


def string(text: str) -> bytes:
    return struct.pack("<I", 64) + text.encode().ljust(64, b"\0")


def trace_clock(file: PerfData, machine: Machine) -> Callable[[int], int]:
    shift, multiplier, zero = struct.unpack_from("<QQq", file.first(perfdata.TIME_CONV).body)
    offset = 0 if machine.ete else 0x79CF2FE00000000
    return lambda time: int((time - zero << shift) // multiplier + offset)


def rename_first_event(file: PerfData, machine: Machine) -> int:
    """Makes it cs_etm, and returns its ID."""
    described = bytearray(file.features[EVENT_DESC])
    for holder, at in (file.head, file.attrs_at), (described, 8):
        struct.pack_into("<I", holder, at, PMU_TYPE)
        struct.pack_into("<Q", holder, at + 8, machine.event_config())
    name_at = 8 + file.attr_size - 16 + 4
    described[name_at:name_at + 68] = string("cs_etm//")
    file.features[EVENT_DESC] = bytes(described)
    pmus = file.features[PMU_MAPPINGS]
    count = struct.unpack_from("<I", pmus)[0] + 1
    file.features[PMU_MAPPINGS] = struct.pack("<II", count, PMU_TYPE) + string("cs_etm") + pmus[4:]
    return int(struct.unpack_from("<Q", described, name_at + 68)[0])


def trace_records(file: PerfData, machine: Machine, truth: Truth,
                  spans: list[range]) -> tuple[list[Record], bytes]:
    event = rename_first_event(file, machine)
    clock = trace_clock(file, machine) if machine.timestamps else None
    records: list[Record] = []
    buffer = bytearray()

    def emit(kind: int, body: bytes, step: int) -> None:
        tid = truth.tids[step]  # the workload has no threads, so this is the PID too
        body += perfdata.SAMPLE_ID.pack(tid, tid, truth.times[step], 0, event)
        records.append(Record(kind, 0, body))

    for span in spans:
        tid = truth.tids[span.start]
        emit(perfdata.ITRACE_START, struct.pack("<II", tid, tid), span.start - 1)
        if not buffer:
            emit(perfdata.HW_ID, struct.pack("<Q", 1 << 56 | 0x100 << 8 | TRACE_ID), span.start - 1)
        unit = Unit(machine.ete, clock, machine.return_stack)
        data = unit.encode(truth.steps(range(span.start, span.stop + 1)))
        data *= machine.repeat
        data = data if machine.ete else framed(data, TRACE_ID)
        flags = AUX_RAW * machine.ete
        emit(perfdata.AUX, struct.pack("<3Q", len(buffer), len(data), flags), span.stop)
        buffer += data + b"\x70" * (-len(data) % 16)
    return records, bytes(buffer)


def graft(lab: Path, name: str, machine: Machine, truth: Truth, spans: list[range]) -> int:
    """Writes NAME.kcore, a directory as --kcore makes, and NAME.data. Returns the trace's size."""
    guest = lab / "raw/guest.data"
    file = PerfData(guest / "data")
    added, buffer = trace_records(file, machine, truth, spans)
    words, old = machine.metadata(), file.records
    cut = next(n for n, record in enumerate(old) if record.time > added[0].time)
    end = next(n for n in range(cut, len(old)) if old[n].kind == perfdata.FINISHED_ROUND
               and max(record.time for record in old[cut:n]) > added[-1].time)
    timed = sorted((record for record in old[cut:end] + added if record.time), key=lambda r: r.time)
    info = Record(perfdata.AUXTRACE_INFO, 0, struct.pack(f"<Q{len(words)}Q", 3, *words))
    before = [*old[:2], info, *old[2:cut], *timed]
    header = struct.pack("<3QIiiI", len(buffer), 0, 1, 0, -1, 0, 0)
    file.records = [*before, Record(perfdata.AUXTRACE, 0, header, buffer), *old[end:]]
    at = len(file.head) + sum(len(record.pack()) for record in before)
    file.features[AUXTRACE_INDEX] = struct.pack("<3Q", 1, at, 48)
    file.save(lab / f"{name}.data")
    shutil.rmtree(lab / f"{name}.kcore", ignore_errors=True)
    shutil.copytree(guest / "kcore_dir", lab / f"{name}.kcore/kcore_dir", copy_function=os.link)
    file.save(lab / f"{name}.kcore/data")
    return len(buffer)
