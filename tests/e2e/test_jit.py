# SPDX-License-Identifier: GPL-2.0
"""Code that a JIT makes: with a jitdump, with only a perf-PID.map, and with neither."""
import json
import re
import subprocess

from support import doors, handmade, harness
from support.handmade import PID, TURNS, Recording, address, atoms, elf, loop, trace
from tracelab import flow, jit, perfdata, recording, scenarios

AT, HOST_AT, MS = 0xFFFF90000000, 0x400000, 10**6
DUMP = f"/nowhere/jit-{PID}.dump"
CALL = bytes.fromhex("20003fd6")  # blr x1


class Reuse:
    """The dump's clock is not the recording's."""

    def assert_reuse_is_exact(self, rounds, pause, **options):
        made = jit.reusing(self.tmp, rounds, pause, **options)
        for engine in self.engines:
            with self.subTest(engine, rounds=rounds, **options):
                said = self.inject(made, "i10il16", engine=engine).stderr
                self.assert_samples(made, "out.data", 10, 16)
                self.assertNotRegex(said, "not decoded" + "|may be wrong" * (rounds < 10))

    def test_within_one_buffer(self):
        self.assert_reuse_is_exact(5, 20_000, one_buffer=True)
        self.assert_reuse_is_exact(5, 20_000, one_buffer=True, **scenarios.LINUX_7)

    def test_the_likelier_where_the_trace_fits_several(self):
        self.assert_reuse_is_exact(20, 20_000, one_buffer=False)
        self.assert_reuse_is_exact(20, 20_000, one_buffer=True, **scenarios.LINUX_7)

    def test_by_order_alone(self):
        self.assert_reuse_is_exact(5, 20_000, one_buffer=False, dated=False)
        self.assert_reuse_is_exact(5, 20_000, one_buffer=False, per_thread=True, stamp_period=0)

    def test_more_often_than_views_are_tried(self):
        self.assert_reuse_is_exact(100, 500 * MS, one_buffer=True, **scenarios.LINUX_7)


class ReuseByCommand(Reuse, doors.Command, harness.TestCase):
    engines = doors.ENGINES

    def test_each_round_has_its_own_name(self):
        made = jit.reusing(self.tmp, 5, 20_000, one_buffer=True)
        listing = self.cs_etm("trace", "--calls", "-i", made.path).stdout
        rounds = [int(n) for n in re.findall(r"round_(\d+)", listing)]
        self.assertEqual(rounds, sorted(rounds))
        self.assertEqual(set(rounds), {0, 1, 2, 4})


class ReuseByPerf(Reuse, doors.Perf, harness.TestCase):
    engines = ("native",)

    def test_each_round_has_its_own_name(self):
        made = jit.reusing(self.tmp, 5, 20_000, one_buffer=True)
        for itrace, fields in ("i1i", "ip,sym"), ("b", "addr,sym"), ("i20il", "ip,brstacksym"):
            listing = self.perf("script", "-i", made.path, f"--itrace={itrace}", "-F",
                                fields).stdout
            rounds = [int(n) for n in re.findall(r"round_(\d+)", listing)]
            self.assertEqual((rounds, set(rounds)), (sorted(rounds), {0, 1, 2, 4}), fields)
        report = self.perf("report", "-i", made.path, "--itrace=i1i", "--stdio").stdout
        self.assertRegex(report, r"jit-\d+\.dump +\[\.\] round_4")


def jitted(dump=DUMP):
    return Recording().map(dump, 0x1000, offset=0).map("//anon", AT, offset=AT).run(trace(AT))


