# SPDX-License-Identifier: GPL-2.0
"""perf inject through our module. Set CS_ETM_PERF to test a perf of another version."""
import re
import resource
import shutil
import signal
import struct

from support import harness, perf_file
from tracelab import perfdata

ITRACE = "--itrace=i1000il64"
COMPRESSED, HEADER_COMPRESSED = 81, 27
COUNTER = "int main(void) { for (volatile int i = 0; i < 90000; i++); return 0; }"


class Case(harness.TestCase):
    def configure(self, **keys):
        lines = [f"{key.replace('_', '-')} = {value}\n" for key, value in keys.items()]
        (self.tmp / ".perfconfig").write_text("[cs-etm]\n" + "".join(lines))

    def inject(self, path, *options, itrace=ITRACE, **more):
        return self.perf("inject", "-f", "-i", path, "-o", "out.data", itrace, "--strip", *options,
                         **more)

    def samples(self, name="out.data"):
        return list(harness.instruction_samples(self.tmp / name))

    def check_small(self, name):
        made, outputs = harness.recording(name), []
        for engine in ("opencsd", "native"):
            self.configure(engine=engine)
            log = self.inject(made.path, "-v").stderr
            # Without timestamps, nothing orders the CPUs that share a buffer.
            outputs.append(sorted(self.samples(), key=lambda sample: sample.tid)
                           if name == "etr-timeless" else (self.tmp / "out.data").read_bytes())
            decoded = re.search(r"native engine decoded (\d+) bytes, and OpenCSD (\d+)", log)
            self.assertEqual([size != "0" for size in decoded.groups()],
                             [engine == "native", engine == "opencsd"])
        self.assert_samples(made, "out.data")
        self.assertTrue(outputs[0] == outputs[1], "the engines differ")


class Small(Case):
    """Every sample of every small recording, with each engine."""


class SmallTrbe(Case):
    """The rest of them, apart so that they run side by side."""


for small in harness.SMALL:
    setattr(SmallTrbe if "trbe" in small else Small, "test_" + small.replace("-", "_"),
            lambda self, name=small: self.check_small(name))


def records(data):
    """Each record, with the payload that follows it."""
    at = 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if kind == perfdata.AUXTRACE:
            size += struct.unpack_from("<Q", data, at + 8)[0]
        yield kind, bytes(data[at:at + size])
        at += size


class Inputs(Case):
    def piped(self, made):
        made.writer.save_piped(self.tmp / "piped.data")
        return (self.tmp / "piped.data").read_bytes()

    def test_pipe_with_buffers_that_overlap_in_time(self):
        made = harness.recording("trbe-wide")
        self.inject("-", input=self.piped(made), text=False)
        self.assert_samples(made, "out.data")

    def test_pipe_that_ends_inside_a_header(self):
        whole = self.piped(harness.recording("sort-v0"))
        for data in whole, whole[:-3]:
            said = self.inject("-", input=data, text=False).stderr
            self.assertEqual(b"cut short" in said, data != whole)

    def test_pipe_into_script(self):
        made = harness.recording("trbe-wide")
        command = ("script", ITRACE, "-F", "comm,tid,cpu,time,ip,sym")
        from_pipe = self.perf(*command, "-i", "-", input=self.piped(made), text=False).stdout
        self.assertIn(b"sort", from_pipe)
        self.assertTrue(from_pipe == self.perf(*command, "-i", made.path, text=False).stdout)

    def test_pipe_out(self):
        made = harness.recording("sort-v0")
        piped = self.perf("inject", "-i", made.path, ITRACE, "--strip", text=False).stdout
        text = self.perf("script", "-i", "-", "-F", "period", input=piped, text=False).stdout
        self.assertEqual(sum(int(line.split()[0]) for line in text.splitlines()),
                         harness.checks.sampled_instructions(made, 1000))

    def test_pipe_without_room_to_keep_it(self):
        done = self.inject("-", input=self.piped(harness.recording("sort-v0")), text=False,
                           env={"TMPDIR": "/nowhere"}, status="failure")
        self.assertIn(b"/nowhere", done.stderr)

    def test_compressed_records(self):
        """As from perf record -z, with records that straddle two compressed ones."""
        made = harness.recording("trbe-wide")
        raw = self.piped(made)
        feature = struct.pack("<Q5I4x", HEADER_COMPRESSED, 0, 1, 1, 1, 1 << 20)
        out, waiting = [raw[:16], perfdata.record(perfdata.HEADER_FEATURE, feature)], b""
        for kind, record in records(raw[16:]):
            if kind < perfdata.HEADER_ATTR:
                waiting += record
                continue
            for part in filter(None, (waiting[:100], waiting[100:])):
                packed = self.execute(harness.tool("zstd"), input=part, text=False).stdout
                out.append(perfdata.record(COMPRESSED, packed))
            out.append(record)
            waiting = b""
        command = ("script", ITRACE, "-F", "tid,period,ip,sym")
        text = self.perf(*command, "-i", "-", input=b"".join(out), text=False).stdout
        self.assertGreater(len(text), 10000)
        self.assertTrue(text == self.perf(*command, "-i", made.path, text=False).stdout)


