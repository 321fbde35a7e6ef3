# SPDX-License-Identifier: GPL-2.0
"""A kernel's patches to itself, on a kernel of a few lines. tests/kernellab has a real one."""
import gzip
import struct

from support import handmade, harness
from support.handmade import RELEASE, SYNC, Recording, address, atoms, elf, trace
from tracelab import machines
from tracelab.perfdata import AUXTRACE_INFO, record

ID, OTHER_ID, MODULE_ID = bytes(range(1, 21)), bytes(range(101, 121)), bytes(range(31, 51))
LINKED, TEXT = 0xFFFF800080000000, 0xFFFFA12345600000
FAR, ALIAS = TEXT - (1 << 30), 0xFFFFFFFFFF5F4000
MODULES = f"/lib/modules/{RELEASE}"

MACROS = r"""
.macro function name
    .globl \name
    .type \name, %function
\name:
.endm
.macro alternative old, new, feature
661: \old
    .subsection 1
662: \new
    .previous
    .pushsection .altinstructions, "a"
    .long 661b - ., 662b - .
    .short \feature
    .byte 4, 4
    .popsection
.endm
.macro jump_if key, target
663: nop
    .pushsection __jump_table, "aw"
    .balign 8
    .long 663b - ., \target - .
    .quad \key - .
    .popsection
.endm
"""
KERNEL = MACROS + r"""
.section .head.text, "ax"
.globl _text, _stext, _etext, _end, __alt_instructions, __alt_instructions_end, key
.globl __start___jump_table, __stop___jump_table, __entry_tramp_text_start, __entry_tramp_text_end
_text: .quad 0, 0, _end - _text, 0, 0, 0, 0
    .ascii "ARM\x64\0\0\0\0"
.section .altinstructions, "a"
__alt_instructions:
.section __jump_table, "aw"
__start___jump_table:
.text
_stext:
function main
    blr x1
back: b main
function featured
    alternative nop, "b 1f", 5
    ret
1:  alternative "add x0, x0, 1", "add x0, x0, 2", 5
    ret
function rewritten
2:  b 1f
    .pushsection .altinstructions, "a"
    .long 2b - ., alt_cb_patch_nops - .
    .short 0x8006
    .byte 4, 0
    .popsection
    add x0, x0, 3
1:  ret
function keyed
    jump_if key, 1f
    ret
1:  b warn
function either
    jump_if other_key, warn
    b calm
function traceable
    nop
    nop
    ret
function ftrace_caller
    ret
function calm
    ret
function warn
    ret
function alt_cb_patch_nops
    .rept 40
    alternative nop, isb, 9
    jump_if other_key, alt_cb_patch_nops
    .endr
.balign 0x800
function vectors
    .space 0x404
from_program: b main
.size vectors, 0x800
.balign 0x1000
__entry_tramp_text_start:
    .space 0x400
    isb
    isb
    ret
.balign 0x1000
    .space 0x400
    isb
    ret
.balign 0x1000
__entry_tramp_text_end:
_etext:
.section .altinstructions
__alt_instructions_end:
.section __jump_table
__stop___jump_table:
.data
key: .quad 0
other_key: .quad 0
_end:
"""
MODULE = MACROS + r"""
.text
function work
    jump_if key, 1f
    b warn
1:  bl calm
    b helper
.section .exit.text, "ax"
function cleanup_module
    ret
.section .plt, "ax"
.byte 0
.section .text.late, "ax"
.balign 4
function late
    b warn
.section .modinfo, "a"
.asciz "depends=library"
"""
LIBRARY = MACROS + "nop\nfunction helper\nret\n"


def build_id_note(build_id):
    return (f'.section .note.gnu.build-id, "a", %note\n.long 4, 20, 3\n.asciz "GNU"\n'
            f".byte {', '.join(map(str, build_id))}\n")


