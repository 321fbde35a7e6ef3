# SPDX-License-Identifier: GPL-2.0
"""Follows every remedy, and sees the trouble go.

Where the remedy is to record differently, the second recording is what the recorder then writes.
"""
import os
import re
import shutil
import struct

import test_images
import test_raw
import test_snapshot
from support import handmade, harness, perf_file
from support.handmade import NOP, PID, Recording, address, atoms, elf, frames, loop, trace
from support.replacing import replacing
from test_doubt import CONDITIONAL_LOOP, MALFORMED
from test_images import APP, BASE, ID, KERNEL, MODULE, OTHER_ID, START, TEXT, app, kernel, module
from test_simpleperf import simpleperf
from tracelab import containers, jit
from tracelab.machines import ARMV9, JUNO
from tracelab.perfdata import AUX_COLLISION, AUX_RAW, AUX_TRUNCATED, COMM, SWITCH, padded

LOST, OVERFLOW, RET = 2, b"\x00\x05", struct.pack("<I", 0xD65F03C0)
FOLLOWED = []
ELSEWHERE = {"Record to a file": "tests/unit/session-rounds.c"}


def follows(*phrases):
    """Each call of follow() in the test is about the next of these."""
    FOLLOWED.extend(phrases)

    def decorate(test):
        def run(self):
            self.phrases = list(phrases)
            test(self)
            self.assertEqual(self.phrases, [])
        return run
    return decorate


class RemedyCase(test_images.KernelCase):
    def advised(self, *run):
        report = self.info(*run)
        advice = [item["remedy"] for item in report["losses"] + report["doubts"]]
        self.assertIn(self.phrases.pop(0), " ".join(advice) or report["stderr"], report["stderr"])
        for option in {"--symfs", "--vmlinux", "--kcore"} & {*run}:
            self.assertNotIn(option, " ".join(advice))

    def cured(self, *run):
        report = self.info(*run, "--strict")
        self.assertEqual((report["losses"], report["doubts"]), ([], []))
        self.assertTrue(report["instructions"])

    def follow(self, before, after, *options):
        self.advised(before, *options)
        self.cured(after, *options)

    def spinning(self, made=None, code=loop(3)):
        return (made or Recording()).map(self.put("app", elf(code, build_id=ID)), START, ID)


class Buffers(RemedyCase):
    def wrapped(self, recorder, flags):
        whole = trace(START, atoms("E" * 500)) * 2
        self.follow(self.spinning(recorder()).run(whole[100:], flags),
                    self.spinning(recorder()).run(whole))

    @follows("(perf record -m,SIZE), or trace less", "(perf record -m,SIZE), so that",
             "too small a buffer", "--aux-buffer-size, or trace less", "--aux-buffer-size, so that",
             "too small an --aux-buffer-size")
    def test_a_bigger_buffer(self):
        for recorder in Recording, simpleperf:
            for flags in AUX_TRUNCATED, AUX_COLLISION, 0:
                self.wrapped(recorder, flags)

    @follows("turn off cycle counts", "add an address filter, or narrow it")
    def test_less_trace(self):
        for cycle_counts in True, False:
            self.follow(self.spinning(Recording(cycle_counts=cycle_counts)).run(trace(START)
                                                                                + OVERFLOW),
                        self.spinning().run(trace(START)))

    @follows("If the file was cut short", "If the file was damaged")
    def test_another_copy(self):
        def whole():
            return self.spinning().run(trace(START))

        self.follow(whole().emit(handmade.AUX, struct.pack("<3Q", 64, 64, AUX_RAW)), whole())
        self.follow(self.spinning().run(trace(START) + MALFORMED), whole())

    @follows("Let nothing else trace")
    def test_a_sink_of_ones_own(self):
        def framed(streams):
            made = self.spinning().run(frames(streams))
            made.data = made.data.replace(struct.pack("<QII", AUX_RAW, PID, PID),
                                          struct.pack("<QII", 0, PID, PID))
            return made

        self.follow(framed({0x10: trace(START), 0x21: trace(START)}), framed({0x10: trace(START)}))

    @follows("return stack off", "Q elements off")
    def test_the_whole_path(self):
        code, back = NOP + RET + loop(2), address(START + 8)
        self.follow(self.spinning(Recording(return_stack=True), code).run(trace(START)),
                    self.spinning(code=code).run(trace(START, atoms("E") + back + atoms("EE"))))
        made = self.spinning().run(trace(START) + b"\xac\x09" + address(START) + atoms("E"))
        idr0, q_elements = struct.pack("<Q", ARMV9.id_registers[0]), 3 << 13
        made.data = made.data.replace(struct.pack("<QQ", 0, 0x10) + idr0,
                                      struct.pack("<QQ", q_elements, 0x10) + idr0)
        self.follow(made, self.spinning().run(trace(START)))

    @follows("bigger data buffer", "bigger data buffer", "Start the program under perf",
             "left out with --addr-filter")
    def test_every_record(self):
        def unmapped(made):
            return self.spinning(made).run(trace(START)).run(trace(2 * START))

        def mapped():
            return unmapped(Recording().map(self.tmp / "app", 2 * START, ID))

        lost = LOST, struct.pack("<QQ", 1, 1)
        self.follow(unmapped(Recording().emit(*lost)), mapped())
        self.follow(mapped().emit(*lost), mapped())
        self.follow(unmapped(Recording()), mapped())
        self.follow(unmapped(simpleperf()), self.spinning(simpleperf()).run(trace(START)))