class Options(Case):
    def test_same_samples_as_the_command(self):
        path = harness.recording("trbe-wide").path
        for window, itrace in (("last", "i5000ig8l8"), ("fresh", "i300il64"), ("brs", "i100il16"),
                               ("last", "i1000is7Z"), ("last", "i50t"), ("last", "l64i1us")):
            with self.subTest(window=window, itrace=itrace):
                self.configure(branch_window=window)
                self.inject(path, itrace=f"--itrace={itrace}")
                self.cs_etm("inject", "-i", path, "-o", "command.data", f"--itrace={itrace}",
                            "--strip", "--branch-window", window)
                self.assertTrue(self.samples() == self.samples("command.data") != [])

    def test_jobs_change_nothing(self):
        results = []
        for jobs in (1, 3):
            self.configure(jobs=jobs)
            self.inject(harness.recording("etr-family").path)
            results.append((self.tmp / "out.data").read_bytes())
        self.assertTrue(results[0] == results[1])

    def test_bad_config_is_named(self):
        for key, value in (("engine", "fast"), ("jobs", "many"), ("jobs", 999),
                           ("branch_window", "all")):
            self.configure(**{key: value})
            done = self.inject(harness.recording("sort-v0").path, status="failure")
            self.assertRegex(done.stderr, f"cs-etm.{key.replace('_', '-')} must be .*'{value}'")

    def test_letters_that_are_not_served(self):
        path = harness.recording("sort-v0").path
        self.assertRegex(self.inject(path, itrace="--itrace=i9000iwq").stderr, r"serve: w q\n")
        self.assertEqual(self.inject(path, itrace="--itrace=i9000ilgeZ").stderr, "")


class Readers(Case):
    def setUp(self):
        self.made = harness.recording("sort-v0")
        self.inject(self.made.path)

    def assert_opens_in(self, perf):
        text = self.execute(perf, "script", "-i", "out.data", "-F", "ip,brstack").stdout
        stacks = [tuple(int(word, 16) for word in re.findall(r"0x(\w+)/", line))
                  for line in text.splitlines()]
        self.assertEqual(stacks, [sample.stack for sample in self.samples()])
        header = self.execute(perf, "report", "-i", "out.data", "--header-only").stdout
        self.assertIn("contains samples with branch stack", header)

    def test_stock_6_12(self):
        self.assert_opens_in(harness.stock_perf("6.12"))

    def test_stock_7_3(self):
        self.assert_opens_in(harness.stock_perf("7.3"))

    def test_build_ids_are_kept(self):
        listed = self.perf("buildid-list", "-i", "out.data").stdout
        for path, build_id in self.made.writer.build_ids.items():
            self.assertIn(f"{build_id.hex()} {path}", listed)

    def test_llvm_profgen(self):
        """It stumbles over the first sample, whose stack is empty, unless a mapping follows."""
        program = harness.compile_program(COUNTER, "-O1", "-g", "-no-pie")
        for made in (harness.record(harness.run_program(program)),
                     harness.record_cpus(harness.run_program(program))):
            self.perf("inject", "-i", made.path, "-o", "out.data", "--itrace=i1il4", "--strip")
            self.assertEqual(self.samples()[0].stack, ())
            script = self.perf("script", "-i", "out.data", "-F", "ip,brstack", "--show-mmap-events")
            (self.tmp / "script.txt").write_text(script.stdout)
            self.execute(harness.tool("llvm-profgen-19"), f"--binary={program}", "--format=text",
                         "--perfscript=script.txt", "--output=out.prof")
            self.assertRegex((self.tmp / "out.prof").read_text(), r"(?m)^main:[1-9]")

    def test_strip_drops_mappings_of_data(self):
        source = perf_file.PerfFile(self.made.path)
        code = source.of_kind(perfdata.MMAP2)[0]
        data = code[:16] + struct.pack("<QQ", 0x1000, 0x1000) + code[32:64] + b"\1" + code[65:]
        source.records.insert(source.records.index(code), data)
        source.save(self.tmp / "data.data")
        self.inject("data.data")
        kept = perf_file.PerfFile(self.tmp / "out.data").of_kind(perfdata.MMAP2)
        self.assertEqual((code in kept, data in kept), (True, False))

    def test_create_gcov(self):
        program = harness.compile_program(COUNTER, "-O1", "-gdwarf-4", "-no-pie")
        self.inject(harness.record(harness.run_program(program)).path)
        self.execute(harness.tool("create_gcov"), f"--binary={program}", "--profile=out.data",
                     "--gcov=out.afdo", "-gcov_version=1")
        self.assertIn(b"main\0", (self.tmp / "out.afdo").read_bytes())