def vmlinux(build_id=ID):
    return harness.compile_program(
        KERNEL, "-static", "-nostdlib", f"-Wl,-e,_text,--build-id=0x{build_id.hex()}",
        f"-Wl,-Ttext-segment={LINKED:#x},--section-start=.head.text={LINKED + 0x1000:#x}",
        f"-Wl,-Ttext={LINKED + 0x2000:#x},--section-start=.note.gnu.build-id={LINKED + 0x1100:#x}",
        suffix=".s", name="vmlinux")


class KernelCase(handmade.TestCase):
    def setUp(self):
        linked = harness.symbols(vmlinux())
        self.at = {name: at - linked["_text"] + TEXT for name, at in linked.items()}

    def call(self, function, its_atoms):
        """One turn of main."""
        start = self.at.get(function, function)
        return (atoms("E") + address(start) + atoms(its_atoms) + address(self.at["back"])
                + atoms("E"))

    def sync(self):
        return SYNC + b"\x85" + address(self.at["main"])[1:] + b"\x31"

    def recording(self, *steps, start=None, build_id=ID):
        made = Recording().map_kernel("[kernel.kallsyms]", TEXT, build_id, "_text", size=1 << 20)
        made.map_kernel(f"{MODULES}/driver.ko", FAR, MODULE_ID)
        made.map_kernel(f"{MODULES}/library.ko", FAR + 0x10000)
        return made.run(trace(start or self.at["main"], b"".join(steps), level=1))

    def listing(self, made, *options):
        """What ran outside main, as "FUNCTION: INSTRUCTION", and "gap" for a gap."""
        path = made.save(self.tmp / "perf.data") if isinstance(made, Recording) else made
        options = options or ("-k", vmlinux())
        outputs = {self.cs_etm("trace", "--insns", "-i", path, *options, *more).stdout
                   for more in (["-j1"], ["-j3"], ["--engine", "opencsd"])}
        self.assertEqual(len(outputs), 1, outputs)
        lines = []
        for line in outputs.pop().splitlines():
            place, _, text = line.partition("\t")
            if "-- gap" in line and "trace stops" not in line:
                lines.append("gap")
            elif text and " main+" not in place and " back+" not in place:
                lines.append(f"{place.split()[-2].partition('+')[0]}: {text.split(' #0xf')[0]}")
        return lines

    def image(self):
        self.execute(harness.tool("aarch64-linux-gnu-objcopy"), "-O", "binary", vmlinux(),
                     self.tmp / "binary")
        return (self.tmp / "binary").read_bytes()

    def system_map(self):
        return self.execute(harness.tool("aarch64-linux-gnu-nm"), "-n", vmlinux()).stdout

    def with_kcore(self, made):
        made.save(self.tmp / "made/data")
        self.put("made/kcore_dir/kcore", elf(self.image(), TEXT, kind=handmade.ET_CORE))
        self.put("made/kcore_dir/kallsyms", "".join(
            f"{at:x} T {name}\n" for name, at in self.at.items() if name.isidentifier()))
        return self.tmp / "made"


OFF, ON = ["keyed: nop", "keyed: ret"], ["keyed: b", "keyed: b", "warn: ret"]
FEATURED = ["featured: b", "featured: add x0, x0, #2", "featured: ret"]


