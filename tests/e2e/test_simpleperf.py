# SPDX-License-Identifier: GPL-2.0
"""The perf.data of Android's simpleperf."""
import struct

from support import handmade, harness
from support.handmade import TURNS, Recording, elf, loop, trace, zstd
from support.perf_file import PerfFile
from tracelab.perfdata import MMAP2, padded, record

ID, APP, START = bytes(range(1, 17)), "/data/local/tmp/app", 0x400000
TEXT = 0xFFFFFFC012340000
PROT_READ = 1
META_INFO, INIT_MAP, COMPRESSED = 129, 134, 81


def simpleperf():
    made = Recording()
    made.features[META_INFO] = b"simpleperf_version\x001.test\0event_type_info\0cs-etm,8,0\0"
    made.features[18] = struct.pack("<QQ", 0x1234, 48)  # the index, with no count before it
    made.data += record(32769, b"kernel symbols\0\0")
    return made


class Made(handmade.TestCase):
    def setUp(self):
        self.put(f"root/{APP}", elf(loop(3), build_id=ID))

    def test_with_and_without_the_program(self):
        made = simpleperf().map(APP, START, ID).run(trace(START))
        report = self.info(made, "--symfs", "root")
        self.assert_loop(report, 3)
        self.assertEqual([report[key] for key in ("format", "recorder_version", "events")],
                         ["simpleperf", "1.test", ["cs-etm"]])
        self.assert_lacks(self.info(made), APP)

    def test_first_mappings_in_a_feature_section(self):
        maps = Recording().map(APP, START).data[len(Recording().data):]
        for section in maps, record(COMPRESSED, zstd(maps)):
            made = simpleperf().run(trace(START))
            made.features[INIT_MAP] = section
            self.assert_loop(self.info(made, "--symfs", "root"), 3)

    def test_compressed_trace(self):
        made = simpleperf().map(APP, START, ID).run(trace(START), pack=zstd)
        made.run(trace(START, handmade.atoms("E" * 300_000)), pack=zstd)
        self.assertEqual(self.info(made, "--symfs", "root")["instructions"], 3 * (TURNS + 300_000))

    def test_damaged_compressed_trace(self):
        made = simpleperf().map(APP, START, ID)
        made.run(trace(START), pack=lambda data: zstd(data)[:4] + b"\xff" * 20)
        report = self.info(made.run(trace(START), pack=zstd), "--symfs", "root")
        self.assertEqual(report["instructions"], 3 * TURNS)
        self.assertIn("compressed trace is damaged", report["stderr"])

    def test_kernel_mappings(self):
        vmlinux = harness.compile_program(".globl _stext\n_stext: nop\nb _stext\n", "-static",
                                          "-nostdlib", "-Wl,-e,_stext", suffix=".s")
        made = simpleperf().map_kernel("[bpf]", 0, size=2**64 - 1)
        made.map_kernel("[kernel.kallsyms]", TEXT, anchor="_stext", offset=0, size=2**64 - 1 - TEXT)
        report = self.info(made.run(trace(TEXT, level=1)), "--vmlinux", vmlinux)
        self.assert_loop(report, 2)
        self.assertEqual([binary["path"] for binary in report["binaries"]], ["[kernel.kallsyms]"])

    def test_injected_file_is_perfs(self):
        simpleperf().map(APP, START, ID).run(trace(START)).save(self.tmp / "perf.data")
        self.cs_etm("inject", "-o", "out.data", "--itrace=i1i", "--symfs", "root")
        done = self.execute(harness.tool("perf"), "script", "-i", "out.data", "-F", "ip")
        self.assertEqual([int(ip, 16) for ip in done.stdout.split()],
                         [START, START + 4, START + 8] * TURNS)

    def test_mappings_of_data_are_not_injected(self):
        made = simpleperf()
        made.emit(MMAP2, struct.pack("<IIQQQ24xII", handmade.PID, handmade.PID, START - 0x1000,
                                     0x1000, 0, PROT_READ, 2) + padded(APP), misc=2)
        made.map(APP, START, ID).run(trace(START)).save(self.tmp / "perf.data")
        self.cs_etm("inject", "-o", "out.data", "--itrace=i1il", "--symfs", "root")
        mappings = PerfFile(self.tmp / "out.data").of_kind(MMAP2)
        self.assertEqual({struct.unpack_from("<Q", each, 16)[0] for each in mappings}, {START})


class Real(handmade.TestCase):
    def test_missing_program_is_named(self):
        for name in "etr", "trbe":
            with self.subTest(name):
                path = harness.shared(f"traces/perf-data/simpleperf-{name}.data")
                report = self.info(path)
                self.assert_lacks(report, "/data/local/tmp/etm_test_loop")
                self.assertNotIn("perf archive", report["stderr"])
