# SPDX-License-Identifier: GPL-2.0
"""What is not sure is said to be in doubt, and where the gaps are."""
import struct

from support import handmade, harness
from support.handmade import NOP, TURNS, Recording, address, atoms, elf, loop, trace
from support.replacing import AT, replacing

ID, START = bytes(range(1, 21)), 0x400000
CONDITIONAL_LOOP = NOP + struct.pack("<I", 0x54FFFFE0) + loop(2)
MALFORMED = b"\x00\x01"


class Replacements(handmade.TestCase):
    def test_doubt_does_not_end_at_the_number_of_views_that_are_tried(self):
        for others in 0, 59, 60, 61, 62, 63, 64, 200:
            with self.subTest(others):
                report = self.info(replacing(self.tmp, [2, 3], others))
                self.assertEqual([doubt["cause"] for doubt in report["doubts"]], ["changed_code"])
                self.assertIn("instructions may be wrong", report["stderr"])
        self.cs_etm("info", "--strict", status=1)

    def test_code_that_stayed_is_sure_however_much_else_changed(self):
        report = self.info(replacing(self.tmp, [2], 200), "--strict")
        self.assert_loop(report, 2)
        self.assertEqual(report["doubts"], [])

    def test_a_version_too_old_to_be_tried_is_a_gap(self):
        report = self.info(replacing(self.tmp, [CONDITIONAL_LOOP, 3], 200, steps="EEN"))
        self.assertEqual((report["instructions"], [loss["cause"] for loss in report["losses"]]),
                         (0, ["replaced_code"]))


class AnotherBuild(handmade.TestCase):
    """The loop that ran ended in a conditional branch, and the file's does not."""

    def made(self, contradictions, malformed=0, build_id=b""):
        made = Recording().map(self.put("app", elf(loop(2), build_id=build_id)), START, build_id)
        made.map(self.put("lib", elf(loop(3))), 2 * START).run(trace(2 * START, atoms("E" * 999)))
        for _ in range(contradictions):
            made.run(trace(START, atoms("EE") + trace(START, atoms("EN"))))
        for _ in range(malformed):
            made.run(trace(START, atoms("EE") + MALFORMED))
        return made

    def counted(self):
        self.cs_etm("profile", "--format", "counts", "-o", "out")
        return self.cs_etm("profile", "-i", "out").stdout

    def test_a_file_that_is_always_contradicted_gives_no_counts(self):
        report = self.info(self.made(4))
        self.assertEqual((report["missing_binaries"], [loss["cause"] for loss in report["losses"]]),
                         ([str(self.tmp / "app")], ["wrong_build_id"]))
        self.assertRegex(report["stderr"], "/app has been rebuilt")
        self.assertIn("lib", self.counted())
        self.assertNotIn("app", self.counted())

    def test_a_few_contradictions_among_much_that_fits_leave_it_standing(self):
        report = self.info(self.made(4).run(trace(START, atoms("E" * 50_000))))
        self.assertEqual([loss["cause"] for loss in report["losses"]], ["bad_packet"])
        self.assertIn("app", self.counted())

    def test_one_contradiction_damage_or_a_build_id_leave_it_standing(self):
        for made in (lambda: self.made(1), lambda: self.made(4, malformed=2),
                     lambda: self.made(4, build_id=ID)):
            report = self.info(made())
            self.assertEqual([loss["cause"] for loss in report["losses"]], ["bad_packet"])
            self.assertIn("app", self.counted())


class Places(handmade.TestCase):
    def test_gaps_are_summed_by_function_or_else_by_address(self):
        source = "".join(f".globl {name}\n.type {name}, %function\n{name}: nop\nb {name}\nnop\n"
                         f"b {name}\n.size {name}, . - {name}\n" for name in ("_start", "other"))
        path = harness.compile_program(source, "-static", "-nostdlib", f"-Wl,-Ttext={AT:#x}",
                                       f"-Wl,--build-id=0x{ID.hex()}", suffix=".s")
        made = Recording().map(path, AT, ID, offset=0x10000).map("/nowhere/lib", 2 * AT)
        for at in AT + 16, AT + 24, AT + 24:
            made.run(trace(at, atoms("N" * 20)))
        made.run(trace(AT)).run(trace(2 * AT + 8, atoms("E" * 10))).run(trace(3 * AT, atoms("E")))
        report = self.info(made)
        self.assertEqual([[place[key] for key in ("cause", "binary", "function", "offset", "gaps")]
                          for place in report["gap_places"]],
                         [["bad_packet", str(path), "other", "0x10018", 3],
                          ["missing_binary", "/nowhere/lib", None, "0x1008", 1],
                          ["unmapped", None, None, None, 1]])
        self.assertEqual(sum(place["bytes"] for place in report["gap_places"]),
                         report["lost_bytes"])
        text = self.cs_etm("info").stdout
        self.assertRegex(text, r"3  bad_packet +400018  other \(program\)\n.*\(lib\+0x1008\)\n")
        self.assertIn(f"covers (at {3 * AT:#x})", report["stderr"])

    def test_their_number_is_bounded(self):
        steps = b"".join(b"\x04" + address(0x1000000 + 4 * n) + atoms("E") for n in range(66_000))
        made = Recording().map(self.put("app", elf(loop(2))), START)
        places = self.info(made.run(trace(START, atoms("E" * TURNS) + steps)))["gap_places"]
        self.assertEqual((len(places), places[0]["address"], places[0]["gaps"]),
                         (65_537, None, 66_000 - 65_536))
