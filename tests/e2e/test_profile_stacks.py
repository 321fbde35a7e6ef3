# SPDX-License-Identifier: GPL-2.0
"""Hardware branch stacks, and injected files, as the input of cs-etm profile."""
import collections
import functools
import itertools
import re
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from support import harness, profiles
from support.harness import flow, perfdata
from tracelab.perfdata import ADDR, BRANCH_STACK, CALLCHAIN, CPU, ID, IDENTIFIER, IP, PERIOD, RAW
from tracelab.perfdata import READ, STREAM_ID, TID, TIME

PID, EVENT_ID, WEIGHT = 77, 5, 1 << 14
USER, ANY, ANY_CALL, CALL_STACK = 1, 1 << 3, 1 << 4, 1 << 11
MISPREDICTED, WRONG_PATH = 1, 1 << 24
CONDITIONAL, RETURN, SYSCALL, ERET, IRQ = (kind << 20 for kind in (1, 6, 7, 11, 12))
CYCLES, INSTRUCTIONS = 0, 1
BASE = 0x5555_0000_0000


class Entry(NamedTuple):
    source: int
    target: int
    flags: int = 0


@dataclass
class StackFile:
    """A perf.data file as `perf record -b` writes it."""
    sample_type: int = IP | TID | TIME | PERIOD
    branch_type: int = USER | ANY
    read_format: int = 0
    config: int = CYCLES
    records: list[bytes] = field(default_factory=list)

    def words(self, *fields):
        """Those of (bit, value) that the layout has."""
        return b"".join(struct.pack("<Q", value) for bit, value in fields if self.sample_type & bit)

    def map(self, mapping, identity=b"", time=1):
        body = struct.pack("<IIQQQB3x20sII", PID, PID, mapping.start, mapping.end - mapping.start,
                           mapping.offset, len(identity), identity, 5, 2)
        body += perfdata.padded(mapping.path)
        body += self.words((TID, PID << 32 | PID), (TIME, time), (ID, EVENT_ID),
                           (STREAM_ID, EVENT_ID), (CPU, 0), (IDENTIFIER, EVENT_ID))
        self.records.append(perfdata.record(perfdata.MMAP2, body, 2 | bool(identity) << 14))

    def counter_values(self):
        times, extras = (bin(self.read_format & bits).count("1") for bits in (3, 4 | 16))
        if self.read_format & 8:
            return struct.pack("<Q", 2) + b"\xee" * 8 * (times + 2 * (1 + extras))
        return b"\xee" * 8 * (1 + times + extras)

    def sample(self, stack, ip=0, time=10, cut=0, period=9):
        body = self.words((IDENTIFIER, EVENT_ID), (IP, ip), (TID, PID << 32 | PID), (TIME, time),
                          (ADDR, 0), (ID, EVENT_ID), (STREAM_ID, EVENT_ID), (CPU, 0),
                          (PERIOD, period))
        body += self.counter_values() * bool(self.sample_type & READ)
        body += self.words((CALLCHAIN, 2), (CALLCHAIN, ip), (CALLCHAIN, ip))
        body += struct.pack("<I12s", 12, b"raw") * bool(self.sample_type & RAW)
        body += struct.pack("<Q", len(stack))
        body += b"\xff" * 8 * bool(self.branch_type & perfdata.HW_INDEX)
        body += b"".join(struct.pack("<3Q", *Entry(*entry)) for entry in stack)
        body += self.words((WEIGHT, 3))
        self.records.append(perfdata.record(perfdata.SAMPLE, body[:len(body) - cut], 2))

    def save(self, path, stacks=True):
        sample_id_all = 1 << 18
        attr = struct.pack("<II5Q24xQ48x", 0, 128, self.config, 9,
                           self.sample_type | BRANCH_STACK * stacks, self.read_format,
                           sample_id_all, self.branch_type)
        data = b"".join(self.records)
        header = struct.pack("<8s8Q32x", b"PERFILE2", 104, 144, 112, 144, 256, len(data), 0, 0)
        path.write_bytes(header + struct.pack("<Q", EVENT_ID) + attr + struct.pack("<QQ", 104, 8)
                         + data)
        return path


def foreign_file(**layout):
    """Samples will be in /srv/app, at BASE, which is not on this machine: x86, say."""
    made = StackFile(**layout)
    made.map(flow.Mapping(BASE + 0x1000, BASE + 0x40_0000, 0x1000, "/srv/app"), b"\xab" * 20)
    return made


