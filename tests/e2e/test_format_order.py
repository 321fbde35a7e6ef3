# SPDX-License-Identifier: GPL-2.0
"""--format order and startup-order: lld takes them, and the program touches fewer pages."""
from support import source_profiles as sp

# One function in 16 runs, and sixteen fill a page. Those that run in the loop are called in turn.
FUNCTIONS = 256
EARLY, HOT = [*range(240, 0, -32)], [*range(0, 256, 32)]
SOURCE = "".join(f"""__attribute__((noinline)) void f{n}(void)
    {{ __asm__ volatile(".rept 62; nop; .endr; // {n}"); }}\n""" for n in range(FUNCTIONS)) + f"""
    __attribute__((noinline)) void work(void) {{ {"".join(f"f{n}();" for n in HOT)} }}
    int main(void)
    {{
        {"".join(f"f{n}();" for n in EARLY)}
        for (int i = 0; i < 100; i++) work();
        return 0;
    }}"""
FLAGS = "-O2", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--build-id"


class Order(sp.TestCase):
    def pages(self, least=1):
        return len({address >> 12 for address, count in sp.executed(self.flow).items()
                    if count >= least})

    def relink(self, form):
        self.trace(SOURCE, *FLAGS, compiler=sp.CLANG)
        self.assertGreaterEqual(self.pages(), 16)
        order = self.profile(form)
        self.trace(SOURCE, *FLAGS, f"-Wl,--symbol-ordering-file={order}", "-Wl,--fatal-warnings",
                   compiler=sp.CLANG)
        self.assertLessEqual(self.pages(), 4)  # two of them for the PLT and .init
        return [name for name in order.read_text().split() if name[1:].isdigit() or name == "work"]

    def test_by_call_graph(self):
        names = self.relink("order")
        self.assertEqual(names[:9], ["work", *(f"f{n}" for n in HOT)])
        self.assertEqual(set(names[9:]), {f"f{n}" for n in EARLY})
        self.assertLessEqual(self.pages(100), 2)

    def test_by_first_run(self):
        self.assertEqual(self.relink("startup-order"),
                         [*(f"f{n}" for n in EARLY), "work", *(f"f{n}" for n in HOT)])

    def test_a_stripped_program_is_refused(self):
        self.trace(sp.INLINING, "-O2", "-s")
        for form in "order", "startup-order":
            self.assertFalse(self.profile(form, status="failure").exists())
            self.assertIn("Give its unstripped file to --binary", self.done.stderr)