class Dumps(handmade.TestCase):
    def test_where_it_is_found(self):
        dump = jit.Dump(PID).load("f", AT, loop(3)).data
        self.assert_loop(self.info(jitted(self.put(f"jit-{PID}.dump", dump))), 3)
        for root, place in ("deep", DUMP), ("flat", f"jit-{PID}.dump"):
            self.put(f"{root}/{place}", dump)
            self.assert_loop(self.info(jitted(), "--symfs", root), 3)
        self.assertIn(f"{DUMP} was not found", self.info(jitted())["stderr"])

    def test_a_cut_or_damaged_one_gives_what_is_whole(self):
        whole = jit.Dump(PID).load("f", AT, loop(3)).data
        more = jit.Dump(PID).load("g", AT, loop(4)).data[40:]
        for tail in more[:-1], more[:10], bytes(64), more[:40] + b"\xff" * 8 + more[48:]:
            self.put(f"root/{DUMP}", whole + tail)
            self.assert_loop(self.info(jitted(), "--symfs", "root"), 3)

    def test_names_and_lines(self):
        dump = jit.Dump(PID).lines(AT, [(AT, 7, b"/src/a.js"), (AT + 8, 9, b"\xff")])
        self.put(f"root/{DUMP}", dump.load("JS:*spin a.js:6", AT, loop(3)).data)
        jitted().save(self.tmp / "perf.data")
        self.assertIn("JS:*spin a.js:6", self.cs_etm("profile", "--symfs", "root").stdout)
        lcov = self.cs_etm("profile", "--symfs", "root", "--format", "lcov").stdout
        self.assertIn("SF:/src/a.js\n", lcov)
        self.assertEqual(re.findall(r"^DA:(\d+),(\d+)", lcov, re.M), [("7", "5"), ("9", "5")])

    def test_v8_counts_its_lines_from_before_the_code(self):
        dump = jit.Dump(PID).lines(AT + 64, [(AT + 64 + 0x40, 3, b"\x90\xe3\0\0freed")])
        dump.load("garbled", AT + 64, loop(3))
        dump.lines(AT, [(AT + 0x40, 7, b"/a.js"), (AT + 0x48, 9, b"/a.js")])
        data = dump.load("spin", AT, loop(3)).data
        self.put(f"root/{DUMP}", data[:16] + bytes.fromhex("efbeadde") + data[20:])
        jitted().save(self.tmp / "perf.data")
        lcov = self.cs_etm("profile", "--symfs", "root", "--format", "lcov").stdout
        self.assertEqual(re.findall(r"^DA:(\d+),(\d+)", lcov, re.M), [("7", "5"), ("9", "5")])

    def test_code_that_is_also_in_a_file_stays_that_files(self):
        self.put("root/node", elf(loop(3)))
        self.put(f"root/{DUMP}", jit.Dump(PID).load("builtin", HOST_AT, loop(3)).data)
        made = Recording().map("/node", HOST_AT).map(DUMP, 0x1000, offset=0).run(trace(HOST_AT))
        made.save(self.tmp / "perf.data")
        self.assertNotIn("builtin", self.cs_etm("profile", "--symfs", "root").stdout)
        (self.tmp / "root/node").unlink()
        self.assertIn("builtin", self.cs_etm("profile", "--symfs", "root").stdout)


class Pipes(harness.TestCase):
    def test_the_dump_is_read_when_the_runtime_has_written_it(self):
        path, writer = self.tmp / "jit-4100.dump", recording.new_recording().writer
        who = perfdata.Who(4100, 4100, 0)
        writer.mmap(who, flow.Mapping(0x10000, 0x11000, 0, str(path)))
        # Enough for decoding to start before the pipe ends.
        for _ in range(200):
            writer.emit(perfdata.COMM, bytes(8) + b"padding".ljust(60_000, b"\0"), who)
            writer.drain()
        writer.start(who)
        code = trace(AT)
        writer.trace(who, flow.framed(code, b"\x10" * len(code)))
        writer.drain()
        writer.save_piped(self.tmp / "piped")
        path.write_bytes(jit.Dump(4100).data)
        with subprocess.Popen([harness.COMMAND, "info", "--json", "-i", "-"], cwd=self.tmp,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
            reader.stdin.write((self.tmp / "piped").read_bytes())
            reader.stdin.flush()
            path.write_bytes(jit.Dump(4100).load("late", AT, loop(3)).data)
            report = json.loads(reader.communicate()[0])
        self.assertEqual((report["instructions"], report["losses"]), (3 * TURNS, []))


class NoDump(handmade.TestCase):
    def calling(self, name):
        self.put("root/vm", elf(CALL, build_id=b"12345678"))
        made = Recording().map("/vm", HOST_AT, b"12345678").map(name, AT, offset=0)
        return made.run(trace(HOST_AT, atoms("E") + address(AT + 0x40) + atoms("E" * TURNS)))

    def test_the_advice_is_to_have_one_written(self):
        for name in "//anon", "[anon:dalvik-jit-code-cache]", "/memfd:doublemapper (deleted)":
            with self.subTest(name):
                report = self.info(self.calling(name), "--symfs", "root")
                self.assertEqual([loss["cause"] for loss in report["losses"]], ["anonymous_code"])
                self.assertIn(name, report["stderr"])
                self.assertIn("jitdump", report["stderr"])
                self.assertNotIn("Copy the files", report["stderr"])

    def test_a_call_is_named_by_the_perf_map(self):
        self.put(f"root/tmp/perf-{PID}.map",
                 f"{AT + 0x40:x} 10 stale\nnonsense\n\n"
                 f"0x{AT + 0x40:x} 0x20 LazyCompile:*f a.js\r\n")
        self.calling("/memfd:jit (deleted)").save(self.tmp / "perf.data")
        listing = self.cs_etm("trace", "--branches", "--symfs", "root").stdout
        self.assertRegex(listing, rf"=>\s+{AT + 0x40:x} LazyCompile:\*f a\.js")
