# SPDX-License-Identifier: GPL-2.0
"""Where perf with our module finds the kernel, its modules and the vdso."""
import lzma
import os

import test_images as images
from support.handmade import TURNS, Recording, atoms, elf, loop, trace
from test_images import BASE, ID, MODULE, OTHER_ID, TEXT, app, cached, kernel, module


class Places(images.KernelCase):
    ko = images.Modules.ko

    def assert_ran(self, length, made, *options):
        """The loop of `length` was decoded, or for 0 nothing was. Returns what perf said."""
        path = made.save(self.tmp / "perf.data") if isinstance(made, Recording) else made
        done = self.perf("script", "-i", path, "--itrace=i", "-F", "period", *options,
                         status=0 if length else "failure")
        self.assertEqual(sum(map(int, done.stdout.split())), TURNS * length, done.stderr)
        return done.stderr

    def test_vdso(self):
        self.assertIn("[vdso]", self.assert_ran(0, app("[vdso]")))
        self.put(f".debug/{cached(ID, '/vdso')}", elf(loop(3), build_id=ID))
        self.assert_ran(3, app("[vdso]"))

    def test_a_cut_copy_is_named_and_passed_over(self):
        whole = elf(loop(4), build_id=ID)
        self.put(f".debug/{cached(ID)}", whole[:-1])
        self.assertIn("is cut short", self.assert_ran(0, app()))
        self.assert_ran(4, app(self.put("app", whole)))

    def test_vdso_without_a_build_id(self):
        self.put("root/[vdso]", elf(loop(3)))
        self.assert_ran(3, app("[vdso]", b""), "--symfs", "root")

    def test_file_that_is_not_elf(self):
        self.assert_ran(3, app(self.put("base.apk", bytes(0x1000) + loop(3)), b""))

    def test_inject_does_not_wait_for_a_fifo(self):
        os.mkfifo(self.tmp / "fifo")
        made = app(self.put("app", elf(loop(3), build_id=ID))).map(self.tmp / "fifo", 0x1000)
        made.run(trace(0x1000)).save(self.tmp / "perf.data")
        done = self.perf("inject", "-i", "perf.data", "-o", "out", "--itrace=il", timeout=60)
        self.assertIn("fifo cannot be read: it is not a regular file", done.stderr)

    def test_vmlinux(self):
        for n, place in enumerate(("vmlinux", f".debug/{cached(ID)}")):
            self.put(f"root{n}/{place}", self.vmlinux(3 + n))
            self.assert_ran(3 + n, kernel(), "--symfs", f"root{n}")
        self.assert_ran(5, kernel(anchor="_stext"), "-k", self.put("k", self.vmlinux(5)))

    def test_another_kernel(self):
        said = self.assert_ran(0, kernel(), "-k", self.put("k", self.vmlinux(3, OTHER_ID)))
        self.assertIn("another build", said)

    def test_recorded_kcore_comes_first(self):
        kernel().save(self.tmp / "made/data")
        self.kcore("made/kcore_dir", bytes(0x1100) + loop(4), TEXT - 0x1000)
        self.assert_ran(4, "made")
        self.assert_ran(4, "made", "-k", self.put("k", self.vmlinux(3)))

    def test_cached_kcore(self):
        self.kcore(f".debug/[kernel.kcore]/{ID.hex()}/2025010100000000", bytes(0x100) + loop(4),
                   TEXT, f"{TEXT:x} T _text\n{TEXT + 0x100:x} T _stext\n")
        self.assert_ran(4, kernel())

    def test_code_made_at_run_time(self):
        name = "bpf_prog_1234_count"
        Recording().ksymbol(name, BASE, 12).run(trace(BASE, level=1)).save(self.tmp / "made/data")
        self.kcore("made/kcore_dir", loop(3), BASE, f"{BASE:x} t {name}\t[bpf]\n")
        self.assert_ran(3, "made")

    def test_modules(self):
        code, steps = self.ko("1: nop\nb 1b\n"), atoms("E" * TURNS)
        self.put(f"root/{MODULE}.xz", lzma.compress(code))
        self.assert_ran(2, module(steps, MODULE + ".xz"), "--symfs", "root")
        self.assert_ran(0, module(steps))
        self.put(f".debug/{cached(ID)}", code)
        self.assert_ran(2, module(steps))
