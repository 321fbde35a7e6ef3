# SPDX-License-Identifier: GPL-2.0
"""Where binaries are looked for, and which files are refused."""
import gzip
import lzma
import os

from support import handmade, harness
from support.handmade import RELEASE, Recording, address, atoms, elf, loop, trace, zstd

ID, OTHER_ID = bytes(range(1, 21)), bytes(range(101, 121))
APP, START = "/nowhere/bin/app", 0x400000
KERNEL, TEXT = "[kernel.kallsyms]", 0xFFFFA12345600000
MODULE, BASE = f"/lib/modules/{RELEASE}/kernel/my-driver.ko", 0xFFFFA12340000000


def app(path=APP, build_id=ID):
    return Recording().map(path, START, build_id).run(trace(START))


def cached(build_id, file="/elf"):
    return f".build-id/{build_id.hex()[:2]}/{build_id.hex()[2:]}{file}"


class Programs(handmade.TestCase):
    def test_recorded_path(self):
        path = self.put("app", elf(loop(3), build_id=ID))
        self.assert_loop(self.info(app(path)), 3)
        self.assert_loop(self.info(app(path, build_id=b"")), 3)
        self.assert_loop(self.info(app(f"{path} (deleted)")), 3)

    def test_a_deleted_file_needs_a_build_id(self):
        path = f"{self.put('app', elf(loop(3)))} (deleted)"
        self.assert_lacks(self.info(app(path, build_id=b"")), path)

    def test_symfs_replaces_the_root(self):
        path = self.put("app", elf(loop(3), build_id=ID))
        (self.tmp / "root").mkdir()
        self.assert_lacks(self.info(app(path), "--symfs", "root"), path)
        self.put(f"root/{path}", elf(loop(4), build_id=ID))
        self.assert_loop(self.info(app(path), "--symfs", "root"), 4)

    def test_flat_symfs_needs_a_build_id(self):
        self.put("root/app", elf(loop(4), build_id=ID))
        self.assert_loop(self.info(app(), "--symfs", "root"), 4)
        self.assert_lacks(self.info(app(build_id=b""), "--symfs", "root"), APP)

    def test_every_layout_of_the_cache(self):
        layouts = [cached(ID), cached(ID, ""), f"{APP}/{ID.hex()}/elf", f"{APP}/{ID.hex()}"]
        for n, layout in enumerate(layouts):
            with self.subTest(layout):
                self.put(f"cache{n}/{layout}", elf(loop(2 + n), build_id=ID))
                self.assert_loop(self.info(app(), "--buildid-dir", f"cache{n}"), 2 + n)

    def test_which_cache(self):
        for length, directory in enumerate([".debug", "perfs", "root/.debug"], 2):
            self.put(f"{directory}/{cached(ID)}", elf(loop(length), build_id=ID))
        self.assert_loop(self.info(app()), 2)
        self.assert_loop(self.info(app(), env={"PERF_BUILDID_DIR": "perfs"}), 3)
        self.assert_loop(self.info(app(), "--symfs", "root"), 4)

    def test_vdso(self):
        self.assert_lacks(self.info(app("[vdso]")), "[vdso]")
        self.put(f".debug/{cached(ID, '/vdso')}", elf(loop(3), build_id=ID))
        self.assert_loop(self.info(app("[vdso]")), 3)

    def test_short_build_ids_may_be_padded(self):
        short, padded = ID[:16], ID[:16] + bytes(4)
        self.put(f"a/{cached(short)}", elf(loop(3), build_id=short))
        self.put(f"b/{cached(padded)}", elf(loop(4), build_id=short))
        self.assert_loop(self.info(app(build_id=padded), "--buildid-dir", "a"), 3)
        self.assert_loop(self.info(app(build_id=short), "--buildid-dir", "b"), 4)

    def test_another_build_is_never_used(self):
        for build_id in OTHER_ID, ID[:16], b"":
            with self.subTest(build_id):
                path = self.put("app", elf(loop(3), build_id=build_id))
                report = self.info(app(path))
                self.assert_lacks(report, path, "wrong_build_id")
                self.assertIn(f"{path} has another build ID", report["stderr"])

    def test_search_goes_on_past_another_build(self):
        self.put(f".debug/{cached(ID)}", elf(loop(3), build_id=OTHER_ID))
        self.assert_loop(self.info(app(self.put("app", elf(loop(4), build_id=ID)))), 4)

    def test_a_cut_copy_is_named_and_passed_over(self):
        whole = elf(loop(4), build_id=ID)
        for size in 100, 180, len(whole) - 1:
            cut = self.put(f".debug/{cached(ID)}", whole[:size])
            report = self.info(app())
            self.assert_lacks(report, APP)
            self.assertIn(f"{cut} is cut short", report["stderr"])
            self.assertIn("100% of the trace", report["stderr"])
            self.assert_loop(self.info(app(self.put("app", whole))), 4)

    def test_two_builds_of_one_path(self):
        path = self.put("app", elf(loop(3), build_id=ID))
        report = self.info(app(path, OTHER_ID).identify(str(path), ID, 2))
        self.assert_loop(report, 3)
        self.assertIn(f"several builds of {path}", report["stderr"])
        self.assertEqual(self.info(app(path).identify(str(path), ID, 2))["stderr"], "")

    def test_a_file_that_nothing_vouches_for_is_marked(self):
        path = self.put("app", elf(loop(3), build_id=ID))
        for build_id in ID, b"":
            app(path, build_id).save(self.tmp / "perf.data")
            self.assertEqual("unchecked" in self.cs_etm("info").stdout, not build_id)

    def test_another_architecture_is_never_used(self):
        path = self.put("libc.so.6", elf(loop(3), build_id=OTHER_ID, machine=handmade.EM_X86_64))
        self.assert_lacks(self.info(app(path, build_id=b"")), path)
        self.assert_lacks(self.info(app(path)), path)

    def test_jit_image_bears_the_machine_of_perf_inject(self):
        path = self.put("jitted-700-1.so", elf(loop(3), machine=handmade.EM_X86_64))
        self.assert_loop(self.info(app(path, build_id=b"")), 3)

    def test_named_binary_is_matched_by_build_id_or_else_by_name(self):
        for name, build_id, status in ("twin", ID, 0), ("app", b"", 0), ("twin", b"", 1):
            with self.subTest(name, build_id=build_id):
                app(build_id=build_id).save(self.tmp / "perf.data")
                path = self.put(f"given/{name}", elf(loop(3), build_id=ID))
                self.cs_etm("profile", "--binary", path, "--format", "bolt", "-o", "out",
                            status=status)

    def test_files_without_code(self):
        os.mkfifo(self.tmp / "fifo")
        whole = elf(loop(3))
        for path in (self.tmp / "fifo", "/dev/zero", self.tmp, self.put("empty", b""),
                     self.put("text", "#!/bin/sh\n" * 999), self.put("cut", whole[:0x800])):
            with self.subTest(path):
                self.assert_lacks(self.info(app(path, build_id=b"")), path)

    def test_debug_file_has_no_code(self):
        program = harness.compile_program(".globl _start\n_start: nop\nb _start\n", "-g", "-static",
                                          "-nostdlib", f"-Wl,--build-id=0x{ID.hex()}", suffix=".s")
        start = harness.symbols(program)["_start"]
        made = Recording().map(APP, START, ID, offset=0).run(trace(start))
        copy = self.put(f"root/{APP}", program.read_bytes())
        self.assert_loop(self.info(made, "--symfs", "root"), 2)
        self.execute(harness.tool("aarch64-linux-gnu-objcopy"), "--only-keep-debug", copy)
        self.assert_lacks(self.info(made, "--symfs", "root"), APP)

    def test_elf32(self):
        program = harness.compile_program(
            ".arm\n.globl _start\n_start: nop\nnop\nb _start\n", "-static", "-nostdlib",
            f"-Wl,--build-id=0x{ID.hex()},-Ttext-segment={START:#x}", suffix=".s",
            compiler=harness.A32_GCC)
        a32 = bytearray(trace(harness.symbols(program)["_start"]))
        a32[-handmade.TURNS - 1] &= ~0x10
        self.assert_loop(self.info(Recording().map(program, START, ID, offset=0).run(a32)), 3)