class Patches(KernelCase):
    def test_an_alternative_settles_the_others_of_its_feature(self):
        self.assertEqual(self.listing(self.recording(self.call("featured", "E"))),
                         ["featured: nop", "featured: ret"])
        self.assertEqual(self.listing(self.recording(self.call("featured", "EE"))), FEATURED)

    def test_a_callback_removes_a_branch(self):
        self.assertEqual(self.listing(self.recording(self.call("rewritten", "E"))),
                         ["rewritten: nop", "rewritten: add x0, x0, #3", "rewritten: ret"])

    def test_a_key_flips_and_flips_back(self):
        off, on = (self.call("keyed", its_atoms) * 2 + self.sync() for its_atoms in ("E", "EEE"))
        self.assertEqual(self.listing(self.recording(off, on, off)), OFF * 2 + ON * 2 + OFF * 2)

    def test_a_key_flips_between_buffers(self):
        made = self.recording(self.call("keyed", "EEE") * 2)
        made.run(trace(self.at["main"], self.call("keyed", "E") * 2, level=1))
        self.assertEqual(self.listing(made), ON * 2 + OFF * 2)

    def test_one_stray_excerpt_flips_no_key(self):
        off = self.call("keyed", "E") * 2 + self.sync()
        path = self.recording(off, self.call("keyed", "EEE"), self.sync(), off).save(self.tmp / "p")
        shown = self.cs_etm("trace", "-i", path, "-k", vmlinux()).stdout
        self.assertEqual((shown.count("contradicts"), shown.count("warn")), (1, 0), shown)

    def test_calls_that_the_trace_does_not_settle_are_a_gap(self):
        report = self.info(self.recording(self.call("either", "EE")), "-k", vmlinux())
        self.assertEqual([loss["cause"] for loss in report["losses"]], ["patched_code"])

    def test_a_kcore_settles_what_the_trace_does_not_and_no_more(self):
        made = self.with_kcore(self.recording(self.call("either", "EE"), self.call("keyed", "EEE")))
        for options in ["-k", vmlinux()], ["--symfs", self.tmp]:
            self.assertEqual(self.listing(made, *options),
                             ["either: nop", "either: b", "calm: ret", *ON])

    def test_ftrace(self):
        start = ["traceable: mov x9, x30"]
        self.assertEqual(self.listing(self.recording(self.call("traceable", "E"))),
                         [*start, "traceable: nop", "traceable: ret"])
        traced = (atoms("E") + address(self.at["traceable"]) + atoms("EE")
                  + address(self.at["traceable"] + 8) + atoms("E") + address(self.at["back"]))
        self.assertEqual(self.listing(self.recording(traced)),
                         [*start, "traceable: bl", "ftrace_caller: ret", "traceable: ret"])

    def test_kpti_trampoline_is_found_in_either_page(self):
        for its_atoms in "EEE", "EE":
            made = self.recording(atoms(its_atoms) + address(self.at["from_program"]) + atoms("E"),
                                  start=ALIAS + 0x400)
            for report in self.info(made, "-k", vmlinux()), self.info(self.with_kcore(made)):
                self.assertEqual((report["instructions"], report["losses"]),
                                 (len(its_atoms) + 1, []))

    def test_a_guest_has_features_of_its_own(self):
        made = Recording()
        at_el2 = machines.System(core=machines.ARMV9, cpus=(0,), stamp_period=0).metadata()
        made.data = record(AUXTRACE_INFO, struct.pack(f"<{1 + len(at_el2)}Q", 3, *at_el2))
        made.map_kernel("[kernel.kallsyms]", TEXT, ID, "_text", size=1 << 20)
        body = struct.pack("<iIQQQ", 0, 0, TEXT, 1 << 20, TEXT)
        made.emit(handmade.MMAP, body + b"[guest.kernel.kallsyms]_text".ljust(32, b"\0"), misc=4)
        made.identify("[guest.kernel.kallsyms]", ID, 4)
        for level, its_atoms in (2, "EE"), (1, "E"):
            made.run(trace(self.at["main"], self.call("featured", its_atoms), level=level))
        self.assertEqual(self.listing(made), [*FEATURED, "featured: nop", "featured: ret"])

    def test_vectors_are_named(self):
        made = self.recording(atoms("E"), start=self.at["from_program"])
        self.assertEqual(self.listing(made), ["vectors@el0t_64_sync: b"])


