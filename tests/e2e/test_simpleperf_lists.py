# SPDX-License-Identifier: GPL-2.0
"""simpleperf's branch lists, as inputs of `cs-etm profile`."""
import struct

from support import handmade, harness
from support.handmade import NOP, Recording, atoms, elf, trace, zstd

MAGIC = b"simpleperf:EtmBranchList"
ID, APP, START = bytes(range(1, 17)), "/data/app", 0x400000
ELF_FILE, KERNEL, MODULE = range(3)
META_INFO, BRANCH_LIST = 129, 133
# start: nop; b.eq skip; nop; skip: b.ne start; b on; on: ret
CODE = NOP + struct.pack("<I", 0x54000040) + NOP + struct.pack("<3I", 0x54FFFFA1, 0x14000001,
                                                               0xD65F03C0)
PATH = "NEENEE"
ONCE = {"1000-100c": 1, "1000-1004": 1, "100c-1010": 1, "1014-1014": 1,
        "100c->1000": 1, "1004->100c": 1, "1010->1014": 1}


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(tag, value):
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    return varint(tag << 3 | 2) + varint(len(value)) + value


def path(address, text, count=1):
    bits = sum(1 << n for n, atom in enumerate(text) if atom == "E")
    branch = field(1, bits.to_bytes(-(-len(text) // 8), "little")) + field(2, len(text))
    return field(3, field(1, address) + field(2, branch + field(3, count)))


def binary(*paths, name=APP, build_id=ID, kind=ELF_FILE, kernel_start=0):
    digits = build_id.ljust(20, b"\0").hex().encode() if build_id else b""
    return field(2, field(1, name.encode()) + field(2, digits) + b"".join(paths) + field(4, kind)
                 + field(5, field(1, kernel_start)))


def old_form(*messages):
    return field(1, MAGIC) + b"".join(messages)


def new_form(*messages, pack=None, version=1):
    parts = [pack(message) if pack else message for message in messages]
    return MAGIC + struct.pack("<I?", version, bool(pack)) + b"".join(
        struct.pack("<I", len(part)) + part for part in parts)


def times(count):
    return {key: count * value for key, value in ONCE.items()}


class Case(handmade.TestCase):
    def setUp(self):
        self.put(f"root/{APP}", elf(CODE, at=START, build_id=ID))

    def profile(self, content, *flags, **options):
        return self.cs_etm("profile", "-i", self.put("list", content), "--symfs", "root", *flags,
                           **options)

    def counts(self, content, *flags):
        done = self.profile(content, "--format", "autofdo", *flags)
        self.said = done.stderr
        return {key: int(count) for key, _, count in
                (line.partition(":") for line in done.stdout.splitlines()) if count}


class Forms(Case):
    def test_every_form_gives_the_same_counts(self):
        parts = binary(path(START, PATH, 3)), binary(path(START, PATH, 4))
        made = Recording()
        made.features |= {META_INFO: b"a\0b\0", BRANCH_LIST: new_form(*parts)}
        for content in (old_form(*parts), zstd(old_form(*parts)), new_form(*parts),
                        new_form(*parts, pack=zstd), made.save(self.tmp / "made").read_bytes()):
            self.assertEqual((self.counts(content, "--strict"), self.said), (times(7), ""))
            piped = self.cs_etm("profile", "-i", "-", "--symfs", "root", input=content, text=False)
            self.assertIn(b"63 instructions", piped.stdout)

    def test_it_merges_with_trace_and_with_counts(self):
        made = Recording().map(APP, START, ID).run(trace(START, atoms(PATH)))
        made.save(self.tmp / "perf.data")
        content = new_form(binary(path(START, PATH, 5)))
        self.profile(content, "--format", "counts", "-o", "kept")
        self.assertEqual(self.counts(content, "-i", "perf.data", "-i", "kept"), times(11))

    def test_other_verbs_say_what_it_is(self):
        self.put("list", new_form(binary(path(START, PATH))))
        for words in "inject -o out", "trace", "profile --format folded":
            said = self.cs_etm(*words.split(), "-i", "list", status=1).stderr
            self.assertIn("only counts of branches", said)

    def test_a_cut_list_gives_its_whole_messages(self):
        for pack in None, zstd:
            content = new_form(*[binary(path(START, PATH))] * 3, pack=pack)[:-3]
            self.assertEqual(self.counts(content), times(2))
            self.assertIn("cut short", self.said)
            self.profile(content, "--strict", status=1)

    def test_refusals(self):
        for content, cause in ((new_form(version=2), "version 2"),
                               (new_form(bytes(100 << 20), pack=zstd), "the limit")):
            self.assertIn(cause, self.profile(content, status=1).stderr)


class Code(Case):
    def test_a_path_that_contradicts_the_code_is_left_out(self):
        for offset, text in (0, "NNN"), (0, "NNEEE"), (0x100, "E"), (2, "E"):
            content = old_form(binary(path(START, PATH), path(START + offset, text, 10)))
            self.assertEqual(self.counts(content), times(1))
            self.assertIn(f"{10 * len(text)} of its {10 * len(text) + 6} branches", self.said)
            self.profile(content, "--strict", status=1)

    def test_missing_and_other_builds_are_named(self):
        said = self.profile(old_form(binary(path(START, PATH), build_id=bytes(range(2, 18))),
                                     binary(path(START, PATH), name="/gone", build_id=b"gone")),
                            status=1).stderr
        self.assertRegex(said, f"(?s){APP} .* another build.*/gone .* not found.*--symfs")

    def test_a_kernel_as_linked_and_as_it_ran(self):
        vmlinux = harness.compile_program(".globl _stext\n_stext: nop\nnop\nb _stext\n", "-static",
                                          "-nostdlib", "-Wl,-e,_stext", suffix=".s")
        linked, moved = harness.symbols(vmlinux)["_stext"], 0xFFFFFFC012340000
        kernel = {"name": "[kernel.kallsyms]", "build_id": b"", "kind": KERNEL}
        content = new_form(binary(path(linked + 4, "EE"), **kernel),
                           binary(path(moved + 4, "EE", 2), kernel_start=moved, **kernel))
        text = self.profile(content, "--vmlinux", vmlinux, "--format", "bolt", "--strict").stdout
        self.assertEqual(sorted(text.splitlines()),
                         [f"B {linked + 8:x} {linked:x} 6 0", f"F {linked:x} {linked + 8:x} 3",
                          f"F {linked + 4:x} {linked + 8:x} 3"])

    def test_a_modules_path_stops_where_it_leaves(self):
        module = harness.compile_program("f: nop\nbl elsewhere\nret\n", "-c", suffix=".s")
        self.put("root/a.ko", module.read_bytes())
        done = self.profile(old_form(binary(path(0, "EEEE"), name="/a.ko", build_id=b"",
                                            kind=MODULE)))
        self.assertIn("2 instructions", done.stdout)
        self.assertIn("3 of its 4 branches", done.stderr)

    def test_t32_that_calls_a32(self):
        source = (".syntax unified\n.globl _start\n.thumb\n.thumb_func\n_start: 1: nop.w\nnop\n"
                  "bne 1b\nblx other\n.arm\n.align 2\n.type other, %function\n"
                  "other: nop\nbx lr\n")
        program = harness.compile_program(source, "-static", "-nostdlib", suffix=".s",
                                          compiler=harness.A32_GCC)
        start = harness.symbols(program)["_start"] & ~1
        content = old_form(binary(path(start | 1, "ENEE"), name=str(program), build_id=b""))
        text = self.profile(content, "--binary", program, "--format", "bolt", "--strict").stdout
        runs = [[int(word, 16) - start for word in line.split()[1:3]]
                for line in text.splitlines() if line[0] == "F"]
        self.assertEqual(sorted(runs), [[0, 6], [0, 8], [12, 16]])


class Real(harness.TestCase):
    def test_its_kernel_is_named(self):
        list_path = harness.shared("traces/perf-data/simpleperf-branch-list.data")
        said = self.cs_etm("profile", "-i", list_path, status=1).stderr
        self.assertIn("199,618 branches were not counted", said)
        self.assertIn("[kernel.kallsyms] (build ID 8da63b942d0fb133", said)
