# SPDX-License-Identifier: GPL-2.0
"""The address-level profiles, and injected files, in the tools that read them."""
import re

from support import harness, profiles

# The source says that the common case is rare, so the compiler lays the loop out badly.
MISLEADING = r"""
#include <stdio.h>

__attribute__((noinline)) static unsigned mix(unsigned x) { return x * 2654435761u >> 7; }

__attribute__((noinline)) unsigned work(unsigned n)
{
    unsigned sum = 1;

    for (unsigned i = 1; i <= n; i++) {
        if (__builtin_expect(i % 64 != 0, 0))
            sum += mix(sum);
        if (__builtin_expect(sum % 97 != 0, 0))
            sum ^= mix(i);
    }
    return sum;
}

int main(void)
{
    printf("%u\n", work(20000));
    return 0;
}
"""
CALLED_BACK = r"""
#include <stdio.h>
#include <stdlib.h>

static int calls;

static int compare(const void *a, const void *b)
{
    calls++;
    return *(const char *)a - *(const char *)b;
}

int main(void)
{
    char text[] = "a library calls back";

    qsort(text, sizeof(text), 1, compare);
    printf("%d\n", calls);
    return 0;
}
"""
CALL_ENDS_BLOCK = """
    .globl main
    .type main, %function
main:
    mov x9, x30
    mov x0, 100
1:  tbz x0, 0, 2f
    bl leaf
2:  subs x0, x0, 1
    b.ne 1b
    mov x30, x9
    ret
    .size main, . - main
    .type leaf, %function
leaf:
    ret
    .size leaf, . - leaf
"""
# The few that do not are in start-up code, for which BOLT builds no graph.
ALL_TRACES_FIT = r"traces mismatching disassembled function contents: \d \(0.0%\)"
LINK_MODES = [("-no-pie",), ("-pie",), ("-pie", "-Wl,-z,separate-code")]


class ReaderCase(profiles.TestCase):
    def sort(self, *flags):
        run = harness.run_program(profiles.sort_program(*flags), 300)
        return run, harness.record(run)

    def line_counts(self, text):
        """The counts of bubble_sort's compare and of its swaps++, by their offsets from its top."""
        body = re.search(r"^bubble_sort\b.*\n((?: .*\n)+)", text, re.M)[1]
        lines = profiles.SORT.read_text().splitlines()
        top, compare, swap = (next(n for n, line in enumerate(lines) if words in line)
                              for words in ("bubble_sort(", "if (values[i] <", "swaps++"))
        return [max(map(int, re.findall(rf"^ +{line - top}(?:\.\d+)?: (\d+)", body, re.M)))
                for line in (compare, swap)]

    def create_gcov(self, run, *flags):
        self.execute(harness.tool("create_gcov"), f"--binary={run.program}", "--gcov=out.gcov",
                     *flags)
        done = self.execute(harness.tool("dump_gcov"), "out.gcov")
        return self.line_counts(done.stdout)

    def profgen(self, run, *flags):
        self.execute(profiles.llvm_tool("llvm-profgen"), f"--binary={run.program}", "--format=text",
                     "--output=out.prof", *flags)
        return (self.tmp / "out.prof").read_text()

    def perf2bolt(self, program, *flags, **options):
        done = self.execute(profiles.llvm_tool("perf2bolt"), program, "-o", "out.fdata", *flags,
                            **options)
        return done.stdout + done.stderr, (self.tmp / "out.fdata").read_text()


class Text(ReaderCase):
    def assert_true_of_sort(self, run, counts):
        compares, swaps = counts
        self.assertEqual(f"{swaps} swaps\n", run.output)
        self.assertEqual(compares % 299, 0)
        self.assertGreater(compares, 2 * swaps)

    def test_create_gcov(self):
        for flags in LINK_MODES:
            with self.subTest(flags):
                run, made = self.sort(*flags)
                self.profile(made.path, binary="sort-demo", form="autofdo", output="in.txt")
                self.assert_true_of_sort(
                    run, self.create_gcov(run, "--profiler=text", "--profile=in.txt"))

    def test_llvm_profgen(self):
        for flags in LINK_MODES:
            with self.subTest(flags):
                run, made = self.sort(*flags)
                self.profile(made.path, binary="sort-demo", form="llvm-profgen", output="in.txt")
                text = self.profgen(run, "--unsymbolized-profile=in.txt")
                self.assert_true_of_sort(run, self.line_counts(text))

    def test_llvm_profgen_counts_calls_from_a_library(self):
        run = harness.run_program(harness.compile_program(CALLED_BACK, "-O2", "-g", "-no-pie"))
        self.profile(harness.record(run).path, binary=run.program, form="llvm-profgen", output="in")
        self.assertRegex(self.profgen(run, "--unsymbolized-profile=in"),
                         rf"(?m)^compare:\d+:{int(run.output)}$")


