# SPDX-License-Identifier: GPL-2.0
"""--itrace=L and G: stacks from the trace on other events' samples."""
import functools
import re

from support import doors, harness, perf_file, true_calls
from tracelab import perfdata, sampled

LINUX_7 = harness.scenarios.LINUX_7
KINDS = {
    "kernel clock": (2, LINUX_7),
    "own clock": (2, {}),
    "no timestamps": (2, {"stamp_period": 0}),
    "no times": (1, {"per_thread": True, "stamp_period": 0}),
}
DEPTH, FRAMES = 16, 5
CYCLES, FAULTS = (0, 0), (1, 2)


@functools.cache
def recording(kind, **more):
    processes, options = KINDS[kind]
    return sampled.sampled([true_calls.calls_run()] * processes, **options | more)


@functools.cache
def true_chains():
    return list(true_calls.stacks(true_calls.calls_run()))


def addresses(callchain):
    return tuple(address for address in callchain if address < 2**64 - 4096)


class Stacks:
    def found(self, truth, letters=f"L{DEPTH}G{FRAMES}", **options):
        """Each true sample with the one that was written."""
        self.said = self.inject(truth.made, letters, **{"strip": False} | options).stderr
        written = [sample for event in (CYCLES, FAULTS)
                   for sample in perfdata.samples_of(self.tmp / "out.data", *event)]
        if truth.made.writer.system.pause_events:
            written.sort(key=lambda sample: sample.time)
        self.assertEqual(len(written), len(truth.taken))
        self.assertGreater(len(written), 100)
        by_thread = [sorted(each, key=lambda one: one.tid) for each in (truth.taken, written)]
        return list(zip(*by_thread))

    def assert_true(self, pairs):
        for taken, sample in pairs:
            self.assertEqual((sample.ip, *sample.stack), taken.row(DEPTH), taken)
            self.assertEqual(addresses(sample.callchain),
                             true_chains()[taken.number - 1][:FRAMES], taken)

    def test_every_sample_on_every_clock(self):
        for kind in KINDS:
            with self.subTest(kind):
                self.assert_true(self.found(recording(kind)))
                self.assertNotIn("stack", self.said)

    def test_the_other_engine(self):
        self.assert_true(self.found(recording("own clock"), engine="opencsd"))

    def test_the_kernels_clock_tells_other_interrupts_apart(self):
        self.assert_true(self.found(recording("kernel clock", timer_share=0.5)))

    def test_without_it_only_what_is_certain_is_given(self):
        whole = 0
        pairs = self.found(recording("own clock", timer_share=0.5))
        for taken, sample in pairs:
            row, chain = taken.row(DEPTH), true_chains()[taken.number - 1][:FRAMES]
            found = (sample.ip, *sample.stack), addresses(sample.callchain)
            self.assertEqual(found, (row[:len(found[0])], chain[:len(found[1])]))
            whole += found == (row, chain)
        part = int(re.search(r"(\d+) of the \d+ samples got part", self.said)[1])
        self.assertTrue(len(pairs) - part <= whole < len(pairs) and part < len(pairs) / 5, part)

    def test_where_the_kernel_is_traced_too(self):
        for options in LINUX_7, {}:
            made, rows = sampled.sampled_kernel(DEPTH, **options)
            self.inject(made, f"L{DEPTH}")
            found = perfdata.samples_of(self.tmp / "out.data", *CYCLES)
            self.assertEqual([(sample.ip, *sample.stack) for sample in found], rows)
            self.assertGreater(len(rows), 20)

    def test_pause_and_resume(self):
        """Without the clock, samples that share an interrupt can hide which took the one before."""
        for kind, unsure in ("kernel clock", 0), ("own clock", 0.02):
            truth = recording(kind, pause_events=True)
            pairs, missed = self.found(truth), 0
            for taken, sample in pairs:
                row, chain = taken.row(DEPTH), addresses(sample.callchain)
                self.assertIn((sample.ip, *sample.stack), (row, row[:1]), taken)
                self.assertEqual(chain, true_chains()[taken.number - 1][:len(chain)], taken)
                missed += len(row) > 1 and not sample.stack
            untraced = sum(not taken.traced_from for taken in truth.taken)
            self.assertLessEqual(missed, unsure * len(pairs), kind)
            self.assertIn(f"{untraced + missed} of the {len(pairs)} samples got no", self.said)

    def test_beside_samples_of_the_trace_and_under_strip(self):
        truth = recording("own clock")
        self.assert_true(self.found(truth, f"i100il{DEPTH}L{DEPTH}G{FRAMES}", strip=True))
        self.assert_samples(truth.made, "out.data", 100, DEPTH)

    def test_each_letter_alone(self):
        truth = recording("kernel clock")
        for taken, sample in self.found(truth, "L3"):
            self.assertEqual(((sample.ip, *sample.stack), sample.callchain), (taken.row(3), ()))
        self.assertEqual({sample.stack for _, sample in self.found(truth, "G")}, {()})

    def test_a_recording_without_other_samples(self):
        self.assertIn("-e cycles", self.inject(harness.recording("sort-v0"), "L").stderr)

    def test_readers(self):
        truth = recording("kernel clock")
        self.found(truth, "L")
        program = true_calls.calls_run().program
        self.assertIn("fibonacci", self.cs_etm("profile", "-i", "out.data").stdout)
        script = self.execute(harness.tool("perf"), "script", "-i", "out.data", "-F", "ip,brstack",
                              "--show-mmap-events").stdout
        (self.tmp / "script.txt").write_text(script)
        done = self.execute(harness.tool("llvm-profgen-19"), f"--binary={program}", "-o", "-",
                            "--format=text", "--perfscript=script.txt")
        self.assertRegex(done.stdout, r"(?m)^fibonacci:[1-9]")


