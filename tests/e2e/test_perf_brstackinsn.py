# SPDX-License-Identifier: GPL-2.0
"""perf script -F +brstackinsn lists what QEMU logged, and complains only when it should."""
import array
import collections
import functools
import re
import struct

from support import harness
from tracelab import perfdata

ITRACE = "--itrace=i1000il16"
MISSING = "not reaching sample"
ANY, ANY_CALL = 1 << 3, 1 << 4
BRANCH_TYPE_OFFSET = 72  # of branch_sample_type, in an attribute
COND, UNCOND, CALL, RET = 1, 2, 4, 6

Listing = collections.namedtuple("Listing", "tid cpu period lines")

# Calls between A32 and T32, direct and not; IT blocks that end in a branch; table branches.
MIXED = r"""
#include <stdio.h>
#include <stdlib.h>
#define A32 __attribute__((noinline, target("arm")))
#define T32 __attribute__((noinline, target("thumb")))

T32 static int pick(int n)
{
    switch (n % 7) {
    case 0: return n * 3;
    case 1: return n >> 2;
    case 2: return n ^ 99;
    case 3: return n + 17;
    case 4: return -n;
    default: return n;
    }
}
T32 static int clamp(int n)
{
    asm volatile("cmp %0, #100\n it gt\n bgt 1f\n adds %0, #1\n 1: nop" : "+l"(n) : : "cc");
    return n;
}
A32 static int gcd(int a, int b) { return b ? gcd(b, a % b) + clamp(b) : pick(a); }
A32 static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }

int main(void)
{
    int values[300];

    for (int i = 0; i < 300; i++)
        values[i] = gcd(i * 7919 % 1009, 360) + pick(i);
    qsort(values, 300, sizeof(int), order);
    for (int i = 0; i < 300; i += 10)
        printf("%d %x\n", values[i], values[i]);
    return 0;
}
"""


@functools.cache
def addresses(run):
    return array.array("Q", (instruction.address for instruction in run.instructions()))


def listings(text):
    """Per sample, its lines that start with an address."""
    for sample in re.split(r"\n(?= +\d+ +\[\d+\] +\d+ )", "\n" + text)[1:]:
        tid, cpu, period = sample.split(None, 3)[:3]
        yield Listing(int(tid), int(cpu.strip("[]")), int(period),
                      re.findall(r"\n\t([0-9a-f]{16})\t(.*)", sample))


