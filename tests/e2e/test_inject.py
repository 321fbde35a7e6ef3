# SPDX-License-Identifier: GPL-2.0
"""cs-etm inject: what it writes, and who can read it."""
import functools
import collections
import re
import struct

from support import harness, perf_file
from support.harness import perfdata
from support.perf_file import PerfFile

INSTRUCTIONS, BRANCHES = 1, 4
CONTEXT_USER = 2**64 - 512


@functools.cache
def recording(name):
    if name != "tiny":
        return harness.recording(name)
    return harness.record(harness.run_program(harness.recording("sort").runs[0].program, "60"))


class InjectCase(harness.TestCase):
    def inject(self, source, *flags, **options):
        path = recording(source).path if source in ("tiny", *harness.SMALL) else source
        self.done = self.cs_etm("inject", "-i", path, "-o", "out.data", *flags, **options)
        return PerfFile(self.tmp / "out.data")

    def samples(self, letters, source="tiny"):
        return self.inject(source, "--itrace=" + letters).samples()


class Letters(InjectCase):
    def test_the_default_is_il64(self):
        self.assertEqual(self.inject("tiny").samples(), self.samples("i100000il64"))

    def test_itrace_alone_gives_instructions_and_branches(self):
        found = self.inject("tiny", "--itrace").samples()
        self.assertEqual({sample["config"] for sample in found}, {INSTRUCTIONS, BRANCHES})

    def test_time_units_count_instructions(self):
        self.assertEqual(max(sample["period"] for sample in self.samples("l64i1us")), 1000)

    def test_ticks_count_on_through_gaps(self):
        """An instruction takes about as long anywhere, so samples follow the instructions."""
        made = harness.recording("trbe-wide")
        found = self.samples("i1000t", "trbe-wide")
        ran = collections.Counter()
        for stretch in made.stretches:
            ran[stretch.who.tid] += stretch.last - stretch.first + 1
        self.assertGreater(len(found), 100)
        self.assertLess(len(found), len(made.stretches))
        for tid, samples in collections.Counter(s["thread"] >> 32 for s in found).items():
            self.assertAlmostEqual(samples / len(found), ran[tid] / ran.total(), delta=0.05)

    def test_a_short_recording_gives_a_sample_and_names_a_better_period(self):
        made = harness.record(harness.flow.sort(50))
        said = self.cs_etm("inject", "-i", made.path, "-o", "out.data", "--itrace=i1000000il64")
        self.assertEqual(len([*harness.instruction_samples(self.tmp / "out.data")]), 1)
        (advice,) = re.findall(r"very few samples; (i\d+i) ", said.stderr)
        said = self.cs_etm("inject", "-i", made.path, "-o", "out.data", f"--itrace={advice}l64")
        self.assertNotIn("very few", said.stderr)
        self.assertGreaterEqual(len([*harness.instruction_samples(self.tmp / "out.data")]), 1000)

    def test_period_0_is_every_instruction(self):
        run = harness.run_program(harness.compile_program("int main(void) { return 0; }",
                                                          "-static"))
        found = self.samples("i0ns", harness.record(run).path)
        self.assertEqual([sample["ip"] for sample in found],
                         [instruction.address for instruction in run.instructions()])

    def test_branches_are_those_that_ran(self):
        found = {(s["ip"], s["addr"]) for s in self.samples("b") if s["ip"] and s["addr"]}
        self.assertLessEqual(found, set(recording("tiny").runs[0].truth[1]))
        self.assertGreater(len(found), 100)

    def test_calls_and_returns_are_apart(self):
        every, calls, returns, both = ({(s["ip"], s["addr"]) for s in self.samples(letters)}
                                       for letters in ("b", "c", "r", "cr"))
        self.assertTrue(calls and returns and not calls & returns)
        self.assertEqual(calls | returns, both)
        self.assertLess(both, every)

    def test_call_chains_start_at_the_sample(self):
        found = self.samples("i1000ig3")
        for sample in found:
            self.assertEqual(sample["rest"][:3], (len(sample["rest"]) - 1, CONTEXT_USER,
                                                  sample["ip"]))
        self.assertGreater(max(sample["rest"][0] for sample in found), 2)

    def test_the_deepest_stacks(self):
        self.inject("sort-v0", "--itrace=i20000il1024g1024")
        self.assert_samples(harness.recording("sort-v0"), "out.data", 20000, 1024)

    def test_skip(self):
        self.assertEqual(self.samples("i1000is5"), self.samples("i1000i")[5:])

    def test_errors_come_only_when_asked_for(self):
        self.assertFalse(self.inject("no-libc", "--itrace=i").of_kind(perf_file.AUXTRACE_ERROR))
        self.assertTrue(self.inject("no-libc", "--itrace=ie").of_kind(perf_file.AUXTRACE_ERROR))
        listing = self.execute(harness.tool("perf"), "script", "-i", "out.data").stdout
        self.assertRegex(listing, r"instruction trace error .*: Binary not found")

    def test_trace_without_cycles_or_transactions_gives_none(self):
        self.assertEqual(self.samples("yx"), [])

    def test_transactions(self):
        found = self.samples("x", harness.shared("traces/opencsd/tme_simple"))
        self.assertGreaterEqual(len(found), 2)

    def test_log(self):
        self.samples("id")
        self.assertIn("I_ASYNC", self.done.stderr)

    def test_ignoring_timestamps_leaves_only_the_times_of_records(self):
        timeless, timed = ({sample["time"] for sample in self.samples(letters, "trbe-wide")}
                           for letters in ("i1000iZ", "i1000i"))
        self.assertLess(len(timeless), 10)
        self.assertGreater(len(timed), 1000)

    def test_timestamps_as_time(self):
        trusting, plain = ({sample["time"] for sample in self.samples(letters, "etr-wide")}
                           for letters in ("i10000iT", "i10000i"))
        self.assertGreater(len(trusting), len(plain))

    def test_other_letters_get_a_warning(self):
        self.assertTrue(self.samples("iwq"))
        self.assertRegex(self.done.stderr, r"warning: .*: w q\n")

    def test_mistakes(self):
        for flags, words in ((["--itrace=i100l"], "malformed"), (["--itrace=il1025"], "1024"),
                             (["--itrace=l64"], "no samples"),
                             (["--itrace=i", "--branch-window=brs"], "needs branch stacks"),
                             (["--branch-window=new"], "last, fresh or brs")):
            self.assertIn(words, self.cs_etm("inject", "-o", "out", *flags, status=2).stderr)

    def test_windows_reach_the_decoder(self):
        def entries(window):
            out = self.inject("tiny", "--itrace=i100il64", "--branch-window", window)
            return [sample["rest"][0] for sample in out.samples()]

        self.assertLess(sum(entries("fresh")), sum(entries("last")) / 2)
        self.assertEqual(set(entries("brs")), {64})