class Files(RemedyCase):
    @follows("into your copy of its root", "or use `perf archive`", "machine and pass --symfs.")
    def test_missing(self):
        (self.tmp / "root").mkdir()
        self.advised(app(), "--symfs", "root")
        self.put(f"root/{APP}", elf(loop(3), build_id=ID))
        self.advised(app())
        self.cured(app(), "--symfs", "root")
        self.put(f".debug/{test_images.cached(ID)}", elf(loop(3), build_id=ID))
        self.cured(app())
        self.advised(app(build_id=b""))
        self.cured(app(build_id=b""), "--symfs", "root")

    @follows("Copy the build that was traced", "Replace that file")
    def test_another_build(self):
        path = self.put("app", elf(loop(4), build_id=OTHER_ID))
        self.advised(app(path))
        self.put(f"root/{path}", path.read_bytes())
        self.advised(app(path), "--symfs", "root")
        self.put(f"root/{path}", elf(loop(3), build_id=ID))
        self.cured(app(path), "--symfs", "root")

    @follows("Make it readable")
    def test_unreadable(self):
        os.mkfifo(self.tmp / "app")
        self.advised(app(self.tmp / "app"))
        (self.tmp / "app").unlink()
        self.cured(app(self.put("app", elf(loop(3), build_id=ID))))

    @follows("write a jitdump", "No dump has that code")
    def test_jit(self):
        def jitted(made):
            return made.map("//anon", START, offset=START).run(trace(START))

        path, dump = self.tmp / f"jit-{PID}.dump", jit.Dump(PID).load("first", 2 * START, loop(2))
        self.advised(jitted(Recording()))
        path.write_bytes(dump.data)
        self.advised(jitted(Recording().map(path, 0x1000, offset=0)))
        path.write_bytes(dump.load("last", START, loop(3)).data)
        self.cured(jitted(Recording().map(path, 0x1000, offset=0)))

    @follows("or copy its vdso", "Copy the traced machine's vdso")
    def test_vdso(self):
        """test_files.py takes it out of a vmlinux."""
        (self.tmp / "root").mkdir()
        self.advised(app("[vdso]"))
        self.advised(app("[vdso]"), "--symfs", "root")
        self.put("root/[vdso]", elf(loop(3), build_id=ID))
        self.cured(app("[vdso]"), "--symfs", "root")

    @follows("no debugger, probe or tracer")
    def test_code_that_is_left_alone(self):
        self.follow(self.spinning().run(trace(START, atoms("EEN"))),
                    self.spinning().run(trace(START)))