class Command(Stacks, doors.Command, harness.TestCase):
    def test_recorded_fields_stay_in_their_places(self):
        """A call chain of the kernel's, and fields before and after the branch stack's place."""
        truth = recording("kernel clock")
        source = perf_file.PerfFile(truth.made.path)
        weight = 1 << 14
        source.event(perfdata.CYCLES_EVENT).fields |= perfdata.CALLCHAIN | perfdata.RAW | weight
        chain, raw, tail = (1, 0x1234), 4 | 0xABCD << 32, 77
        extra = b"".join(word.to_bytes(8, "little") for word in (*chain, raw, tail))
        source.records = [perfdata.record(perfdata.SAMPLE, record[8:] + extra, perfdata.USER)
                          if perf_file.kind(record) == perfdata.SAMPLE else record
                          for record in source.records]
        source.save(self.tmp / "in.data")
        self.cs_etm("inject", "-i", "in.data", "-o", "out.data", "--itrace=L1G")
        rests = [sample["rest"] for sample in perf_file.PerfFile(self.tmp / "out.data").samples()]
        self.assertEqual([(*rest[:3], *rest[4:-2], rest[-1]) for rest in rests if rest[3]],
                         [(*chain, raw, *taken.row(1)[1:], tail) for taken in truth.taken
                          if taken.row(1)[1:]])


class Perf(Stacks, doors.Perf, harness.TestCase):
    def stacks(self, text):
        return [tuple(int(word, 16) for word in re.findall(r"0x(\w+)/", line))
                for line in text.splitlines()]

    def test_script(self):
        for kind in "kernel clock", "own clock":
            truth = recording(kind)
            script = "script", "-i", truth.made.path
            text = self.perf(*script, f"--itrace=L{DEPTH}", "-F", "ip,brstack").stdout
            self.assertEqual(self.stacks(text), [taken.row(DEPTH)[1:] for taken in truth.taken])
            text = self.perf(*script, f"--itrace=G{FRAMES}", "-F", "ip").stdout
            self.assertEqual([tuple(int(word, 16) for word in chain.split())
                              for chain in text.strip().split("\n\n")],
                             [true_chains()[taken.number - 1][:FRAMES] for taken in truth.taken])

    def test_report(self):
        path = recording("own clock").made.path
        self.cs_etm("inject", "-i", path, "-o", "out.data", "--itrace=LG")
        for source in ("-i", path, "--itrace=LG"), ("-i", "out.data"):
            text = self.perf("report", *source, "--stdio", "--branch-history").stdout
            self.assertRegex(text, r"(?s)fibonacci.*calls\.c:\d+.*main")

    def test_inject_through_pipes(self):
        truth = recording("own clock")
        truth.made.writer.save_piped(self.tmp / "piped.data")
        piped = self.perf("inject", f"--itrace=L{DEPTH}", text=False,
                          input=(self.tmp / "piped.data").read_bytes()).stdout
        text = self.perf("script", "-i", "-", "-F", "ip,brstack", input=piped, text=False).stdout
        self.assertEqual(self.stacks(text.decode()),
                         [taken.row(DEPTH)[1:] for taken in truth.taken])