def at_base(*entries):
    return [Entry(source and BASE + source, target and BASE + target, *flags)
            for source, target, *flags in entries]


def whole_counts(stacks):
    """The ranges and the branches of whole, true stacks."""
    ranges = ((old[1], new[0]) for stack in stacks for new, old in itertools.pairwise(stack))
    return (collections.Counter(ranges),
            collections.Counter((entry[0], entry[1]) for stack in stacks for entry in stack))


@functools.cache
def sort_branches():
    """A run of bubble sort, and all its taken branches, oldest first."""
    run = harness.run_program(profiles.sort_program(), 100)
    return run, [(one.address, two.address) for one, two in itertools.pairwise(run.instructions())
                 if two.address != one.address + one.size]


class StackCase(profiles.TestCase):
    def counted(self, made, binary="app"):
        done = self.profile(made.save(self.tmp / "in.data"), binary=binary, form="autofdo")
        return profiles.address_text(done.stdout), done.stderr


class Hardware(StackCase):
    def sort_file(self, **layout):
        made = StackFile(**layout)
        for mapping in sort_branches()[0].mappings:
            made.map(mapping, perfdata.build_id(mapping.path))
        return made

    def assert_sort_stacks(self, made, stacks):
        run, _ = sort_branches()
        counts, messages = self.counted(made, "sort-demo")
        self.assertEqual(counts, tuple(profiles.in_offsets(run, each)
                                       for each in whole_counts(stacks)))
        self.assertEqual(messages, "")

    def test_amd_brs_whose_ip_is_far_from_its_stack(self):
        _, taken = sort_branches()
        made, stacks = self.sort_file(), []
        for first in range(0, len(taken) - 40, 53):
            stacks.append(taken[first:first + 16][::-1])
            made.sample(stacks[-1], ip=taken[first + 16 + first % 23][0])
        self.assert_sort_stacks(made, stacks)

    def test_brbe_with_types_and_short_stacks(self):
        _, taken = sort_branches()
        made = self.sort_file(sample_type=IDENTIFIER | IP | TID | TIME | CPU | PERIOD)
        stacks = [taken[first:first + 1 + first % 64][::-1] for first in range(0, len(taken), 71)]
        for stack in stacks:
            made.sample([Entry(*ends, CONDITIONAL | 500 << 4) for ends in stack], ip=stack[0][1])
        self.assert_sort_stacks(made, stacks)

    def test_brbe_exceptions_are_no_branches(self):
        made = foreign_file()
        made.sample(at_base((0x1090, 0x1000), (0, 0x1080, ERET), (0x1080, 0, IRQ),
                            (0x1050, 0x1070), (0, 0x1044, ERET), (0x1040, 0, SYSCALL),
                            (0x1010, 0x1030)))
        self.assertEqual(self.counted(made), (
            ({(0x1080, 0x1090): 1, (0x1044, 0x1050): 1, (0x1030, 0x1040): 1},
             {(0x1090, 0x1000): 1, (0x1050, 0x1070): 1, (0x1010, 0x1030): 1}), ""))

    def test_wrong_path_entries_and_padding_are_skipped(self):
        made = foreign_file()
        made.sample(at_base((0x1023, 0x1001), (0x1015, 0x3000, WRONG_PATH), (0x1005, 0x1011),
                            (0, 0), (0, 0)))
        self.assertEqual(self.counted(made), (
            ({(0x1011, 0x1023): 1}, {(0x1023, 0x1001): 1, (0x1005, 0x1011): 1}), ""))

    def test_every_sample_layout(self):
        everything = (IDENTIFIER | IP | TID | TIME | ADDR | ID | STREAM_ID | CPU | PERIOD | READ
                      | CALLCHAIN | RAW | WEIGHT)
        layouts = [{"sample_type": TID}, {"branch_type": ANY | perfdata.HW_INDEX}]
        layouts += [{"sample_type": everything & ~(1 << bit)} for bit in (0, *range(2, 11), 16)]
        layouts += [{"sample_type": everything, "read_format": n} for n in (1, 7, 8, 20, 31)]
        stack = [(0x1023, 0x1001), (0x1005, 0x1011)]
        for layout in layouts:
            with self.subTest(**layout):
                made = foreign_file(**layout)
                made.sample(at_base(*stack))
                self.assertEqual(self.counted(made), (whole_counts([stack]), ""))

    def test_impossible_ranges_are_dropped_and_told(self):
        made = foreign_file()
        made.map(flow.Mapping(BASE + 0x40_0000, BASE + 0x50_0000, 0x40_0000, "/srv/lib.so"))
        made.sample(at_base((0x1020, 0x1000), (0x1000, 0x1010)))
        made.sample(at_base((0x1020, 0x1000), (0x1000, 0x1030)))         # backwards
        made.sample(at_base((0x30_0000, 0x1000), (0x1000, 0x1010)))      # too long
        made.sample(at_base((0x40_0010, 0x1000), (0x1000, 0x3F_FFF0)))   # into another binary
        made.sample([(0x7010, 0x7000), (0x7010, 0x7000)])
        made.sample(at_base((0x1020, 0x1000), (0x1000, 0x1010)), cut=8)
        (ranges, _), messages = self.counted(made)
        self.assertEqual(ranges, {(0x1010, 0x1020): 1})
        self.assertIn("dropped 3 of the 5 ranges in its branch stacks as impossible", messages)
        self.assertIn("no known binary holds 1 of the 5 ranges", messages)
        self.assertIn("skipped 1 of its samples as damaged", messages)
        self.assertIn("--strict", self.refusal("in.data", form="counts", flags=["--strict"]))

    def test_a_range_cannot_pass_an_unconditional_branch(self):
        run, _ = sort_branches()
        words = {instruction.address: instruction.encoding for instruction in run.instructions()}
        call = next(source for source, _ in profiles.in_offsets(run, run.truth.edges)
                    if words[source + run.mappings[0].start] >> 26 == 0b100101)
        call += run.mappings[0].start
        made = self.sort_file()
        made.sample([(call, call), (call, call - 4)])
        made.sample([(call + 4, call), (call, call)])
        (ranges, _), messages = self.counted(made, "sort-demo")
        self.assertEqual(ranges, profiles.in_offsets(run, {(call - 4, call): 1}))
        self.assertIn("dropped 1 of the 2 ranges", messages)

    def test_a_sample_sees_the_mappings_of_its_own_time(self):
        made = foreign_file()
        made.map(flow.Mapping(BASE, BASE + 0x40_0000, 0, "/srv/plugin.so"), time=100)
        made.sample(at_base((0x2020, 0x2000)), time=200)
        made.sample(at_base((0x1020, 0x1000)), time=50)  # from another CPU's ring
        self.assertEqual(self.counted(made)[0][1], {(0x1020, 0x1000): 1})
        self.assertEqual(self.counted(made, "plugin")[0][1], {(0x2020, 0x2000): 1})

    def test_stacks_that_hide_branches_are_refused(self):
        for branch_type in ANY_CALL, CALL_STACK | ANY:
            made = foreign_file(branch_type=branch_type)
            made.sample(at_base((0x1020, 0x1000), (0x1000, 0x1010)))
            self.assertIn("-j any", self.refusal(made.save(self.tmp / "in.data"), form="counts"))
        plain = foreign_file().save(self.tmp / "in.data", stacks=False)
        self.assertIn("neither CoreSight trace nor branch stacks", self.refusal(plain))

    def test_a_program_for_this_machine_with_mispredictions(self):
        program = self.tmp / "app"
        self.execute(harness.tool("gcc"), "-O1", "-no-pie", profiles.SORT, "-o", program)
        main, link = harness.symbols(program)["main"], harness.checks.link_address(str(program))
        made = StackFile()
        made.map(flow.Mapping(link, link + 0x2000, 0, str(program)))
        made.sample([(main + 8, main, MISPREDICTED), (main + 8, main)])
        text = self.profile(made.save(self.tmp / "in.data"), binary=program, form="bolt").stdout
        self.assertEqual(text, f"B {main + 8:x} {main:x} 2 1\nF {main:x} {main + 8:x} 1\n")

    def test_real_lbr(self):
        ranges, _ = self.ranges_and_branches(harness.shared("traces/perf-data/x86-lbr.data"),
                                             binary="test.binary")
        self.assertEqual(len(ranges), 357)  # as AutoFDO's sample_merger finds

    def test_stacks_merge_with_trace(self):
        run, taken = sort_branches()
        made = self.sort_file()
        made.sample(taken[-3000:-2968][::-1])
        sampled = profiles.in_offsets(run, collections.Counter(taken[-3000:-2968]))
        _, branches = self.ranges_and_branches(made.save(self.tmp / "in.data"),
                                               harness.record(run).path, binary="sort-demo")
        self.assertEqual(sampled.total(), 32)
        self.assertEqual(branches, profiles.in_offsets(run, run.truth.edges) + sampled)