class Binaries(Case):
    """A recording of a program that is no longer where it was."""

    def setUp(self, flag="-Wl,--build-id"):
        source = "int main(void) { for (volatile int i = 0; i < %d; i++); return 0; }"
        self.program, self.other = (harness.compile_program(source % n, "-static", flag)
                                    for n in (9000, 9001))
        self.made = harness.record(harness.run_program(self.program))
        self.moved = self.program.with_name(self.program.name.upper())
        self.path = self.tmp / "moved.data"
        self.path.write_bytes(self.made.path.read_bytes().replace(bytes(self.program),
                                                                  bytes(self.moved)))

    def script_with_symfs(self, file, **options):
        copy = self.tmp / "root" / self.moved.relative_to("/")
        copy.parent.mkdir(parents=True)
        shutil.copy(file, copy)
        return self.perf("script", "-i", self.path, "--symfs", "root", ITRACE, "-F", "period",
                         **options)

    def test_missing(self):
        log = self.inject(self.path, status="failure").stderr
        self.assertIn(str(self.moved), log)
        self.assertIn("no trace could be decoded", log)

    def test_symfs(self):
        periods = self.script_with_symfs(self.program).stdout
        self.assertEqual(sum(map(int, periods.split())), self.made.runs[0].truth.instructions)

    def test_inject_can_follow_the_advice(self):
        self.assertIn("--symfs", self.inject(self.path, status="failure").stderr)
        self.script_with_symfs(self.program)
        self.inject(self.path, "--symfs", "root")
        self.assert_samples(self.made, "out.data")

    def test_build_id_cache(self):
        self.perf("buildid-cache", "--add", self.program)
        self.inject(self.path)
        self.assert_samples(self.made, "out.data")

    def test_another_build_is_not_used(self):
        done = self.script_with_symfs(self.other, status="failure")
        self.assertEqual(done.stdout, "")
        self.assertIn("another build", done.stderr)

    def test_another_architecture_is_not_used(self):
        self.setUp("-Wl,--build-id=none")
        elf = bytearray(self.program.read_bytes())
        struct.pack_into("<H", elf, 18, 62)  # e_machine: x86-64
        (self.tmp / "foreign").write_bytes(elf)
        self.assertEqual(self.script_with_symfs(self.tmp / "foreign", status="failure").stdout, "")


