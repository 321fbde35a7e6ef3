# SPDX-License-Identifier: GPL-2.0
"""--format lcov against gcov and QEMU's log, and through genhtml."""
import collections
import json
import re

from support import harness
from support import source_profiles as sp
from support.source_profiles import line_of

# Dropped by the linker, this leaves a line table at address 0 that reaches over the real code.
DEAD_CODE = "volatile int sink;\nvoid dead(void)\n{\n" + "\tsink += 3;\n" * 2000 + "}\n"


def text_addresses(test):
    """The address and mnemonic of every instruction in the program."""
    listing = test.execute(harness.tool("aarch64-linux-gnu-objdump"), "-d", "--no-show-raw-insn",
                           test.program).stdout
    return {int(address, 16): name
            for address, name in re.findall(r"(?m)^ +(\w+):\t(\S+)", listing)}


class Lines(sp.TestCase):
    def gcov(self, compiler):
        """Whether each line ran, by an instrumented build that is not optimised."""
        source = self.traced_source()
        self.execute(harness.tool(compiler), "--coverage", "-static", source, "-o", "counting")
        self.execute(harness.tool("qemu-aarch64"), "counting")
        (data,) = self.tmp.glob("*.gcda")
        report = self.execute(harness.tool("aarch64-linux-gnu-gcov"), "--json-format", "--stdout",
                              data).stdout
        data.unlink()
        ran = collections.defaultdict(bool)
        for file in json.loads(report)["files"]:
            for line in file["lines"] * (file["file"] == str(source)):
                ran[line["line_number"]] |= line["count"] > 0
        return ran

    def check(self, source, *flags, **options):
        self.trace(source, *flags, **options)
        truth = self.gcov(sp.GXX if source == sp.SHAPES else harness.A64_GCC)
        lines = sp.read_lcov(self.profile("lcov").read_text())[str(self.traced_source())].lines
        both = truth.keys() & lines.keys()
        self.assertEqual({line: lines[line] > 0 for line in both},
                         {line: truth[line] for line in both})
        self.assertGreater(len(both), 0.7 * len(truth))
        self.assertNotIn("lower bound", self.done.stderr)
        return {truth[line] for line in both}

    def test_gcc(self):
        for flags in ("-O2", "-gdwarf-4", "-no-pie"), ("-O3", "-gdwarf-5"), ("-O0", "-g", "-gz"):
            with self.subTest(flags):
                self.assertEqual(self.check(sp.INLINING, *flags), {True, False})

    def test_clang(self):
        for flags in ("-gdwarf-4",), ("-gdwarf-5", "-fuse-ld=lld", "-ffunction-sections"):
            with self.subTest(flags):
                self.assertEqual(self.check(sp.INLINING, "-O2", *flags, compiler=sp.CLANG),
                                 {True, False})

    def test_cxx_and_lto(self):
        self.assertIn(True, self.check(sp.SHAPES, "-O2", "-g", "-flto", compiler=sp.GXX))

    def test_a_line_that_was_computed_ahead_is_not_counted(self):
        self.trace("""volatile int v;
            __attribute__((noipa)) int pick(int x, int y)
            {
                if (x > 1000)
                    y = y * 3 + 1;
                return y;
            }
            int main(void) { for (int i = 0; i < 100; i++) v = pick(i, v); return 0; }
            """, "-O2", "-g")
        self.assertIn("csel", " ".join(text_addresses(self).values()).replace("csinc", "csel"))
        (file,) = sp.read_lcov(self.profile("lcov").read_text()).values()
        self.assertEqual([file.lines.get(line) for line in (2, 4, 5, 6)], [100, 100, None, 100])

    def test_dropped_code_lends_no_lines(self):
        source = sp.INLINING.read_text()
        for compiler in harness.A64_GCC, sp.CLANG:
            with self.subTest(compiler):
                found = []
                for text in source, source + DEAD_CODE:
                    self.trace(text, "-O2", "-g", "-ffunction-sections", "-fdata-sections",
                               "-Wl,--gc-sections", compiler=compiler)
                    found.append(list(sp.read_lcov(self.profile("lcov").read_text()).values()))
                self.assertEqual(*found)


