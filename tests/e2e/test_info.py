# SPDX-License-Identifier: GPL-2.0
"""`cs-etm info`, and the summary that ends every decoding verb."""
import re
import struct

from support import handmade, harness, perf_file
from support.handmade import TURNS, Recording, atoms, elf, loop, trace
from tracelab.machines import ARMV9, System
from tracelab.perfdata import AUX_TRUNCATED, AUXTRACE, MMAP, Who, Writer, padded

ID, START = bytes(range(1, 21)), 0x400000
LOST = 2


class Truth(handmade.TestCase):
    def test_figures_add_up_to_what_ran(self):
        made = harness.recording("trbe-cpus")
        report = self.info(made.path, "--strict")
        ran = sum(run.truth.instructions for run in made.runs)
        self.assertEqual(report["instructions"], ran)
        for key in "trace_units", "threads":
            self.assertEqual(sum(item["instructions"] for item in report[key]), ran)
        self.assertEqual(sum(unit["bytes"] for unit in report["trace_units"]),
                         report["trace_bytes"])
        self.assertEqual([(unit["cpu"], unit["protocol"], unit["options"])
                          for unit in report["trace_units"]],
                         [(cpu, "ETE", ["timestamps", "kernel_clock", "thread_ids"])
                          for cpu in range(4)])
        self.assertEqual((report["machine"]["hostname"], report["missing_binaries"],
                          report["stderr"]), ("tracelab", [], ""))
        text = self.cs_etm("info", "-i", made.path).stdout
        self.assertRegex(text, rf"\A.*: {ran:,} instructions, .* nothing was lost\n")

    def test_missing_library(self):
        path = harness.recording("no-libc").path
        report = self.info(path)
        (libc,), (loss,) = report["missing_binaries"], report["losses"]
        self.assertIn("libc.so", libc)
        self.assertEqual((loss["cause"], loss["bytes"]), ("missing_binary", report["lost_bytes"]))
        self.assertAlmostEqual(loss["share"], loss["bytes"] / report["trace_bytes"], places=5)
        self.assertRegex(report["stderr"], rf"% of the trace was not decoded: {re.escape(libc)}.*\n"
                                           r" +Copy .* --symfs")
        done = self.cs_etm("info", "-i", path, "--strict", status=1)
        self.assertRegex(done.stdout, rf"missing +{re.escape(libc)}")
        self.assertIn(loss["remedy"], done.stdout)

    def test_frames_that_name_no_source(self):
        path = harness.recording("sort").path
        whole = self.info(path, "--strict")
        for filler in b"\0", b"\1", b"\xff":
            source = perf_file.PerfFile(path)
            buffer = max(source.of_kind(AUXTRACE), key=len)
            source.records[source.records.index(buffer)] = buffer[:48].ljust(len(buffer), filler)
            source.save(self.tmp / "perf.data")
            report = self.info(self.tmp / "perf.data")
            self.assertLess(report["instructions"], whole["instructions"])
            self.assertGreater(report["lost_bytes"], len(buffer) * 0.4)
            self.assertIn("% of the trace was not decoded", report["stderr"])

    def test_a_loss_before_the_first_context_is_no_guess_at_a_thread(self):
        source = perf_file.PerfFile(harness.recording("trbe-cpus").path)
        buffer = max(source.of_kind(AUXTRACE), key=len)
        source.records[source.records.index(buffer)] = buffer[:48] + b"\xff" * 16 + buffer[64:]
        source.save(self.tmp / "perf.data")
        report = self.info(self.tmp / "perf.data")
        self.assertEqual((report["losses"][0]["cause"], report["guessed_threads"]),
                         ("no_sync", False))

    def test_recording_without_trace(self):
        done = self.cs_etm("info", "-i", harness.shared("traces/perf-data/x86-lbr.data"), status=1)
        self.assertIn("x86_64", done.stdout)
        self.assertIn("no CoreSight trace", done.stderr)


