# SPDX-License-Identifier: GPL-2.0
"""Every count reaches the profile, however the program was built; or the command says why not."""
import re

from support import harness
from support import source_profiles as sp

MAIN = """int other(int);
int main(void)
{
    int sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += other(i);
    return sum < 0;
}
"""
OTHER = """volatile int v;
#define S(i) if (v & (i)) v++; else if (v > 99) v -= 3;
static inline void step(int i)
{
    switch (v & 3) { case 0: S(1) break; case 1: S(2) S(4) break; default: S(i) }
}
int other(int n)
{
    for (int i = 0; i < n % 7; i++)
        step(i);
    return v & 1;
}
"""
SPLIT = """#include <stdio.h>
extern volatile int v;
__attribute__((noinline)) void hot(int i)
{
    if (v < 0) {
        printf("never %d", i);
        puts("really");
    }
    v = i;
}
int main(void) { for (int i = 0; i < 1000; i++) hot(i); return 0; }
"""
CLANG = (sp.CLANG, "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-Wl,--build-id",
         "-Wno-unused-command-line-argument")
PROFILING = *CLANG, "-g", "-fdebug-info-for-profiling"
GCC = harness.A64_GCC, "-g"


class Reach(sp.TestCase):
    def build(self, compiler, *flags, other_flags=(), main=MAIN):
        (self.tmp / "m.c").write_text(main)
        (self.tmp / "o.c").write_text(OTHER)
        for words in (("-c", "m.c"), ("-c", "o.c", *other_flags), ("m.o", "o.o", "-o", "app")):
            self.execute(harness.tool(compiler), "-O2", *flags, *words)
        self.program = self.tmp / "app"
        self.recording = harness.record(harness.run_program(self.program)).path

    def whole(self):
        text = self.profile("llvm", "--strict").read_text()
        self.assertRegex(self.done.stderr, r"99.9% of the instructions counted in app reached")
        return text

    def short(self):
        """What --strict says of a profile that is written without it."""
        self.assertIn("main", sp.read_llvm(self.profile("llvm").read_text()))
        (self.tmp / "llvm").unlink()
        self.assertFalse(self.profile("llvm", "--strict", status="failure").exists())
        return self.done.stderr

    def test_discriminators_of_more_than_24_bits(self):
        self.build(*PROFILING, "-mllvm", "-enable-fs-discriminator")
        other = sp.read_llvm(self.whole())["other"]
        self.assertEqual(other.calls, 1000)
        (step, *_) = other.inlined.values()
        self.assertGreater(max(discriminator for _, discriminator in step.lines), 1 << 24)

    def test_split_dwarf_loose_and_packaged(self):
        for compiler in (*PROFILING, "-gdwarf-5"), (*PROFILING, "-gdwarf-4"), (*GCC, "-gdwarf-4"):
            with self.subTest(compiler):
                self.build(*compiler)
                plain = self.whole()
                self.assertIn(" step:", plain)
                self.build(*compiler, "-gsplit-dwarf")
                self.assertEqual(self.whole(), plain)
                self.execute(harness.tool("llvm-dwp-19"), "m.dwo", "o.dwo", "-o", "app.dwp")
                for name in "m.dwo", "o.dwo":
                    (self.tmp / name).unlink()
                self.assertEqual(self.whole(), plain)
                (self.tmp / "app.dwp").unlink()

    def test_dwarf_packed_by_zstd(self):
        self.build(*PROFILING)
        plain = self.whole()
        self.build(*PROFILING, "-gz=zstd", "-gsplit-dwarf")
        self.assertEqual(self.whole(), plain)

    def test_a_missing_dwo_is_named(self):
        self.build(*PROFILING, "-gsplit-dwarf")
        (self.tmp / "o.dwo").unlink()
        self.assertRegex(self.short(), r"\d% ran in code whose .dwo file was not found.* o\.dwo")

    def test_an_object_without_line_tables(self):
        self.build(*GCC, other_flags=["-g0"])
        said = float(re.findall(r"([\d.]+)% ran in code without line tables, such as other",
                                self.short())[0])
        counts, symbols = sp.executed(harness.run_program(self.program)), self.symbol_sizes()
        other = sum(counts[address] for address in range(*symbols["other"], 4))
        self.assertAlmostEqual(said, 100 * other / counts.total(), delta=0.1)

    def symbol_sizes(self):
        rows = map(str.split, self.execute("readelf", "-sW", self.program).stdout.splitlines())
        return {row[7]: (int(row[1], 16), int(row[1], 16) + int(row[2]))
                for row in rows if len(row) == 8 and row[3] == "FUNC"}

    def test_line_tables_alone_have_no_first_lines(self):
        self.build(*CLANG, "-gline-tables-only")
        self.assertFalse(self.profile("llvm", status="failure").exists())
        self.assertIn("Build with -fdebug-info-for-profiling", self.done.stderr)
        self.assertIn("DA:6,1000\n", self.profile("lcov").read_text())

    def test_a_function_whose_cold_part_comes_first(self):
        (self.tmp / "old").write_text("hot:4400000:100000\n 1: 100000\n 2: 100000\n 3: 0\n 4: 0\n"
                                      " 6: 100000\n 7: 100000\n")
        self.build(*PROFILING, "-fprofile-sample-use=old", "-fsplit-machine-functions", "-mllvm",
                   "-mfs-psi-cutoff=0", "-mllvm", "-mfs-count-threshold=2000", main=SPLIT)
        self.assertIn("hot.cold", harness.symbols(self.program))
        functions = sp.read_llvm(self.profile("llvm").read_text())
        self.assertEqual(functions["hot"].calls, 1000)
        self.assertEqual(list(functions["main"].targets.values()), [1000])

    def test_nops_at_the_entry_as_in_a_kernel(self):
        for flags in (("-fpatchable-function-entry=2",),
                      ("-fpatchable-function-entry=4,2", "-mbranch-protection=standard")):
            with self.subTest(flags):
                self.build(*GCC, *flags)
                functions = sp.read_llvm(self.whole())
                self.assertEqual((functions["other"].calls, [*functions["main"].targets.values()]),
                                 (1000, [1000]))
                self.assertEqual(sp.Gcov(self.profile("gcc").read_bytes()).ran["other"].calls, 1000)
                self.assertIn("FNDA:1000,other\n", self.profile("lcov").read_text())