class Case(harness.TestCase):
    def script(self, path, *options, fields="brstackinsn"):
        """The samples of a --per-thread recording have their CPU only until they are injected."""
        cpu = "cpu," if any(str(option).startswith("--itrace") for option in options) else ""
        return self.perf("script", "-i", path, "-F", f"tid,{cpu}period,ip,{fields}",
                         *options).stdout

    def inject(self, made, itrace=ITRACE):
        self.perf("inject", "-i", made.path, "-o", "injected.data", itrace, "--strip")
        return self.tmp / "injected.data"

    def assert_true_listings(self, made, text):
        """Each listing is the stretch of the log that ends at its sample."""
        self.assertNotIn(MISSING, text)
        self.assertNotIn("mismatch", text)
        logs = collections.defaultdict(lambda: array.array("Q"))
        for stretch in made.stretches:
            logs[stretch.who.cpu] += addresses(stretch.run)[stretch.first - 1:stretch.last]
        done, full = collections.Counter(), 0
        for _, cpu, period, lines in listings(text):
            done[cpu] += period
            listed = array.array("Q", (int(address, 16) for address, _ in lines))
            self.assertEqual(listed, logs[cpu][done[cpu] - len(listed):done[cpu]], (cpu, done[cpu]))
            full += len(lines) >= 16
        self.assertGreater(full, done.total() // 1000 * 0.9)

    def check(self, made, itrace=ITRACE):
        raw = self.script(made.path, itrace)
        self.assert_true_listings(made, raw)
        injected = self.script(self.inject(made, itrace))
        self.assertTrue(injected.split() == re.sub(r" \[\d{3}\]", "", raw).split(),
                        "injected, it differs")


class A64(Case):
    def test_sort(self):
        self.check(harness.recording("sort-v0"))

    def test_sqlite(self):
        self.check(harness.recording("sqlite"))

    def test_stock_perf_s_injected_file_is_accepted(self):
        self.execute(harness.stock_perf(), "inject", "-i", harness.recording("sort-v0").path,
                     "-o", "stock.data", ITRACE, "--strip")
        text = self.script("stock.data")
        self.assertGreater(text.count("insn: "), 10000)
        self.assertNotIn("mismatch", text)

    def test_lengths_and_disassembly(self):
        path = harness.recording("sort-v0").path
        text = self.script(path, "--itrace=i100000il16", fields="brstackinsnlen")
        self.assertEqual(set(re.findall(r"ilen: (\d+)", text)), {"4"})
        text = self.script(path, "--itrace=i100000il16", fields="brstackdisasm")
        self.assertRegex(text, r"\tcmp w\d+, w\d+")
        # Bytes stand in for what capstone does not know.
        self.assertLess(text.count("insn: "), text.count("\n") // 50)


class Kernel(Case):
    def test_exceptions_and_modules(self):
        made = harness.recording("kernel")
        text = self.script(made.path, ITRACE, "-k", made.vmlinux)
        self.assertIn("... exception ...", text)
        self.assertIn("driver", text)
        self.assert_true_listings(made, text)


class A64Cpus(Case):
    def test_etr_cpus(self):
        self.check(harness.recording("etr-cpus"))


class AArch32(Case):
    def record(self, *flags):
        program = harness.compile_program(MIXED, "-O2", *flags, compiler=harness.A32_GCC)
        return harness.record(harness.run_program(program))

    def test_with_symbols(self):
        self.check(self.record("-static"), "--itrace=i97il16")

    def test_stripped(self):
        for made in (self.record("-static"), harness.recording("t32")):
            for mapping in made.runs[0].mappings:
                copy = self.tmp / "root" / mapping.path.lstrip("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                self.execute(harness.tool("arm-linux-gnueabihf-strip"), mapping.path, "-o", copy)
            text = self.script(made.path, "--itrace=i23il16", "--symfs", "root")
            self.assertNotIn("main", text)
            self.assert_true_listings(made, text)

    def test_t32(self):
        self.check(harness.recording("t32"))

    def test_beside_a64(self):
        self.check(harness.recording("t32-and-a64"))

    def test_lengths_and_disassembly(self):
        made = self.record("-static")
        sizes = {i.address: i.size for i in made.stretches[0].run.instructions()}
        text = self.script(made.path, ITRACE, fields="brstackinsnlen,brstackdisasm")
        listed = {int(address, 16): int(re.search(r"ilen: (\d)", rest)[1])
                  for listing in listings(text) for address, rest in listing.lines}
        self.assertEqual(listed, {address: sizes[address] for address in listed})
        self.assertEqual(set(listed.values()), {2, 4})
        for known in (r"\tcbz r\d", r"\ttbb \[pc", r"\tit gt", r"order:\n.*\tldr r\d, \[r0\]"):
            self.assertRegex(text, known)


class RemovedBranch(Case):
    """Injected files whose stacks have been edited."""

    def edit(self, made, choose, branch_filter=ANY):
        """Drops from each stack the entry whose index choose(types, ip, entries) gives, if any.

        Keeps only the samples so changed, and returns how many they are.
        """
        raw = bytearray(self.inject(made).read_bytes())
        attr_size, attrs, attrs_size, start, size = struct.unpack_from("<5Q", raw, 16)
        last = attrs + attrs_size - attr_size
        sample_type, = struct.unpack_from("<Q", raw, last + 24)
        struct.pack_into("<Q", raw, last + BRANCH_TYPE_OFFSET, branch_filter)
        stack_at = 8 * (sample_type & ~perfdata.BRANCH_STACK).bit_count() + 8
        at, changed = start, 0
        while at < start + size:
            kind, _, length = struct.unpack_from("<IHH", raw, at)
            if kind == perfdata.SAMPLE:
                entries = list(struct.iter_unpack("<3Q", raw[at + stack_at + 8:at + length]))
                ip, = struct.unpack_from("<Q", raw, at + 16)
                index = choose([flags >> 20 & 15 for *_, flags in entries], ip, entries)
                if index is not None:
                    del entries[index]
                    changed += 1
                kept = entries * (index is not None)
                struct.pack_into(f"<{1 + 3 * len(kept)}Q", raw, at + stack_at, len(kept),
                                 *(word for entry in kept for word in entry))
            at += length
        (self.tmp / "edited.data").write_bytes(raw)
        self.assertGreater(changed, 20)
        return changed

    @staticmethod
    def unconditional(index):
        def choose(types, ip, entries):
            if len(types) < 16 or types[index] not in (UNCOND, CALL, RET):
                return None
            # Unless the walk would come to its goal before it comes to that branch.
            goal = entries[index - 1][0] if index else ip
            return None if entries[index + 1][1] <= goal <= entries[index][0] else index
        return choose

    def test_newest_unconditional_branch(self):
        changed = self.edit(harness.recording("sqlite"), self.unconditional(0))
        self.assertEqual(self.script("edited.data").count(MISSING), changed)

    def test_older_unconditional_branch(self):
        changed = self.edit(harness.recording("sqlite"), self.unconditional(5))
        self.assertEqual(self.script("edited.data").count(MISSING), changed)

    def test_narrower_filter_excuses_it(self):
        changed = self.edit(harness.recording("sqlite"), self.unconditional(0), ANY_CALL)
        text = self.script("edited.data")
        self.assertGreater(text.count("#"), changed)
        self.assertNotIn(MISSING, text)
        self.assertNotIn("mismatch", text)

    def test_conditional_branch_counts_as_not_taken(self):
        made = harness.recording("sqlite")
        falls_through = [(a, b) for a, b in made.runs[0].truth.runs if b - a > 32]

        def could_fall_through(types, _, entries):
            """At other times, the code went straight from this branch to its target."""
            if len(types) < 16 or types[0] != COND:
                return None
            source, target, _ = entries[0]
            return 0 if any(a <= source < target <= b for a, b in falls_through) else None

        self.edit(made, could_fall_through)
        self.assertNotIn(MISSING, self.script("edited.data"))


class X86(Case):
    def test_is_as_in_stock_perf(self):
        version = re.search(r"version (\d+\.\d+)", self.perf("version").stdout)[1]
        if version not in ("6.12", "7.3"):
            self.skipTest(f"there is no stock perf {version}")
        command = ("script", "-i", harness.shared("traces/perf-data/x86-lbr.data"), "-f",
                   "-F", "ip,brstackinsn")
        ours = self.perf(*command).stdout
        self.assertGreater(len(ours), 100000)
        self.assertTrue(ours == self.execute(harness.stock_perf(version), *command).stdout)
