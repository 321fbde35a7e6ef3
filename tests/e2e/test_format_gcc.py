# SPDX-License-Identifier: GPL-2.0
"""--format gcc: the counts are true, and GCC uses them."""
import re
import shutil

from support import harness
from support import source_profiles as sp
from support.source_profiles import line_of


def offset(source, function, text):
    return line_of(source, text) - line_of(source, function)


class Counts(sp.TestCase):
    def gcov(self):
        """Without discriminators, whichever GCC is installed."""
        return self.as_if_built_by(12)

    def test_swaps_and_compares_are_what_the_program_reports(self):
        for flags in ("-gdwarf-4", "-no-pie"), ("-gdwarf-5", "-pie"):
            with self.subTest(flags):
                self.trace(sp.SORT, "-O2", *flags, arguments=[200])
                sort = self.gcov().functions["bubble_sort"]
                swap, compare = (sort.lines[offset(sp.SORT, "long bubble_sort", text), 0]
                                 for text in ("values[i] = values[i - 1]", "if (values[i] <"))
                self.assertEqual(swap, int(self.flow.output.split()[0]))
                self.assertEqual(compare, max(sp.executed(self.flow).values()))
                self.assertLess(swap, compare / 3)
                self.assertEqual(sort.calls, 1)

    def test_calls_targets_and_inlining(self):
        self.trace(sp.INLINING, "-O2", "-g")
        gcov = self.gcov()
        functions = gcov.ran
        # Inlined copies count for their functions too, and what never ran is listed as empty.
        self.assertEqual({name: function.calls for name, function in functions.items()},
                         {"main": 1, "often": 900, "seldom": 100, "sum": 1, "mix": 1900,
                          "clamp": 2853})
        self.assertEqual(gcov.functions["never"], sp.Function())
        main = functions["main"]
        call = offset(sp.INLINING, "int main", "= choices[")
        self.assertEqual(main.targets, {(call, 0, "often"): 900, (call, 0, "seldom"): 100})
        self.assertEqual(main.lines[offset(sp.INLINING, "int main", "never(argv"), 0], 0)
        mix = main.inlined[offset(sp.INLINING, "int main", "+= mix("), 0, "mix"]
        self.assertEqual(list(mix.inlined), [(2, 0, "clamp")])

    def test_clones_of_a_function_add_up(self):
        self.trace("""
            volatile int sink;
            __attribute__((noinline)) static void work(int n, int step)
            {
                sink = n;
                for (int i = 0; i < n; i += step) sink += i / step;
            }
            int main(void)
            {
                for (int i = 0; i < 300; i++) work(sink & 7, 2);
                for (int i = 0; i < 200; i++) work(sink & 7, 3);
                return 0;
            }""", "-O3", "-g", "--param=ipa-cp-eval-threshold=1")
        self.assertIn("work.constprop.1", harness.symbols(self.program))
        work = self.gcov().functions["work"]
        self.assertEqual((work.calls, work.lines[2, 0]), (500, 500))

    def test_a_part_that_was_split_off_is_rejoined(self):
        self.trace("""
            volatile int sink;
            int rare(int *p, int n)
            {
                if (__builtin_expect(!p, 1)) return 0;
                for (int i = 0; i < n; i++) sink += p[i] * i;
                __builtin_printf("%d %d\\n", sink, n);
                __builtin_printf("%d %d\\n", n, sink);
                return sink;
            }
            int *volatile data[4] = { 0, 0, 0, (int *)data };
            int (*volatile call)(int *, int) = rare;
            int main(void)
            {
                for (int i = 0; i < 40; i++) rare(data[i & 3], 2), call(data[i & 3], 2);
                return 0;
            }""", "-O2", "-g")
        rare = self.gcov().functions["rare"]
        self.assertEqual((rare.calls, rare.lines[4, 0], rare.inlined), (80, 20, {}))
        inlined, = self.gcov().functions["main"].inlined.values()
        self.assertEqual((inlined.lines[2, 0], inlined.lines[4, 0]), (40, 10))

    def test_copies_of_a_test_add_up(self):
        self.trace("""
            volatile int sink;
            __attribute__((noipa)) void repeat(int n)
            {
                while (sink < n)
                    sink++;
            }
            int main(void) { for (int i = 0; i < 10; i++) repeat(i * 3 + 3); return 0; }
            """, "-O2", "-g")
        lines = self.gcov().functions["repeat"].lines
        self.assertEqual((lines[2, 0], lines[3, 0]), (40, 30))

    def test_a_guard_is_left_to_gcc_and_a_hot_call_is_shown_as_inlined(self):
        self.trace("""
            volatile int sink;
            __attribute__((noinline)) void step(int i)
            {
                if (i % 100 == 0) { __builtin_puts("rare"); return; }
                sink = i;
            }
            int main(void)
            {
                for (int i = 0; i < 1000; i++)
                    step(i);
                step(sink);
                return 0;
            }""", "-O2", "-g")
        functions = self.gcov().functions
        self.assertEqual((functions["step"].lines.get((2, 0)), functions["step"].lines[3, 0]),
                         (None, 991))
        inlined = functions["main"].inlined
        self.assertEqual({site: copy.lines[3, 0] for site, copy in inlined.items()},
                         {(3, 0, "step"): 990})

    def test_static_functions_of_one_name(self):
        body = "__attribute__((noipa)) static int step(int i) { return i + %d; }\n"
        (self.tmp / "hot.c").write_text(body % 1 + "int hot(int i) { return step(i); }\n")
        self.trace(body % 2 + """int hot(int); int main(void) {
            for (int i = 0; i < 70; i++) hot(i); return step(-2); }""", self.tmp / "hot.c", "-O2",
                   "-g", name="cold")
        self.assertEqual(self.gcov().functions["step"].calls, 70)
        new = self.as_if_built_by(16)
        self.assertEqual({new.file_of[name].rpartition("/")[2]: function.calls
                          for name, function in new.functions.items() if name.startswith("step")},
                         {"hot.c": 70, "cold.c": 1})

    def test_cxx_names_are_the_assemblers(self):
        self.trace(sp.SHAPES, "-O2", "-g", compiler=sp.GXX)
        calls = {name: function.calls for name, function in self.gcov().ran.items()
                 if "larger" not in name and "ShapeC2" not in name}
        self.assertEqual(calls, {"main": 1, "_ZN6shapes6SquareC2Ei": 500,
                                 "_ZNK6shapes6Square4areaEi": 500,
                                 "_ZL7measurePVPKN6shapes5ShapeEi": 500})

    def as_if_built_by(self, major):
        (self.tmp / "twin").write_bytes(
            re.sub(rb"(GNU C\+*\d\d) \d\d\.", rb"\1 %d." % major, self.program.read_bytes()))
        return sp.Gcov(self.profile("gcc", binary="./twin").read_bytes())

    def test_each_gcc_gets_what_it_reads(self):
        self.trace(sp.SORT, "-O2", "-g", arguments=[200])
        for major, version, discriminators in ((12, 2, False), (13, 2, True), (15, 2, True),
                                               (16, 3, True)):
            gcov = self.as_if_built_by(major)
            self.assertEqual(gcov.version, version)
            self.assertEqual(any(site[1] for site in gcov.functions["main"].lines), discriminators)

    def test_the_summary_of_version_3(self):
        self.trace(sp.SORT, "-O2", "-g", arguments=[200])
        new = self.as_if_built_by(16)

        def counts(function):
            return [*function.lines.values(), *sum(map(counts, function.inlined.values()), [])]

        lines = sum(map(counts, new.functions.values()), [])
        self.assertEqual(new.summary, [sum(lines), max(lines), 1, len(lines), 2])
        for share, least, number in new.cutoffs:
            hot = [count for count in lines if count >= least]
            self.assertEqual(len(hot), number)
            self.assertGreaterEqual(sum(hot), sum(lines) * share // 10**6)
            self.assertLess(sum(n for n in hot if n > least), sum(lines) * share / 10**6)


class Compiler(sp.TestCase):
    arguments = ()

    def rebuild(self, compiler=harness.A64_GCC):
        """Returns what GCC says of its AutoFDO pass. The result must behave as before."""
        source = self.traced_source()
        shutil.copy(source, self.tmp)
        self.execute(harness.tool(compiler), "-O2", "-g", f"-fauto-profile={self.profile('gcc')}",
                     "-fdump-ipa-afdo-details-blocks=afdo.txt", source.name, "-o", "faster")
        self.assertEqual(harness.run_program(self.tmp / "faster", *self.arguments).output,
                         self.flow.output)
        return (self.tmp / "afdo.txt").read_text()

    def test_blocks_get_our_counts(self):
        self.arguments = [200]
        self.trace(sp.SORT, "-O2", "-g", arguments=self.arguments)
        counts = set(map(int, re.findall(r"count:? (\d+) \(auto FDO", self.rebuild())))
        self.assertIn(int(self.flow.output.split()[0]), counts)
        self.assertIn(max(sp.executed(self.flow).values()), counts)

    def test_the_hot_target_of_an_indirect_call_is_known(self):
        self.trace(sp.INLINING, "-O2", "-g")
        dump = self.rebuild()
        self.assertRegex(dump, r"(?i)indirect call -> direct call.*=> often")
        self.assertRegex(dump, r"count:? 900 \(auto FDO")

    def test_cxx(self):
        self.trace(sp.SHAPES, "-O2", "-g", compiler=sp.GXX)
        measure = self.rebuild(sp.GXX).split("\nint measure (")[1].split("\n}\n")[0]
        self.assertRegex(measure, r"ENTRY \[always\] +count:500 \(auto FDO")