class Kernel(RemedyCase):
    def with_kcore(self, made, code, at, **tables):
        made.save(self.tmp / "made/data")
        self.kcore("made/kcore_dir", code, at, **tables)
        return "made"

    @follows("Pass the kernel that ran", "name the one that ran", "Pass the kernel that ran")
    def test_vmlinux(self):
        self.advised(kernel())
        self.advised(kernel(), "--vmlinux", self.put("junk", "junk"))
        self.put("vmlinux", self.vmlinux(3, OTHER_ID))
        self.advised(kernel())
        self.cured(kernel(), "--vmlinux", self.put("k", self.vmlinux(3)))

    @follows("copy the module's file", "load modules and BPF programs before")
    def test_modules(self):
        self.advised(module())
        self.advised(self.with_kcore(module(), loop(3), TEXT))
        self.cured(self.with_kcore(module(), loop(3), BASE,
                                   modules=f"my_driver 4096 0 - Live {BASE:#x} (O)\n"))
        self.put(f"root/{MODULE}", test_images.Modules.ko(self))
        self.cured(module(), "--symfs", "root")

    @follows("Record as root with --kcore", "a seccomp filter")
    def test_code_that_no_record_names(self):
        hidden = Recording().map_kernel(KERNEL, 0, ID, "_text").run(trace(TEXT + 0x100, level=1))
        self.follow(hidden, self.with_kcore(kernel(), loop(3), TEXT + 0x100))
        self.advised(self.with_kcore(kernel().run(trace(BASE, level=1)), loop(3), TEXT + 0x100))
        self.cured(self.with_kcore(kernel(), loop(3), TEXT + 0x100))

    @follows("has the kernel's patches to itself", "says where the kernel patches itself")
    def test_patches(self):
        def ran(steps):
            return Recording().map_kernel(KERNEL, TEXT, ID, "_text").run(
                trace(TEXT + 0x100, steps, level=1))

        self.advised(ran(atoms("EEN")), "--vmlinux", self.put("k", self.vmlinux(2)))
        self.cured(self.with_kcore(ran(atoms("EEN")), CONDITIONAL_LOOP, TEXT + 0x100))
        # A static key that flipped after the copy was made: its NOP became a branch over the loop.
        source = ('.section .head.text,"ax"\n.globl _text, _stext\n_text: .space 0x100\n.text\n'
                  "_stext: nop\n2: b 2b\n1: b.eq 1b\nb 1b\n.data\nkey: .quad 0\n"
                  '.section __jump_table, "aw"\n.globl __start___jump_table, __stop___jump_table\n'
                  "__start___jump_table: .long _stext - ., 1b - .\n.quad key - .\n"
                  "__stop___jump_table:\n")
        vmlinux = harness.compile_program(
            source, "-static", "-nostdlib", f"-Wl,-e,_text,--build-id=0x{ID.hex()}",
            "-Wl,--section-start=.head.text=0xffff800080000000,-Ttext=0xffff800080000100",
            suffix=".s")
        copy = NOP + loop(1) + struct.pack("<II", 0x54000000, 0x17FFFFFF)
        made = self.with_kcore(ran(atoms("ENENE") + address(TEXT + 0x108)), copy, TEXT + 0x100)
        self.advised(made)
        self.cured(made, "--vmlinux", vmlinux)

    @follows("only CPUs that run no guest")
    def test_guests(self):
        guest, host = harness.recording("guest"), harness.recording("kernel")
        self.advised(guest.path, "--vmlinux", guest.vmlinux)
        self.cured(host.path, "--vmlinux", host.vmlinux)


class Doubts(RemedyCase):
    @follows(*["Record with timestamps", "once the code has settled"] * 2)
    def test_code_that_changes(self):
        for first, others, steps in (2, 0, "EEE"), (CONDITIONAL_LOOP, 100, "EEN"):
            self.advised(replacing(self.tmp, [first, 3], others, steps=steps, core=ARMV9))
            self.cured(replacing(self.tmp, [first, 3], others, steps=steps, core=ARMV9,
                                 stamp_period=9))
            self.advised(replacing(self.tmp, [first, 3], others, steps=steps))
            self.cured(replacing(self.tmp, [first, 3], others, delayed=True))

    @follows("cs_etm/contextid/", "Record with timestamps", "--per-thread", "--switch-events")
    def test_threads(self):
        def threads(**options):
            runs = [harness.flow.sort(50)] * 4
            return containers.contained(runs, **{"handovers": 0.5} | options).path

        self.follow(threads(hosts=4, context_ids=False), threads(hosts=4))
        self.follow(threads(core=ARMV9, stamp_period=0), threads(core=ARMV9))
        self.follow(threads(core=JUNO), harness.record(harness.flow.sort(50), core=JUNO).path)
        source = perf_file.PerfFile(threads(core=ARMV9))
        source.records = [record for record in source.records if perf_file.kind(record) != SWITCH]
        source.save(self.tmp / "perf.data")
        self.follow(self.tmp / "perf.data", threads(core=ARMV9))

    @follows("--no-inherit")
    def test_one_thread_on_android(self):
        def made():
            return self.spinning(simpleperf()).run(trace(START))

        self.follow(made().emit(COMM, struct.pack("<II", PID, PID + 1) + padded("other")), made())


