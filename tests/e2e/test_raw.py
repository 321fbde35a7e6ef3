# SPDX-License-Identifier: GPL-2.0
"""Raw buffers: trace with no description, and the images of its code."""
import random
import re
import struct

from support import handmade, harness
from support.handmade import TURNS, atoms, elf, frames, loop, trace

AT = 0x400000
FULL_SYNC, HALF_SYNC = b"\xff\xff\xff\x7f", b"\xff\x7f"
# Text on stimulus port 0, a sample of the program counter, and a timestamp.
ITM = b"\x01h\x01e\x01l\x01l\x01o\x17\x18\x02\x00\x08\xc0\x05" * 9
STM = b"\xff" * 10 + b"\x0f\x0f\x30\x41\xf1\x1a\x77\xf7\x9d" * 4
# A loop of four instructions, which the first leaves by a return if it is not taken.
FORK = struct.pack("<2I", 0xB4000040, 0xD65F03C0) + handmade.NOP * 2 + struct.pack("<I", 0x17FFFFFC)


def periods(count, turns=40, start=AT):
    """Trace with so many sync points, each followed by `turns` taken branches."""
    return trace(start, atoms("E" * turns)) * count


def port(framed):
    """Frames as a trace port sends them, from the middle of one on."""
    sent = framed[7:16]
    for at in range(0, len(framed), 16):
        cut = at + 2 * (at // 16 % 8)
        sent += FULL_SYNC * (at % 48 == 0) + framed[at:cut] + HALF_SYNC * 2 + framed[cut:at + 16]
    return sent


def dstream(sent):
    sent += HALF_SYNC * 252
    return b"".join(sent[at:at + 504] + b"\x13\x57" * 4 for at in range(0, len(sent) - 503, 504))


class RawCase(handmade.TestCase):
    def setUp(self):
        self.put("loop.elf", elf(loop(3), AT))

    def raw(self, data, *options, image="loop.elf", protocol="etm4"):
        return self.info(self.put("trace.bin", data), "--protocol", protocol, "--image", image,
                         *options)

    def refusal(self, data, *options, image="loop.elf", protocol="etm4", status=1):
        done = self.cs_etm("trace", "--insns", "-i", self.put("trace.bin", data), "--protocol",
                           protocol, "--image", image, *options, status=status)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def assert_whole(self, report, instructions):
        self.assertEqual((report["instructions"], report["losses"], report["warnings"]),
                         (instructions, [], []))


class Framing(RawCase):
    def test_each_is_found_and_can_be_named(self):
        bare = periods(30)
        framed = frames({0x22: bare})
        buffers = {"none": bare, "memory": framed, "port": port(framed),
                   "dstream": dstream(port(framed))}
        for name, data in buffers.items():
            for options in (), ("--framing", name):
                with self.subTest(name, options=options):
                    report = self.raw(data, *options)
                    self.assertEqual(report["instructions"], 3 * 40 * 30)
                    self.assertLessEqual({loss["cause"] for loss in report["losses"]}, {"no_sync"})

    def test_a_single_sync_point(self):
        self.assert_loop(self.raw(trace(AT)), 3)
        self.assert_loop(self.raw(frames({1: trace(AT)})), 3)

    def test_frames_that_start_and_end_anywhere(self):
        framed = frames({1: ITM, 2: periods(4)})
        for cut in range(1, 16):
            with self.subTest(cut):
                self.assertEqual(self.raw(framed[cut:] + bytes(5))["instructions"], 3 * 40 * 4)

    def test_memory_that_trace_never_reached(self):
        for data in periods(2), frames({9: periods(2)}):
            self.assert_whole(self.raw(bytes(1 << 20) + data + bytes(100_000)), 240)

    def test_a_wrapped_buffer_ends_with_its_newest_trace(self):
        self.put("two.bin", loop(3) + loop(2))
        framed = frames({16: periods(5) + periods(5, start=AT + 12)})
        for oldest in 16, 37, len(framed) - 32:
            stored = framed[-oldest:] + framed[:-oldest]
            options = "--wrap", hex(oldest), "--image", f"two.bin@{AT:#x}"
            self.assert_whole(self.raw(stored, *options), 5 * 40 * (3 + 2))
            last = self.cs_etm("trace", "--insns", "--last", 1, "-i", "trace.bin", "--protocol",
                               "etm4", *options).stdout
            self.assertIn(f"{AT + 16:x} ", last)

    def test_from_a_pipe(self):
        done = self.cs_etm("profile", "-i", "-", "--protocol", "etm4", "--image", "loop.elf",
                           input=frames({16: periods(2)}), text=False)
        self.assertIn(b"240 instructions", done.stdout)


class Sources(RawCase):
    def by_id(self, report):
        return {(unit["cpu"], unit["trace_id"]): unit["instructions"]
                for unit in report["trace_units"]}

    def sysfs(self, name, cpu, trace_id, devarch=0x47704A13):
        files = {"cpu": cpu, "mgmt/trcconfig": "0x41", "mgmt/trctraceid": hex(trace_id),
                 "mgmt/trcdevarch": hex(devarch), "trcidr/trcidr0": "0x28000ea1",
                 "trcidr/trcidr1": "0x4100f403", "trcidr/trcidr2": "0x488"}
        for file, value in files.items():
            self.put(f"{name}/{file}", f"{value}\n".ljust(4096, "\0"))
        return "--sysfs", name

    def test_software_sources_are_no_loss(self):
        data = frames({1: ITM, 0x14: periods(1), 0x20: STM, 0x12: periods(2)})
        report = self.raw(data, "--strict")
        self.assert_whole(report, 360)
        self.assertEqual(self.by_id(report), {(0, 0x12): 240, (1, 0x14): 120})

    def test_a_unit_whose_sync_point_was_overwritten_is_one(self):
        report = self.raw(frames({0x10: atoms("EN" * 50), 0x12: periods(1)}))
        self.assertEqual([(loss["cause"], loss["bytes"]) for loss in report["losses"]],
                         [("unknown_source", 100)])

    def test_one_trace_id(self):
        report = self.raw(frames({0x10: periods(1), 0x12: periods(2)}), "--register",
                          "trctraceidr=0x12")
        self.assert_whole(report, 240)

    def test_sysfs_names_the_protocol_and_the_cpus(self):
        self.put("trace.bin", frames({0x10: periods(1), 0x12: periods(2)}))
        report = self.info("trace.bin", "--image", "loop.elf", *self.sysfs("a", 7, 0x10),
                           *self.sysfs("b", 3, 0x12))
        self.assertEqual(self.by_id(report), {(7, 0x10): 120, (3, 0x12): 240})
        report = self.info("trace.bin", "--image", "loop.elf", *self.sysfs("c", 5, 0, 0x47705A13))
        self.assertEqual({unit["protocol"] for unit in report["trace_units"]}, {"ETE"})
        self.assertIn("--protocol ete, not etm4", self.refusal(periods(1), "--sysfs", "c"))
        self.assertIn("no trace unit's sysfs", self.refusal(periods(1), "--sysfs", "."))


class Settings(RawCase):
    # A context with a VMID of four bytes and a context ID; a cycle count; a timestamp.
    WIDE = (handmade.SYNC + b"\x04\x85" + handmade.address(AT)[1:] + b"\xf0"
            + struct.pack("<II", 0x60606060, 77) + (atoms("EEEE") + b"\x1c") * 10 + b"\x02\x09") * 8

    def test_they_are_found(self):
        report = self.raw(self.WIDE)
        self.assert_whole(report, 3 * 40 * 8)
        self.assertEqual([thread["tid"] for thread in report["threads"]], [77])
        unit, = report["trace_units"]
        self.assertTrue({"cycle_counts", "timestamps"} <= set(unit["options"]), unit)

    def test_a_unit_that_leaves_it_to_its_depth_to_commit(self):
        cancel_one = b"\x2e\x01"
        report = self.raw(trace(AT, (atoms("E" * 10 + "N") + cancel_one) * 60 + atoms("EE")))
        self.assertEqual((report["instructions"], report["losses"]), (3 * 601, []))
        self.assertIn("TRCIDR8", report["warnings"][0])

    def test_a_wrong_one_is_named(self):
        self.assertIn("fits --register TRCIDR2=0x1088",
                      self.refusal(self.WIDE, "--register", "TRCIDR2=0x488"))
        self.assertIn("fits --framing memory",
                      self.refusal(frames({3: periods(9)}), "--framing", "port"))
        self.assertIn("fits --protocol etm4", self.refusal(periods(9), protocol="ptm"))
        self.assertIn("only TRCCONFIGR, ", self.refusal(periods(1), "--register", "ETMCR=0"))

    def test_input_that_is_no_instruction_trace(self):
        inputs = {b"": "it is empty", frames({0x20: STM}): "only ITM, STM or other",
                  periods(3).hex(" ").encode(): "no sync point",
                  random.Random(1).randbytes(300_000): "no sync point",
                  (trace(AT, b"") + b"\x60" * 99) * 9: "does not parse as etm4",
                  handmade.Recording().save(self.tmp / "p").read_bytes(): "is a perf.data file"}
        for data, message in inputs.items():
            with self.subTest(message):
                self.assertIn(message, self.refusal(data))

    def test_other_input_refuses_the_options(self):
        made = handmade.Recording().run(trace(AT)).save(self.tmp / "perf.data")
        self.assertIn("--image and the options for raw buffers do not apply",
                      self.cs_etm("info", "-i", made, "--image", "loop.elf", status=1).stderr)
        self.assertIn("--protocol", self.cs_etm("info", "-i", self.put("t", periods(1)),
                                                status=1).stderr)


class Images(RawCase):
    def test_placements(self):
        self.put("pie", elf(loop(4), 0x1000, kind=3))
        self.put("a@b", elf(loop(5), AT))
        self.put("flat", loop(6))
        for image, length in {f"pie@{AT:#x}": 4, f"pie@+{AT - 0x1000:#x}": 4, "a@b": 5,
                              f"flat@{AT}": 6}.items():
            with self.subTest(image):
                self.assert_loop(self.raw(trace(AT), "--image", image), length)

    def test_bolt_gets_link_addresses(self):
        self.put("pie", elf(loop(4), 0x1000, kind=3))
        done = self.cs_etm("profile", "-i", self.put("t", trace(AT)), "--protocol", "etm4",
                           "--image", f"pie@{AT:#x}", "--binary", "pie", "--format", "bolt")
        self.assertIn(f"B 100c 1000 {TURNS - 1} ", done.stdout)

    def test_another_build_is_refused(self):
        self.put("fork.elf", elf(FORK, AT))
        data = trace(AT, atoms("EENEEE" * 9)) * 9
        for options in (), ("--register", "TRCCONFIGR=0x1000"):
            self.assertIn("the image is likely another build",
                          self.refusal(data, *options, image="fork.elf"))
        self.assertIn("another build", self.cs_etm(
            "info", "-i", "trace.bin", "--protocol", "etm4", "--image", "fork.elf", "--force",
            status=None).stderr.partition("warning")[2])

    def test_data_is_not_listed_as_code(self):
        self.put("zeros", bytes(4096))
        self.assertIn("at the wrong address", self.refusal(periods(3), image=f"zeros@{AT:#x}"))

    def test_one_damaged_byte_is_only_a_loss(self):
        data = bytearray(periods(3, turns=200))
        data[400] = 0xF6
        report = self.raw(data)
        self.assertEqual([loss["cause"] for loss in report["losses"]], ["bad_packet"])

    def test_each_fault_is_named(self):
        faults = {"flat": (loop(3), "needs an address: flat@ADDRESS"),
                  "hex@0": (b":020000040800F2\n", "hex text"),
                  "x86": (elf(loop(3), machine=handmade.EM_X86_64), "not built for Arm"),
                  "cut": (elf(loop(9))[:-4], "cut short"),
                  "empty@0": (b"", "is empty"),
                  "top@0xfffffffffffffffc": (loop(3), "past the last address")}
        for image, (content, message) in faults.items():
            with self.subTest(message):
                self.put(image.partition("@")[0], content)
                self.assertIn(message, self.refusal(trace(AT), image=image))
        self.assertIn("absent: No such file", self.refusal(trace(AT), image="absent"))
        for bare in "08000000", "80000000", "c0008":
            self.assertIn(f"as 0x{bare}", self.refusal(trace(AT), image=f"flat@{bare}", status=2))

    def test_code_that_no_image_holds(self):
        report = self.raw(trace(AT) + trace(0x7000))
        self.assertEqual(report["instructions"], 3 * TURNS)
        self.assertIn("--image", report["stderr"])


class Doors(RawCase):
    def test_every_verb(self):
        raw = "-i", self.put("t", frames({16: trace(AT)})), "--protocol", "etm4"
        self.assertEqual(self.cs_etm("dump", *raw).stdout.count("I_ATOM"), TURNS)
        raw += "--image", "loop.elf"
        self.assertIn("traceEvents", self.cs_etm("timeline", *raw, "-o", "-").stdout)
        self.cs_etm("inject", *raw, "-o", "out.data", "--itrace=i1il4")
        samples = harness.instruction_samples(self.tmp / "out.data")
        self.assertEqual([sample.ip for sample in samples], [AT, AT + 4, AT + 8] * TURNS)
        self.assertIn("loop.elf", self.cs_etm("profile", "-i", "out.data").stdout)
        listed = self.execute(harness.tool("perf"), "script", "-i", "out.data", "-F", "ip,dso")
        self.assertEqual(listed.stdout.count("loop.elf"), 3 * TURNS)
        self.cs_etm("timeline", *raw, "-o", "loop.elf", status=1)


class Firmware(handmade.TestCase):
    """A Cortex-M3's ETMv3, whose profile only the image tells."""

    HANDLERS = {"main": "movs r0, #1; adds r0, #1; b.n main", "systick": "adds r1, #1; bx lr",
                "pendsv": "bx lr"}
    SOURCE = ".syntax unified; .thumb; .globl main\n" + "".join(
        f".type {name}, %function; {name}: {code}\n" for name, code in HANDLERS.items())

    def test_a_vector_table_tells_the_profile_too(self):
        code = struct.pack("<4I", 0x20002000, 0x111, 0x111, 0x111) + bytes.fromhex("00df 7047")
        data = bytes.fromhex("00 00 00 00 00 80  08 21 11 01 00 00  84  93 42 16  84")  # SVC is 11
        done = self.cs_etm("trace", "--branches", "-i", self.put("swo", data), "--protocol", "etm3",
                           "--image", f"{self.put('flat', code)}@0x100")
        self.assertIn("syscall", done.stdout)

    def test_exceptions_and_a_tail_chain(self):
        program = harness.compile_program(
            self.SOURCE, "-mcpu=cortex-m3", "-mfloat-abi=soft", "-nostdlib", "-static",
            "-Wl,-Ttext=0x8000000,-emain", suffix=".s", compiler=harness.A32_GCC)
        data = bytes.fromhex(
            "00 00 00 00 00 80  08 21 01 00 00 08"  # trace comes on at main
            "88  87 40 3e"  # two instructions, of which SysTick cancels the second
            "88 76  8b 40 1c"  # its handler returns, straight into PendSV's
            "84 76 03"  # which returns to main
            "8c")
        done = self.cs_etm("trace", "--branches", "-i", self.put("swo", frames({1: ITM, 2: data})),
                           "--protocol", "etm3", "--image", program, "--strict")
        self.assertEqual(re.findall(r"\]  (\w[a-z ]*?) +\w+ (\S+) .*=> +\w+ (\S+)", done.stdout),
                         [("hw int", "main+0x2", "systick+0x0"),
                          ("iret", "systick+0x2", "pendsv+0x0"),
                          ("iret", "pendsv+0x0", "main+0x2"), ("jmp", "main+0x4", "main+0x0")])


class Real(handmade.TestCase):
    """Arm's snapshots, without their .ini files, decode as they do with them."""

    def test_buffers_alone(self):
        cases = [("TC2", "cstrace.bin", "ptm", "kernel_dump.bin@0xC0008000"),
                 ("tc2-ptm-rstk-t32", "PTM_0_2.bin", "ptm",
                  "mem_Cortex-A15_0_0_VECTORS.bin@0x80000000",
                  "mem_Cortex-A15_0_1_RO_CODE.bin@0x80000278"),
                 ("a55-test-tpiu", "DSTREAM_0.bin", "etm4")]
        for name, buffer, protocol, *images in cases:
            with self.subTest(name):
                shot = harness.shared(f"traces/opencsd/{name}")
                alone = self.info(shot / buffer, "--protocol", protocol,
                                  *(f"--image={shot / image}" for image in images))
                whole = self.info(shot)
                self.assertEqual(alone["instructions"], whole["instructions"])
                self.assertEqual([loss["bytes"] for loss in alone["losses"]],
                                 [loss["bytes"] for loss in whole["losses"]])