class Words(handmade.TestCase):
    def app(self):
        return Recording().map(self.put("app", elf(loop(3), build_id=ID)), START, ID)

    def test_taken_branches(self):
        self.assertEqual(self.info(self.app().run(trace(START)))["taken_branches"], TURNS)

    def test_each_cpu_has_its_own_idle_task(self):
        out = Writer(System(core=ARMV9, cpus=(0, 5), wide=True, kernel=True, stamp_period=0), -1)
        path, base = self.put("idle", loop(3)), 0xFFFF800000000000
        out.synthesize(MMAP, struct.pack("<iiQQQ", -1, 0, base, 0x1000, 0) + padded(str(path)), 1)
        for cpu in out.system.cpus:
            out.start(Who(0, 0, cpu))
            with_id_0 = trace(base, bytes(4) + atoms("E" * (1 + cpu)), level=0x42)
            out.trace(Who(0, 0, cpu), with_id_0)
        out.drain()
        out.save(self.tmp / "perf.data")
        threads = self.info(self.tmp / "perf.data")["threads"]
        self.assertEqual([(thread["tid"], thread["comm"], thread["instructions"])
                          for thread in threads], [(0, "swapper/5", 18), (0, "swapper/0", 3)])

    def test_summary_stays_short(self):
        made = self.app().run(trace(START))
        for n in range(1, 301):
            at = START + n * 0x1000
            steps = atoms("E" * (900 if n == 77 else 1))
            made.map(f"/nowhere/lib{n}.so", at, ID).run(trace(at, steps))
        report = self.info(made)
        lines = report["stderr"].splitlines()
        self.assertEqual((len(report["missing_binaries"]), len(lines)), (300, 5))
        self.assertIn("/nowhere/lib77.so (build ID 010203040506", lines[0])
        self.assertIn("297 more", lines[3])

    def test_a_few_bytes_before_the_first_sync_do_not_alarm(self):
        for unsynced, synced, told in (9, 5, False), (99, 20000, False), (300, 20000, True):
            made = self.app().run(atoms("E" * unsynced) + trace(START, atoms("E" * synced)))
            report = self.info(made)
            self.assertEqual([loss["cause"] for loss in report["losses"]], ["no_sync"])
            self.assertEqual("first sync point" in report["stderr"], told)
            self.assertIn("first sync point", self.cs_etm("info", "--strict", status=1).stderr)

    def test_losses_of_unknown_size(self):
        made = self.app().run(trace(START), AUX_TRUNCATED).emit(LOST, struct.pack("<QQ", 1, 1200))
        report = self.info(made)
        self.assertIn("lost in 1 place: a trace buffer filled up", report["stderr"])
        self.assertIn("dropped 1,200 records", report["stderr"])
        self.cs_etm("info", "--strict", status=1)

    def test_any_path_stays_text(self):
        made = self.app().run(trace(START)).map('/no"\\\n\x1b[2Jé\udcff', 0x1000).run(trace(0x1000))
        self.assertEqual(self.info(made)["missing_binaries"], ['/no"\\\n\x1b[2Jé\\xff'])
        done = self.cs_etm("info")
        self.assertIn('/no"\\\\x0a\\x1b[2Jé\\xff', done.stdout)
        self.assertIn('/no"\\\\x0a\\x1b[2Jé\\xff', done.stderr)

    def test_failed_write(self):
        self.app().run(trace(START)).save(self.tmp / "perf.data")
        with open("/dev/full", "w") as full:
            self.assertIn("No space", self.cs_etm("info", stdout=full, status=1).stderr)

    def test_manual_has_every_key(self):
        def keys(value):
            if isinstance(value, dict):
                return set(value).union(*map(keys, value.values()))
            return set().union(*map(keys, value)) if isinstance(value, list) else set()
        report = self.info(self.app().run(trace(START), AUX_TRUNCATED))
        manual = (harness.ROOT / "Documentation/cs-etm-info.1").read_text()
        self.assertEqual(keys(report) - set(re.findall(r"\w+", manual.replace("\\fB", " "))),
                         {"stderr"})