class Weights(StackCase):
    """A sample of an instructions event stands for its period."""
    # Ranges of 10 and 30 instructions, and 5 more up to the sample.
    STACK = at_base((0x1024, 0x3000), (0x2074, 0x1000), (0x4000, 0x2000))
    IP = BASE + 0x3010

    def ranges(self, *periods):
        made = foreign_file(config=INSTRUCTIONS)
        for period in periods:
            made.sample(self.STACK, ip=self.IP, period=period)
        (ranges, branches), _ = self.counted(made)
        self.assertEqual({last: n for (_, last), n in ranges.items()},
                         {source: n for (source, _), n in branches.items()})
        return ranges

    def test_a_stack_is_scaled_up_to_its_period(self):
        self.assertEqual(self.ranges(4000, 60, 60), {(0x1000, 0x1024): 103, (0x2000, 0x2074): 103})

    def test_what_ran_before_the_period_is_left_to_earlier_samples(self):
        self.assertEqual(self.ranges(14, 15, 4, 0), {(0x1000, 0x1024): 2, (0x2000, 0x2074): 1})


class Injected(profiles.TestCase):
    """Four phases: short runs, long runs, a system call in every turn, and a mix of all."""
    PHASES = """
        #include <unistd.h>
        volatile int v;
        #define TEN(x) x x x x x x x x x x
        #define PHASE __attribute__((noipa)) void
        PHASE tight(int n) { for (int i = 0; i < n; i++) v += i; }
        PHASE straight(int n) { for (int i = 0; i < n; i++) { TEN(TEN(v += i;)) } }
        PHASE io(int n) { while (n--) { for (int i = 0; i < 50; i++) v += i; getppid(); } }
        int main(void)
        {
            tight(200000), straight(2000), io(1000);
            for (int i = 0; i < 300; i++) tight(100 + i % 7), straight(3);
            return 0;
        }"""

    def setUp(self):
        self.program = harness.compile_program(self.PHASES, "-O2", "-static")
        self.recording = harness.record(harness.run_program(self.program), 10**7).path

    def instructions(self, path):
        report = self.profile(path).stdout
        return [int(re.search(rf"([\d,]+) +{name} ", report)[1].replace(",", ""))
                for name in ("tight", "straight", "io")]

    def assert_weights(self):
        for ours, true in zip(self.instructions("in.data"), self.instructions(self.recording)):
            self.assertAlmostEqual(ours / true, 1, delta=0.15)

    def test_every_window_and_period(self):
        for window, itrace in (("last", "i97il64"), ("last", "i1009il64"), ("last", "i4999il16"),
                               ("fresh", "i97il64"), ("fresh", "i1009il64"), ("brs", "i16il16"),
                               ("brs", "i101il16")):
            with self.subTest(window=window, itrace=itrace):
                self.cs_etm("inject", "-i", self.recording, "-o", "in.data", "--strip",
                            f"--itrace={itrace}", "--branch-window", window)
                self.assert_weights()

    def test_stock_perf_has_a_sample_at_every_gap(self):
        for itrace in "i1009il64", "i20011il64":
            with self.subTest(itrace):
                self.execute(harness.stock_perf(), "inject", "-i", self.recording, "-o", "in.data",
                             "--strip", f"--itrace={itrace}")
                self.assert_weights()

    def test_stacks_that_overlap_count_each_branch_once(self):
        made = harness.recording("sort")
        self.cs_etm("inject", "-i", made.path, "-o", "in.data", "--itrace=i50il64")
        _, ours = self.ranges_and_branches("in.data", binary="sort-demo")
        true = profiles.in_offsets(made.runs[0], made.runs[0].truth.edges)
        self.assertEqual(ours - true, {})
        self.assertGreater(ours.total(), 0.999 * true.total())