class Contents(InjectCase):
    def test_trace_goes_and_the_rest_stays(self):
        source, out = PerfFile(harness.recording("etr-family").path), self.inject("etr-family")
        kept = perfdata.COMM, perfdata.FORK, perfdata.EXIT, perfdata.SWITCH
        self.assertCountEqual(out.of_kind(*kept), source.of_kind(*kept))
        self.assertLessEqual(*(set(file.of_kind(perfdata.MMAP2)) for file in (source, out)))
        self.assertFalse(out.of_kind(perfdata.AUX, perfdata.AUXTRACE, perfdata.AUXTRACE_INFO))
        del source.features[perf_file.AUXTRACE_INDEX], source.features[perf_file.EVENT_DESC]
        del out.features[perf_file.EVENT_DESC]
        self.assertEqual(out.features, source.features | {perf_file.BRANCH_STACK: b""})

    def test_records_and_samples_are_in_time_order(self):
        out = self.inject("trbe-wide", "--itrace=i1000i")
        times = [out.time(record) for record in out.records if perf_file.kind(record) < 64]
        self.assertGreater(len(times), 1000)
        self.assertTrue(times == sorted(times))

    def test_only_strip_drops_other_samples(self):
        source = PerfFile(harness.recording("etr-family").path)
        time = source.time(source.of_kind(perfdata.MMAP2)[-1])
        other = perfdata.record(perfdata.SAMPLE, struct.pack("<QQIIQ", perfdata.SIDEBAND_EVENT,
                                                             0x1234, 4100, 4100, time))
        source.records.insert(4, other)
        source.save(self.tmp / "in.data")
        self.assertIn(other, self.inject("in.data").records)
        stripped = self.inject("in.data", "--strip")
        self.assertNotIn(other, stripped.records)
        self.assertFalse(stripped.of_kind(perfdata.SWITCH))

    def test_identifiers_are_added_where_events_have_only_ids(self):
        source = PerfFile(harness.recording("sort-v0").path)
        for event in source.events:  # without a CPU field, the two lie in the same place
            event.fields ^= perfdata.IDENTIFIER | perfdata.ID
        source.save(self.tmp / "in.data")
        self.inject("in.data", "--itrace=i1000il64")
        self.assert_samples(harness.recording("sort-v0"), "out.data")
        listing = self.execute(harness.tool("perf"), "script", "-i", "out.data", "-F", "ip,dso")
        self.assertIn("sort-demo", listing.stdout)

    def test_jobs_do_not_change_the_output(self):
        outputs = [self.cs_etm("inject", "-i", harness.recording("etr-family").path, "-j", jobs,
                               "--itrace=i5000il8", text=False).stdout for jobs in (1, 3)]
        self.assertTrue(outputs[0] == outputs[1])


