# SPDX-License-Identifier: GPL-2.0
"""--format llvm: it agrees with llvm-profgen, and Clang uses it."""
import re

from support import harness
from support import source_profiles as sp
from support.source_profiles import line_of

FOR_PROFILING = "-O2", "-fdebug-info-for-profiling"


class Profgen(sp.TestCase):
    def agree(self, source, *flags, compiler=sp.CLANG, **options):
        self.trace(source, *flags, compiler=compiler, **options)
        self.execute(harness.tool("llvm-profgen-19"), f"--binary={self.program}", "--format=text",
                     f"--unsymbolized-profile={self.profile('llvm-profgen')}", "--output=theirs")
        ours = sp.read_llvm(self.profile("llvm").read_text())
        self.assert_alike(ours, sp.read_llvm((self.tmp / "theirs").read_text()))
        return ours

    def assert_alike(self, ours, theirs):
        """llvm-profgen takes the busiest copy of a line, and gives line 0 a negative offset."""
        self.assertEqual(ours.keys(), theirs.keys())
        for key, function in theirs.items():
            lines = {site: count for site, count in function.lines.items() if site[0] < 0x8000}
            mine = ours[key]
            self.assertEqual((mine.calls, mine.total, mine.targets, mine.lines.keys()),
                             (function.calls, function.total, function.targets, lines.keys()))
            for site, count in lines.items():
                self.assertTrue(count <= mine.lines[site] <= 2 * count + 1, (key, site))
            self.assert_alike(mine.inlined, function.inlined)

    def test_inlining(self):
        for flags in (("-gdwarf-4", "-no-pie"), ("-gdwarf-5", "-pie"), ("-gline-tables-only",),
                      ("-g", "-fuse-ld=lld", "-flto=thin"),
                      ("-g", "-funique-internal-linkage-names")):
            with self.subTest(flags):
                main = self.agree(sp.INLINING, *FOR_PROFILING, *flags)["main"]
                (mix,) = main.inlined.values()
                self.assertEqual(len(mix.inlined), 2)
                self.assertEqual(sorted(main.targets.values()), [1, 100, 900])

    def test_flow_sensitive_discriminators(self):
        self.agree(sp.INLINING, *FOR_PROFILING, "-g", "-mllvm", "-enable-fs-discriminator")
        self.assertIn("__llvm_fs_discriminator__", harness.symbols(self.program))

    def test_cxx(self):
        functions = self.agree(sp.SHAPES, *FOR_PROFILING, "-g", "-fno-rtti")
        self.assertEqual(functions["_ZNK6shapes6Square4areaEi"].calls, 500)


class Compiler(sp.TestCase):
    def remarks(self):
        return self.execute(harness.tool(sp.CLANG), "--target=aarch64-linux-gnu", *FOR_PROFILING,
                            f"-fprofile-sample-use={self.profile('llvm')}", "-g", "-c",
                            "-Rpass-analysis=sample-profile", "-Rpass=.*", "-Werror",
                            "-fno-caret-diagnostics", self.traced_source()).stderr

    def test_swaps_and_compares_are_what_the_program_reports(self):
        self.trace(sp.SORT, *FOR_PROFILING, "-g", compiler=sp.CLANG, arguments=[200])
        remarks = self.remarks()
        swap, compare = (
            max(map(int, re.findall(rf":{line_of(sp.SORT, text)}:\d+: remark: Applied (\d+)",
                                    remarks)))
            for text in ("values[i] = values[i - 1]", "if (values[i] <"))
        self.assertEqual(swap, int(self.flow.output.split()[0]))
        self.assertAlmostEqual(compare, max(sp.executed(self.flow).values()), delta=compare / 50)

    def test_the_hot_target_of_an_indirect_call_is_promoted(self):
        self.trace(sp.INLINING, *FOR_PROFILING, "-g", compiler=sp.CLANG)
        self.assertRegex(self.remarks(), "Promote indirect call to often with count 900")

    def test_what_ran_inlined_is_inlined_again(self):
        self.trace(sp.INLINING, *FOR_PROFILING, "-g", compiler=sp.CLANG)
        self.assertRegex(self.remarks(), r"'mix' inlined into 'main' .*\(cost=always\): preinliner")

    def test_pseudo_probes_are_refused(self):
        self.trace(sp.INLINING, "-O2", "-g", "-fpseudo-probe-for-profiling", compiler=sp.CLANG)
        self.assertFalse(self.profile("llvm", status="failure").exists())
        self.assertIn("--format llvm-profgen", self.done.stderr)