class Bolt(ReaderCase):
    def test_a_rewritten_program_takes_fewer_branches(self):
        for mode in "-no-pie", "-pie":
            with self.subTest(mode):
                program = harness.compile_program(MISLEADING, "-O2", mode, "-Wl,--emit-relocs")
                before = harness.run_program(program)
                self.profile(harness.record(before).path, binary=program, form="bolt", output="in")
                log, fdata = self.perf2bolt(program, "-pa", "-p", "in")
                self.assertRegex(log, ALL_TRACES_FIT)
                calls = re.findall(r"^1 work \w+ 1 mix\S* 0 0 (\d+)$", fdata, re.M)
                self.assertIn(str(20000 - 20000 // 64), calls)

                self.execute(profiles.llvm_tool("llvm-bolt"), program, "-o", f"bolted{mode}",
                             "-data=out.fdata", "-reorder-blocks=ext-tsp",
                             "-reorder-functions=cdsort", "-split-functions")
                after = harness.run_program(self.tmp / f"bolted{mode}")
                self.assertEqual(after.output, before.output)
                self.assertLess(sum(after.truth.edges.values()),
                                0.8 * sum(before.truth.edges.values()))

    def test_the_way_on_after_a_call_is_counted(self):
        run = harness.run_program(harness.compile_program(CALL_ENDS_BLOCK, "-no-pie", suffix=".s"))
        self.profile(harness.record(run).path, binary=run.program, form="bolt", output="in")
        _, fdata = self.perf2bolt(run.program, "-pa", "-p", "in")
        self.assertIn("1 main c 1 main 10 0 50\n", fdata)

    def test_traces_give_a_new_bolt_what_pairs_give_an_old_one(self):
        for source, suffix in (CALL_ENDS_BLOCK, ".s"), (MISLEADING, ".c"), (CALLED_BACK, ".c"):
            run = harness.run_program(harness.compile_program(source, "-O2", "-no-pie",
                                                              suffix=suffix))
            edges = []
            for form, version in ("bolt", 19), ("bolt-traces", 22):
                self.profile(harness.record(run).path, binary=run.program, form=form, output="in")
                self.execute(profiles.llvm_tool("perf2bolt", version), run.program, "-pa", "-p",
                             "in", "-o", "out.fdata")
                edges.append(set(re.findall(r"(?m)^1 .* 1 (?:main|work|mix|leaf|compare)\b.*",
                                            (self.tmp / "out.fdata").read_text())))
            self.assertRegex((self.tmp / "in").read_text(), r"(?m)^T \w+ \w+ \w+ \d+$")
            self.assertTrue(edges[0])
            self.assertEqual(*edges)


class TheOldWay(ReaderCase):
    """`inject`, and then each tool's own reading of the samples."""

    def setUp(self):
        self.run_, made = self.sort("-no-pie", "-Wl,--emit-relocs")
        self.cs_etm("inject", "-i", made.path, "-o", "in.data", "--itrace=i1000il64", "--strip")

    def assert_like_sort(self, counts):
        compares, swaps = counts
        self.assertGreater(swaps, 1000)
        self.assertGreater(compares, 2 * swaps)

    def test_create_gcov(self):
        self.assert_like_sort(self.create_gcov(self.run_, "--profile=in.data"))

    def test_llvm_profgen(self):
        script = self.execute(harness.tool("perf"), "script", "-i", "in.data", "-F", "ip,brstack",
                              "--show-mmap-events")
        (self.tmp / "in.txt").write_text(script.stdout)
        self.assert_like_sort(self.line_counts(self.profgen(self.run_, "--perfscript=in.txt")))

    def test_perf2bolt(self):
        harness.tool("perf")
        log, fdata = self.perf2bolt(self.run_.program, "-p", "in.data")
        self.assertRegex(log, ALL_TRACES_FIT)
        counts = re.findall(r"^1 bubble_sort\S* \w+ 1 bubble_sort\S* \w+ 0 (\d+)$", fdata, re.M)
        self.assertGreater(sum(map(int, counts)), 10_000)