class Counts(sp.TestCase):
    def coverage(self):
        return sp.read_lcov(self.profile("lcov").read_text())[str(self.traced_source())]

    def test_lines_and_functions(self):
        self.trace(sp.INLINING, "-O2", "-g")
        file = self.coverage()
        self.assertEqual((file.functions["mix"], file.functions["clamp"]), (1900, 2853))
        self.assertEqual([file.functions[name] for name in ("main", "often", "seldom", "never")],
                         [1, 900, 100, 0])
        self.assertEqual([file.lines[line_of(sp.INLINING, text)]
                          for text in ("return mix(", "= choices[", "never(argv")],
                         [900, 1000, 0])

    def test_a_loop_back_to_the_start_is_no_call(self):
        self.trace("""
            __attribute__((noinline)) void drain(volatile int *n) { while (--*n); }
            int main(void) { volatile int n = 50; drain(&n); return 0; }""", "-Os", "-g")
        self.assertEqual(sp.executed(self.flow)[harness.symbols(self.program)["drain"]], 50)
        self.assertEqual(self.coverage().functions["drain"], 1)

    def test_every_conditional_branch(self):
        self.trace(sp.INLINING, "-O1", "-g", "-no-pie")
        counts = sp.executed(self.flow)
        taken = {source: count for (source, _), count in self.flow.truth.edges.items()}
        branches = [address for address, name in text_addresses(self).items()
                    if re.match(r"b\.|[ct]bn?z", name)]
        truth = {}
        for address, (_, line) in sp.lines_at(self.program, branches).items():
            block = sum(key[0] == line for key in truth) // 2
            truth[line, block, 0] = counts[address] - taken.get(address, 0)
            truth[line, block, 1] = taken.get(address, 0)
        self.assertGreater(len(truth), 10)
        self.assertEqual({key: count or 0 for key, count in self.coverage().branches.items()},
                         truth)

    def test_a32_and_t32(self):
        for mode in "-marm", "-mthumb":
            with self.subTest(mode):
                self.trace(r"""
                    volatile int sink;
                    __attribute__((noinline)) void step(int i)
                    {
                        if (i % 4 == 0)
                            __asm__ volatile("b 1f; .align 2; .word 0x0a00d000; 1:");
                        sink = i;
                    }
                    int main(void) { for (int i = 0; i < 100; i++) step(i); return 0; }
                    """, "-O0", "-g", "-static", mode, compiler=harness.A32_GCC)
                (file,) = sp.read_lcov(self.profile("lcov").read_text()).values()
                self.assertEqual((file.functions["step"], file.lines[6], file.lines[7]),
                                 (100, 25, 100))
                # The word of data would be a conditional branch in either instruction set.
                self.assertEqual(file.branches, {(5, 0, 0): 25, (5, 0, 1): 75,
                                                 (9, 0, 0): 1, (9, 0, 1): 100})

    def test_genhtml(self):
        self.trace(sp.INLINING, "-O2", "-g")
        file = self.coverage()
        done = self.execute(harness.tool("genhtml"), "--branch-coverage", "-o", "html", "lcov")
        self.assertEqual(done.stderr, "")
        for kind in "lines", "functions", "branches":
            counts = getattr(file, kind).values()
            self.assertIn(f"({sum(map(bool, counts))} of {len(counts)} {kind})", done.stdout)

    def test_records_agree_as_genhtml_2_demands(self):
        self.trace("""volatile int v;
            template <class F> __attribute__((noipa)) void maybe(F f) { if (v) f(); }
            int main()
            {
                maybe([] {
                    v = 3; });
                return v;
            }
            int idle(int n)
            {
                return n > v ? maybe([] {}), 1 : 2;
            }""", "-O2", "-g", compiler=sp.GXX, suffix=".cc")
        text = self.profile("lcov").read_text()
        (file,) = sp.read_lcov(text).values()
        starts = sorted({int(line) for line in re.findall(r"(?m)^FN:(\d+),", text)})
        self.assertEqual(starts[:3], [2, 3, 9])  # not the lambda, which would reach to line 7
        self.assertEqual([bool(file.lines[line]) for line in (*starts[:3], 7)],
                         [True, True, False, True])
        for line in {line for line, _, _ in file.branches}:
            self.assertEqual(any(n for key, n in file.branches.items() if key[0] == line),
                             bool(file.lines[line]))

    def test_lost_trace_makes_it_a_lower_bound(self):
        self.trace(sp.SORT, "-O2", "-g", arguments=[300])
        self.recording = harness.record(self.flow, blocks=20_000, lossy=True).path
        self.assertIn("TN:lower_bound\n", self.profile("lcov").read_text())
        self.assertIn("the coverage is a lower bound: trace was lost", self.done.stderr)