class Failures(Case):
    def test_loss_is_summed_up_but_is_no_failure(self):
        self.assertRegex(self.inject(harness.recording("no-libc").path).stderr,
                         r"(?s)cs-etm: .*%.*libc\.so\.6")

    def test_failed_write(self):
        path = harness.recording("sort-v0").path
        self.inject(path)
        whole = (self.tmp / "out.data").stat().st_size
        for room in (whole // 2, whole - 100):
            def limit(room=room):
                signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

            self.assertIn("write", self.inject(path, preexec_fn=limit, status="failure").stderr)

    def test_failed_write_to_a_pipe(self):
        with open("/dev/full", "wb") as full:
            self.perf("inject", "-i", harness.recording("sort-v0").path, ITRACE, stdout=full,
                      status="failure")

    def test_cut_files_give_what_the_command_gets(self):
        raw = harness.recording("sqlite").path.read_bytes()
        start, size = struct.unpack_from("<QQ", raw, 40)
        killed = raw[:48] + bytes(8) + raw[56:start + size]
        for cut in (raw[:len(raw) // 7], raw[:len(raw) // 2], raw[:start + size + 20], raw[:-100],
                    killed):
            (self.tmp / "cut.data").write_bytes(cut)
            self.assertIn("cut short", self.inject("cut.data").stderr)
            self.cs_etm("inject", "-i", "cut.data", "-o", "command.data", ITRACE, "--strip")
            self.assertTrue(self.samples() == self.samples("command.data") != [], len(cut))
            self.perf("script", "-i", "cut.data", "--itrace=i")

    def compressed(self, made, extra=()):
        source = perf_file.PerfFile(made.path)
        source.records += extra
        for at, record in enumerate(source.records):
            if perf_file.kind(record) < perfdata.HEADER_ATTR:
                packed = self.execute(harness.tool("zstd"), input=record, text=False).stdout
                source.records[at] = perfdata.record(COMPRESSED, packed)
        source.features = {}
        source.save(self.tmp / "packed.data")
        return "packed.data"

    def test_compressed_records_of_a_file_that_lost_its_features(self):
        made = harness.recording("sort-v0")
        self.inject(self.compressed(made))
        text = self.perf("script", "-i", "out.data", "-F", "period").stdout
        self.assertEqual(sum(map(int, text.split())),
                         harness.checks.sampled_instructions(made, 1000))

    def test_compressed_records_past_the_limit(self):
        filler = perfdata.record(perfdata.SAMPLE, bytes(0x7ff8)) * 1024
        path = self.compressed(harness.recording("sort-v0"), [filler] * 3)
        self.assertIn("over 200 times", self.inject(path, status="failure").stderr)

    def test_a_buffer_of_impossible_size(self):
        source = perf_file.PerfFile(harness.recording("sort-v0").path)
        buffer = source.of_kind(perfdata.AUXTRACE)[-1]
        source.records.append(buffer[:8] + struct.pack("<Q", 1 << 63) + buffer[16:48])
        source.save(self.tmp / "bad.data")
        self.assertIn("impossible size", self.inject("bad.data", status="failure").stderr)

    def test_features_of_a_newer_perf(self):
        made = harness.recording("sort")
        newer = perf_file.PerfFile(made.path)
        newer.features |= {bit: bytes(8) for bit in range(40, 64)}
        newer.save(self.tmp / "newer.data")
        self.inject("newer.data")
        self.assert_samples(made, "out.data")

    def test_data_that_starts_past_the_end(self):
        raw = harness.recording("sort").path.read_bytes()
        (self.tmp / "bad.data").write_bytes(raw[:40] + struct.pack("<Q", 1 << 24) + raw[48:])
        done = self.perf("script", "-i", "bad.data", status="failure")
        self.assertIn("cut short or corrupt", done.stderr)

    def test_overlong_build_ids_and_their_names(self):
        made = harness.recording("sort")
        for at, size in (32, b"\xff"), (6, b"\xff\x7f"):
            bad = perf_file.PerfFile(made.path)
            table = bad.features[perf_file.BUILD_ID]
            bad.features[perf_file.BUILD_ID] = table[:at] + size + table[at + len(size):]
            bad.features[63] = b"\xff" * 0x8000
            bad.save(self.tmp / "bad.data")
            self.inject("bad.data")
            self.assertTrue(self.samples())

    def test_bad_metadata(self):
        raw = bytearray(harness.recording("sort").path.read_bytes())
        at = raw.index(struct.pack("<Q", 0x4040404040404040))
        for offset in (0, 16, -16):  # the magic number, and the counts of parameters and CPUs
            broken = raw.copy()
            struct.pack_into("<I", broken, at + offset, 0x7000000)
            (self.tmp / "bad.data").write_bytes(broken)
            self.assertIn("cs-etm: bad.data: ", self.inject("bad.data", status="failure").stderr)
            self.perf("report", "-D", "-i", "bad.data", status="failure")