class Files(KernelCase):
    def test_image_with_system_map(self):
        image = self.image()
        packed = gzip.compress(image)
        zboot = struct.pack("<4s4sII", b"MZ", b"zimg", 64, len(packed)).ljust(64, b"\0") + packed
        self.put(f"root/boot/System.map-{RELEASE}", self.system_map())
        for content in image, packed, zboot:
            self.put(f"root/boot/vmlinuz-{RELEASE}", content)
            self.assertEqual(self.listing(self.recording(self.call("featured", "EE")), "--symfs",
                                          "root"), FEATURED)

    def test_tables_are_found_without_symbols(self):
        self.execute(harness.tool("aarch64-linux-gnu-strip"), vmlinux(), "-o", self.tmp / "bare")
        self.put("System.map", self.system_map().replace("0 T _text", "8 T _text"))  # another's
        made = self.recording(self.call("featured", "EE"), self.call("keyed", "EEE"))
        for path in self.put("Image", self.image()), self.tmp / "bare":
            report = self.info(made, "-k", path)
            self.assertEqual((report["instructions"], report["losses"]), (10, []))

    def test_vmlinux_where_distributions_put_it(self):
        made = self.recording(self.call("featured", "EE"))
        for n, path in enumerate((f"usr/lib/debug/boot/vmlinux-{RELEASE}",
                                  f"usr/lib/debug/lib/modules/{RELEASE}/vmlinux",
                                  f"lib/modules/{RELEASE}/build/vmlinux",
                                  f"usr/lib/debug/.build-id/{ID.hex()[:2]}/{ID.hex()[2:]}.debug")):
            self.put(f"root{n}/{path}", vmlinux().read_bytes())
            self.assertEqual(self.info(made, "--symfs", f"root{n}")["instructions"], 5, path)

    def test_a_useless_vmlinux_is_not_ignored_in_silence(self):
        made = self.with_kcore(self.recording(self.call("keyed", "E")))
        other = self.put("Image", self.image().replace(ID, OTHER_ID))
        for path, why in ((vmlinux(OTHER_ID), "not the build"), (other, "not the build"),
                          (self.put("junk", "junk"), "neither")):
            said = self.cs_etm("trace", "-i", made, "-k", path).stderr
            self.assertRegex(said, f"--vmlinux {path} was not used: .*{why}")
        self.assertEqual(self.cs_etm("trace", "-i", made, "-k", vmlinux()).stderr, "")

    def test_without_a_build_id_kallsyms_vouches_for_vmlinux(self):
        made = self.recording(self.call("keyed", "E"), build_id=b"")
        for said in "^$", "not the build":
            self.assertRegex(self.cs_etm("trace", "-i", self.with_kcore(made), "-k",
                                         vmlinux()).stderr, said)
            self.at["_etext"] += 4


class Modules(KernelCase):
    def install(self, name, source):
        built = harness.compile_program(source, "-c", suffix=".s")
        self.put(f"root/{MODULES}/{name}.ko", built.read_bytes())

    def setUp(self):
        super().setUp()
        self.install("driver", MODULE + build_id_note(MODULE_ID))
        self.options = "-k", vmlinux(), "--symfs", "root"

    def through_veneer(self, start, its_atoms, target, back):
        return (atoms("E") + address(start) + atoms(its_atoms) + address(self.at[target])
                + atoms("E") + address(back))

    def test_veneers_keys_and_other_modules(self):
        self.install("library", LIBRARY)
        steps = (self.through_veneer(FAR, "EEE", "calm", FAR + 12) + atoms("EE")
                 + address(self.at["back"]))
        self.assertEqual([line.partition(" x")[0] for line in
                          self.listing(self.recording(steps), *self.options)],
                         ["work: b", "work: bl", "calm@plt: adrp", "calm@plt: add", "calm@plt: br",
                          "calm: ret", "work: b", "helper: ret"])

    def test_code_after_the_veneers(self):
        self.install("library", LIBRARY)
        late = FAR + 64 + 5 * 12  # one for each of four branches, and a spare
        made = self.recording(self.through_veneer(late, "EE", "warn", self.at["back"]))
        self.assertEqual([line.partition(":")[0] for line in self.listing(made, *self.options)],
                         ["late", "warn@plt", "warn@plt", "warn@plt", "warn"])

    def test_a_call_into_a_missing_module_is_a_gap(self):
        made = self.recording(atoms("EE") + address(self.at["back"]), start=FAR + 12)
        report = self.info(made, *self.options)
        self.assertEqual((report["instructions"], len(report["losses"])), (0, 1))