class NoKernel(RemedyCase, test_snapshot.SnapshotCase):
    def shot(self, **changes):
        shutil.rmtree(self.tmp / "shot", ignore_errors=True)
        files = test_snapshot.files() | {name.replace("_", "."): content
                                         for name, content in changes.items()}
        return self.snapshot(files)

    @follows("Put the memory dump", "Check that the dumps", "Add the .ini file",
             "Capture with a bigger buffer", "more frequent sync points")
    def test_snapshots(self):
        low, barrier = trace(test_snapshot.LOW), b"\xff\xff\xff\x7f" * 4
        (self.shot() / "memory/code.bin").unlink()
        self.advised(self.tmp / "shot")
        self.advised(self.shot(raw_bin=trace(test_snapshot.LOW, atoms("EN"))))
        self.advised(self.shot(framed_bin=frames({16: low, 18: low})))
        self.cured(self.shot(framed_bin=frames({16: low, 18: low}),
                             etm1_ini=test_snapshot.source("etm1", 18)))
        self.advised(self.shot(framed_bin=barrier + frames({16: low})))
        self.advised(self.shot(raw_bin=atoms("E" * 100) + low))
        self.cured(self.shot())


class Raw(RemedyCase, test_raw.RawCase):
    @follows("Pass the file that holds that code", "Check that --image", "decodes one unit alone")
    def test_images_and_settings(self):
        def raw(data, *options):
            return self.put("trace.bin", data), "--protocol", "etm4", "--image", *options

        good = test_raw.periods(30)
        self.advised(*raw(good + trace(0x1000), "loop.elf"))
        self.cured(*raw(good + trace(0x1000), "loop.elf", "--image",
                        f"{self.put('flat', loop(2))}@0x1000"))
        self.advised(*raw(good + trace(START + 8, atoms("N")), "loop.elf"))
        self.cured(*raw(good + trace(START + 8, atoms("N")),
                        self.put("right.elf", elf(NOP * 2 + CONDITIONAL_LOOP[4:], START))))
        mixed = frames({0x10: good, 0x12: atoms("E" * 200)})
        self.advised(*raw(mixed, "loop.elf"))
        self.cured(*raw(mixed, "loop.elf", "--register", "TRCTRACEIDR=0x10"))


class Engines(RemedyCase):
    @follows("Use the native engine")
    def test_what_opencsd_cannot_decode(self):
        branch_on_compare = struct.pack("<I", 0x74000000)  # FEAT_CMPBR's CBGT, to itself
        made = self.spinning(code=branch_on_compare).run(trace(START))
        if not self.info(made, "--engine", "opencsd")["losses"]:
            self.skipTest("this OpenCSD knows FEAT_CMPBR")
        self.advised(made, "--engine", "opencsd")
        self.cured(made)


class Table(harness.TestCase):
    def test_every_remedy_is_followed(self):
        source = (harness.ROOT / "cs-etm-session/remedy.c").read_text()
        texts = {"".join(re.findall(r'"(.*)"', row))
                 for row in re.findall(r'\n\t  (".*?") },', source, re.S)} - {"Nothing was lost."}
        self.assertGreater(len(texts), 30)
        for phrase, path in ELSEWHERE.items():
            self.assertIn(phrase, (harness.ROOT / path).read_text())
        for phrase in {*FOLLOWED, *ELSEWHERE}:
            (text,) = [text for text in texts if phrase in text]
            texts.remove(text)
        self.assertEqual(texts, set())
