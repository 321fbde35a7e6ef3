# SPDX-License-Identifier: GPL-2.0
"""Ways in which decoders have been silently wrong, beyond those that test_exact rules out."""
import dataclasses
import random
import struct

from support import doors, harness
from tracelab import checks, recording, unit

BR_SYSCALL, BR_IRQ = 7, 12


class Failures:
    def entries(self):
        """The type of every stack entry, by its ends."""
        return {edge: flags >> 20 & 0xF for s in harness.instruction_samples(self.tmp / "out.data")
                for edge, flags in zip(zip(s.stack[::2], s.stack[1::2]), s.branch_flags)}

    def test_an_interrupt_neither_makes_nor_hides_a_branch(self):
        made = harness.recording("kernel")
        self.inject(made, "i1il4")
        entries = self.entries()
        struck = [step for step in made.runs[0].steps if step.exception == unit.IRQ]
        self.assertEqual({step.atom for step in struck}, {None, False, True})
        for step in struck:
            self.assertEqual((step.place.address, step.after.address) in entries, step.taken)
            self.assertLessEqual(set(step.edges()), set(entries))

    def test_exceptions_are_classified(self):
        for name in "kernel", "kernel-el1":  # ETE and ETMv4
            for engine in doors.ENGINES:
                made = harness.recording(name)
                self.inject(made, "i1il4", engine=engine)
                entries, types = self.entries(), {}
                for step in made.runs[0].steps:
                    if step.vector:
                        types.setdefault(step.exception, set()).add(entries[[*step.edges()][-1]])
                self.assertEqual((types[unit.CALL], types[unit.IRQ]), ({BR_SYSCALL}, {BR_IRQ}))
                self.assertNotIn(BR_SYSCALL, types[unit.DATA_FAULT])

    def test_no_code_is_read_past_the_end_of_a_mapping(self):
        run = harness.flow.sort(50)
        program = next(m for m in run.mappings if m.path == str(run.program))
        end = harness.symbols(run.program)["bubble_sort"] + 16
        run.mappings = [dataclasses.replace(m, end=end) if m is program else m
                        for m in run.mappings]
        for engine in doors.ENGINES:
            said = self.inject(harness.record(run), "i1i", engine=engine).stderr
            ips = {s.ip for s in harness.instruction_samples(self.tmp / "out.data")}
            self.assertIn(harness.symbols(run.program)["main"], ips)
            self.assertEqual([ip for ip in ips if end <= ip < program.end], [])
            self.assertIn("no known binary covers", said)

    def test_another_build_is_not_used(self):
        run = harness.flow.sort(50)
        made = harness.record(run)
        made.writer.build_ids[str(run.program)] = bytes(range(20))
        program = next(m for m in run.mappings if m.path == str(run.program))
        made.stretches = recording.clipped(made.stretches, run.outside(program))
        self.assertRegex(self.inject(made).stderr, "sort-demo.*build")
        self.assert_samples(made, "out.data", 100, 16)

    def test_damage_that_changes_the_output_is_mostly_noticed(self):
        """Trace has no checksum, so a change can give another path that is just as valid."""
        dice, run, wrong, silent = random.Random(1), harness.flow.sqlite(300), 0, 0
        made = harness.record(run)
        self.inject(made, "i10000il16")
        truth, clean = self.output(), made.path.read_bytes()
        self.assertTrue(checks.samples(made, self.tmp / "out.data", 10_000, 16)[1])
        start = struct.unpack_from("<Q", clean, 40)[0] + made.writer.index[-2]
        (size,) = struct.unpack_from("<Q", clean, start + 8)
        made.path = self.tmp / "damaged.data"
        for _ in range(40):
            at = start + 48 + dice.randrange(size - 8)
            made.path.write_bytes(clean[:at] + dice.randbytes(8) + clean[at + 8:])
            said = self.inject(made, "i10000il16").stderr
            wrong += self.output() != truth
            silent += self.output() != truth and "cs-etm:" not in said.replace("cs-etm: wrote", "")
        self.assertGreater(wrong, 30)
        self.assertLess(silent, wrong / 4)

    def test_a_failed_write_is_an_error(self):
        self.open_door("native", 1, "-i", harness.recording("sort-v0").path, "-o", "/dev/full",
                       "--itrace=i100il16", status="failure")


class Command(Failures, doors.Command, harness.TestCase):
    pass


class Perf(Failures, doors.Perf, harness.TestCase):
    pass
