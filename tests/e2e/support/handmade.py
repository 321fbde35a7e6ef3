# SPDX-License-Identifier: GPL-2.0
"""Tiny programs, traces and recordings, for tests of how inputs and binaries are found and read.

The usual program is a loop of a chosen length, and the usual trace runs it TURNS times. So the
count of instructions tells which file was decoded.
"""
import json
import struct
import subprocess

from . import harness
from tracelab import flow, machines
from tracelab.perfdata import (AUX, AUX_RAW, AUXTRACE, AUXTRACE_INFO, CPU, ID, IP, MMAP2, TID,
                               padded, record, string)

TURNS = 5
PID = 700
MMAP, KSYMBOL = 1, 17
EM_ARM, EM_X86_64, EM_AARCH64 = 40, 62, 183
ET_EXEC, ET_CORE = 2, 4
NOP = struct.pack("<I", 0xD503201F)
SYNC = bytes(11) + b"\x80\x01\x00"
RELEASE = "6.12.0-test"


def loop(length):
    """A64 code: a loop of `length` instructions."""
    return NOP * (length - 1) + struct.pack("<I", 0x14000000 | (1 - length) & 0x3FFFFFF)


def address(target):
    """An ETMv4 address packet."""
    low = bytes([0x9D, target >> 2 & 0x7F, target >> 9 & 0x7F])
    return low + (target >> 16).to_bytes(6, "little")


def atoms(text):
    return bytes(0xF6 + (atom == "E") for atom in text)


def trace(start, steps=atoms("E" * TURNS), level=0):
    """ETMv4 bytes: trace comes on at `start`, in A64 at that exception level."""
    return SYNC + b"\x04\x85" + address(start)[1:] + bytes([0x30 | level]) + steps


def frames(streams):
    """CoreSight frames that carry each {trace ID: bytes} in turn."""
    tags = b"".join(bytes([trace_id]) * len(data) for trace_id, data in streams.items())
    return flow.framed(b"".join(streams.values()), tags)


def zstd(data):
    return subprocess.run([harness.tool("zstd")], input=data, capture_output=True,
                          check=True).stdout


def elf(code, at=0x1000, build_id=b"", machine=EM_AARCH64, kind=ET_EXEC):
    """An ELF64 file with no sections: `code` lies at offset 0x1000, and is linked at `at`."""
    note = struct.pack("<3I4s", 4, len(build_id), 3, b"GNU") + build_id if build_id else b""
    head = struct.pack("<4s3B9xHHIQQQI6H", b"\x7fELF", 2, 1, 1, kind, machine, 1, at, 64, 0, 0, 64,
                       56, 2, 64, 0, 0)
    head += struct.pack("<II6Q", 1, 5, 0x1000, at, at, len(code), len(code), 0x1000)
    head += struct.pack("<II6Q", 4, 4, 176, 0, 0, len(note), len(note), 4)
    return (head + note).ljust(0x1000, b"\0") + code


class Recording:
    """One thread on one CPU, whose trace is unframed."""

    def __init__(self, **options):
        """The options are those of tracelab.machines.System."""
        words = machines.System(core=machines.ARMV9, cpus=(0,), stamp_period=0, per_thread=True,
                                header_version=1, **options).metadata()
        self.data = record(AUXTRACE_INFO, struct.pack(f"<{1 + len(words)}Q", 3, *words))
        self.features = {2: b"", 4: string(RELEASE), 6: string("aarch64")}
        self.head = 0

    def emit(self, kind, body, misc=0):
        self.data += record(kind, body + struct.pack("<IIQQ", PID, PID, 1, 0), misc)
        return self

    def identify(self, path, build_id, misc):
        if build_id:
            body = struct.pack("<i20sB3x", -1, build_id, len(build_id)) + padded(path, 64)
            self.features[2] += record(0, body, misc | 1 << 15)
        return self

    def map(self, path, start, build_id=b"", offset=0x1000, size=0x1000):
        body = struct.pack("<IIQQQ24xII", PID, PID, start, size, offset, 5, 2)
        name = str(path).encode(errors="surrogateescape") + b"\0"
        self.emit(MMAP2, body + name + bytes(-len(name) % 8), misc=2)
        return self.identify(str(path), build_id, 2)

    def map_kernel(self, path, start, build_id=b"", anchor="", offset=None, size=0x10000):
        offset = start * bool(anchor) if offset is None else offset
        body = struct.pack("<iIQQQ", -1, 0, start, size, offset) + padded(path + anchor)
        return self.emit(MMAP, body, misc=1).identify(path, build_id, 1)

    def ksymbol(self, name, start, size):
        return self.emit(KSYMBOL, struct.pack("<QIHH", start, size, 1, 0) + padded(name))

    def run(self, data, flags=0, pack=bytes):
        self.emit(AUX, struct.pack("<3Q", self.head, len(data), AUX_RAW | flags))
        data += bytes(-len(data) % 8)
        payload = pack(data)
        body = struct.pack("<3Q4I", len(payload), self.head, 0, 0, PID, 0, 0)
        self.data += record(AUXTRACE, body) + payload
        self.head += len(data)
        return self

    def save(self, path):
        sample_id_all = 1 << 18
        attr = struct.pack("<II5Q80x", machines.PMU_TYPE, 128, 0, 1, IP | TID | ID | CPU, 0,
                           sample_id_all)
        features = dict(sorted(self.features.items()))
        table, at = b"", 256 + len(self.data) + 16 * len(features)
        for section in features.values():
            table, at = table + struct.pack("<QQ", at, len(section)), at + len(section)
        header = struct.pack("<8s8Q", b"PERFILE2", 104, 144, 112, 144, 256, len(self.data), 0, 0)
        header += sum(1 << bit for bit in features).to_bytes(32, "little")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(header + struct.pack("<Q", 1) + attr + struct.pack("<QQ", 104, 8)
                         + self.data + table + b"".join(features.values()))
        return path


class TestCase(harness.TestCase):
    def put(self, name, content):
        """Writes a file under `tmp`, whether or not `name` starts with a slash."""
        path = self.tmp / str(name).lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def info(self, made, *options, **more):
        """What `info --json` says of a path or a Recording. Checks the exit status too."""
        path = made.save(self.tmp / "perf.data") if isinstance(made, Recording) else made
        done = self.cs_etm("info", "--json", "-i", path, *options, status=None, **more)
        self.assertTrue(done.stdout, done.stderr)
        report = json.loads(done.stdout.encode())
        self.assertEqual(done.returncode, 0 if report["instructions"] else 1, done.stderr)
        return report | {"stderr": done.stderr}

    def assert_loop(self, report, length):
        """The loop of `length` was decoded, and nothing was lost."""
        self.assertEqual((report["instructions"], report["losses"]), (TURNS * length, []), report)

    def assert_lacks(self, report, path, state="missing"):
        states = {binary["path"]: binary["state"] for binary in report["binaries"]}
        self.assertEqual((report["instructions"], report["missing_binaries"], states[str(path)]),
                         (0, [str(path)], state), report)