class Readers(InjectCase):
    def check(self, perf):
        source = PerfFile(harness.recording("sort").path)
        for event in source.events:  # as a recent perf writes them, in a pause and resume group
            event.attr = (event.attr[:4] + struct.pack("<I", 144) + event.attr[8:116]
                          + struct.pack("<I24x", 2))
        source.save(self.tmp / "in.data")
        count = len(self.inject("in.data", "--itrace=i10000il16g").samples())
        piped = self.cs_etm("inject", "-i", "in.data", "--itrace=i10000il16g", text=False).stdout

        script = [perf, "script", "-G", "-F", "event,ip,sym,brstack", "-i"]
        listing = self.execute(*script, "out.data").stdout
        self.assertEqual(listing.count("instructions:u"), count)
        self.assertRegex(listing, r"instructions:u: +[0-9a-f]+ (main|bubble_sort) 0x")
        self.assertEqual(self.execute(*script, "-", input=piped, text=False).stdout.decode(),
                         listing)
        self.assertIn("sort-demo", self.execute(perf, "report", "--stdio", "-i", "out.data").stdout)
        self.assertIn("sort-demo", self.execute(perf, "buildid-list", "-i", "out.data").stdout)

    def test_the_perf_on_path(self):
        self.check(harness.tool("perf"))

    def test_perf_6_12(self):
        self.check(harness.stock_perf("6.12"))

    def test_perf_7_3(self):
        self.check(harness.stock_perf("7.3"))

    def test_a_real_machines_header_survives_a_pipe(self):
        source = harness.shared("traces/perf-data/n1-sort.data")  # its program is not here
        piped = self.cs_etm("inject", "-i", source, text=False, status=1).stdout
        done = self.execute(harness.tool("perf"), "script", "--show-mmap-events", "-i", "-",
                            input=piped, text=False)
        self.assertIn(b"bubblesort_singlethread/sort", done.stdout)

    def test_a_mapping_parts_the_first_stack_from_empty_ones(self):
        run = harness.flow.sort(50)
        for made in (harness.record(run), harness.record_cpus(run, wide=True)):
            self.cs_etm("inject", "-i", made.path, "-o", "out.data", "--itrace=i1il4", "--strip")
            lines = self.execute(harness.tool("perf"), "script", "-i", "out.data", "-F",
                                 "ip,brstack", "--show-mmap-events").stdout.splitlines()
            first = next(n for n, line in enumerate(lines) if re.match(r" *\w+ 0x\w+/", line))
            self.assertRegex("\n".join(lines[first - 2:first]), r"^ *\w+ *\nPERF_RECORD_MMAP2")

    def test_create_gcov(self):
        program = harness.compile_program(
            "int main(void) { volatile int sum = 0;\n"
            "for (int i = 0; i < 99999; i++)\n sum += i;\n return 0; }", "-O1", "-gdwarf-4")
        self.inject(harness.record(harness.run_program(program)).path, "--itrace=i1000il64")
        self.execute(harness.tool("create_gcov"), f"--binary={program}", "--profile=out.data",
                     "--gcov=out.afdo", "-gcov_version=1")
        profile = self.execute(harness.tool("dump_gcov"), "-gcov_version=1", "out.afdo").stdout
        self.assertIn("main total:", profile)