class KernelCase(handmade.TestCase):
    def vmlinux(self, length, build_id=ID):
        """Linked elsewhere than it ran. The loop is at _stext, 0x100 past _text."""
        source = (f'.section .head.text,"ax"\n.globl _text, _stext\n_text: .space 0x100\n.text\n'
                  f"_stext: .fill {length - 1}, 4, 0xd503201f\nb _stext\n")
        return harness.compile_program(
            source, "-static", "-nostdlib", f"-Wl,-e,_text,--build-id=0x{build_id.hex()}",
            "-Wl,--section-start=.head.text=0xffff800080000000,-Ttext=0xffff800080000100",
            suffix=".s").read_bytes()

    def kcore(self, directory, code, at, kallsyms=f"{TEXT:x} T _text\n", modules=""):
        self.put(f"{directory}/kallsyms", kallsyms)
        self.put(f"{directory}/modules", modules)
        self.put(f"{directory}/kcore", elf(code, at, kind=handmade.ET_CORE))


def kernel(build_id=ID, anchor="_text"):
    start = TEXT + 0x100 * (anchor == "_stext")
    return Recording().map_kernel(KERNEL, start, build_id, anchor).run(trace(TEXT + 0x100, level=1))


class Kernel(KernelCase):
    def test_kaslr_from_either_anchor_even_if_stripped(self):
        path = self.put("k", self.vmlinux(3))
        for _ in range(2):
            self.assert_loop(self.info(kernel(), "--vmlinux", path), 3)
            self.assert_loop(self.info(kernel(anchor="_stext"), "--vmlinux", path), 3)
            self.execute(harness.tool("aarch64-linux-gnu-strip"), path)

    def test_usual_places(self):
        places = ["vmlinux", "boot/vmlinux", f"boot/vmlinux-{RELEASE}", f".debug/{cached(ID)}",
                  f"lib/modules/{RELEASE}/build/vmlinux", f"usr/lib/debug/boot/vmlinux-{RELEASE}"]
        for n, place in enumerate(places):
            with self.subTest(place):
                self.put(f"root{n}/{place}", self.vmlinux(3))
                self.assert_loop(self.info(kernel(), "--symfs", f"root{n}"), 3)

    def test_missing_or_another_build(self):
        report = self.info(kernel())
        self.assert_lacks(report, KERNEL)
        self.assertIn("--vmlinux", report["stderr"])
        path = self.put("k", self.vmlinux(3, OTHER_ID))
        self.assert_lacks(self.info(kernel(), "--vmlinux", path), KERNEL, "wrong_build_id")

    def test_nothing_unchecked_stands_in_for_vmlinux(self):
        self.put("vmlinux", self.vmlinux(3))
        self.assert_loop(self.info(kernel(b"")), 3)
        self.assert_lacks(self.info(kernel(b""), "--vmlinux", self.put("k", "junk")), KERNEL)

    def test_recorded_kcore_comes_first_if_it_is_of_that_boot(self):
        kernel().save(self.tmp / "made/data")
        options = "--vmlinux", self.put("k", self.vmlinux(3))
        self.kcore("made/kcore_dir", bytes(0x1100) + loop(4), TEXT - 0x1000)
        self.assert_loop(self.info("made", *options), 4)
        self.put("made/kcore_dir/kallsyms", f"{TEXT - 0x1000:x} T _text\n")
        self.assert_loop(self.info("made", *options), 3)

    def test_cached_kcore_of_the_right_boot(self):
        cache = f".debug/[kernel.kcore]/{ID.hex()}"
        self.put(f".debug/{cached(ID)}", self.vmlinux(3))
        self.kcore(f"{cache}/2025010100000000", loop(4), TEXT + 0x100)
        self.kcore(f"{cache}/2025020200000000", loop(5), TEXT + 0x100, f"{TEXT + 8:x} T _text\n")
        self.assert_loop(self.info(kernel()), 4)

    def test_code_made_at_run_time(self):
        name = "bpf_prog_1234_count"
        made = Recording().ksymbol(name, BASE, 12).run(trace(BASE, level=1))
        made.save(self.tmp / "made/data")
        self.kcore("made/kcore_dir", loop(3), BASE, f"{BASE:x} t {name}\t[bpf]\n")
        self.assert_loop(self.info("made"), 3)
        self.kcore("made/kcore_dir", loop(3), BASE)  # copied before the program was loaded
        self.assertEqual(self.info("made")["instructions"], 0)


SPLIT_LOOP = """
    .text
top: nop
    b far
    .section .init.text, "ax"
    .space 100
    .section .text.unlikely, "ax"
    .balign 64
far: nop
    cbz x0, top
"""
SPLIT_TRACE = atoms("EE" * handmade.TURNS)


def module(steps=SPLIT_TRACE, path=MODULE, start=BASE):
    return Recording().map_kernel(path, BASE, ID).run(trace(start, steps, level=1))


class Modules(KernelCase):
    def ko(self, source=SPLIT_LOOP, build_id=ID):
        note = f'.section .note.gnu.build-id, "a", %note\n.long 4, 20, 3\n.asciz "GNU"\n' \
               f".byte {', '.join(map(str, build_id))}\n"
        return harness.compile_program(source + note, "-c", suffix=".s").read_bytes()

    def ran(self, made, source):
        self.put(f"root/{MODULE}", self.ko(source))
        return self.info(made, "--symfs", "root")

    def test_sections_are_laid_out_and_branches_relocated(self):
        self.assert_loop(self.ran(module(), SPLIT_LOOP), 4)
        self.assert_loop(self.ran(module(start=BASE + 64), SPLIT_LOOP), 4)

    def test_compressed(self):
        for suffix, pack in (".gz", gzip.compress), (".xz", lzma.compress), (".zst", zstd):
            with self.subTest(suffix):
                packed = pack(self.ko(SPLIT_LOOP + ".data\n.space 1000000\n"))
                made = module(path=MODULE + suffix)
                self.put(f"root{suffix}/{MODULE}{suffix}", packed)
                self.assert_loop(self.info(made, "--symfs", f"root{suffix}"), 4)
                self.put(f"root{suffix}/{MODULE}{suffix}", packed[:-20])
                self.assert_lacks(self.info(made, "--symfs", f"root{suffix}"), MODULE + suffix)

    def test_found_by_its_name(self):
        self.put(f"root/{MODULE}.xz", lzma.compress(self.ko()))
        self.assert_loop(self.info(module(path="[my_driver]"), "--symfs", "root"), 4)

    def test_another_build(self):
        self.put(f"root/{MODULE}", self.ko(build_id=OTHER_ID))
        self.assert_lacks(self.info(module(), "--symfs", "root"), MODULE, "wrong_build_id")

    def assert_gap_at_the_start(self, first_instruction):
        """Decoding stops at once, and resumes at the next address, in a loop of 2."""
        source = f".text\n1: {first_instruction}\n.text\n2: nop\nb 2b\n"
        steps = atoms("EEE") + address(BASE + 4) + atoms("E" * handmade.TURNS)
        report = self.ran(module(steps), source)
        self.assertEqual((report["instructions"], len(report["losses"])), (2 * handmade.TURNS, 1))

    def test_call_into_the_kernel_is_not_a_branch_to_itself(self):
        self.assert_gap_at_the_start("bl printk")

    def test_static_key_may_be_a_branch(self):
        self.assert_gap_at_the_start('nop\n.section __jump_table, "aw"\n'
                                     ".long 1b - ., 2f - .\n.quad key - .")

    def test_alternative_may_remove_a_branch(self):
        self.assert_gap_at_the_start('b .\n.section .altinstructions, "a"\n'
                                     ".long 1b - ., patcher - .\n.short 7\n.byte 4, 0")

    def test_kcore_comes_first_if_the_module_was_there(self):
        module().save(self.tmp / "made/data")
        self.put(f"root/{MODULE}", self.ko())
        for at, length in (BASE, 6), (BASE + 0x10000, 4):
            self.kcore("made/kcore_dir", loop(3), BASE,
                       modules=f"my_driver 4096 0 - Live {at:#x} (O)\n")
            self.assert_loop(self.info("made", "--symfs", "root"), length)
