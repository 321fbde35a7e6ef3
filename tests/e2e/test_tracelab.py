# SPDX-License-Identifier: GPL-2.0
"""The generator and its checks, held against things that owe nothing to our decoder."""
import struct

from support import harness
from tracelab import qemu


class Log(harness.TestCase):
    def test_holds_every_instruction_of_a_known_program(self):
        program = harness.compile_program("""
            .globl _start
            _start: mov x0, #3
            loop:   subs x0, x0, #1
                    b.ne loop
                    mov x8, #93
                    svc #0
        """, "-nostdlib", "-static", suffix=".S")
        start = harness.symbols(program)["_start"]
        run = harness.run_program(program)
        self.assertEqual([insn.address - start for insn in run.instructions()],
                         [0, 4, 8, 4, 8, 4, 8, 12, 16])
        self.assertEqual(run.truth.edges, {(start + 8, start + 4): 2})
        made = harness.record(run, fault_period=0)
        self.assertEqual([(s.first, s.last) for s in made.stretches], [(1, 9)])

    def test_qemus_text_log_gives_what_the_plugin_does(self):
        if not qemu.has_plugins(harness.tool("qemu-aarch64")):
            self.skipTest("this QEMU has no plugins")
        runs = [harness.flow.Flow(harness.flow.sort(20).program, 20, plugin=plugin)
                for plugin in (True, False)]
        by_plugin, by_text = (
            ([insn.encoding for insn in run.instructions()], [m.path for m in run.mappings],
             run.output) for run in runs)
        self.assertTrue(by_plugin == by_text)


class Checks(harness.TestCase):
    def stock_inject(self, made):
        self.execute(harness.stock_perf(), "inject", "-i", made.path, "-o", "out.data",
                     "--itrace=i100il16", "--strip")
        return self.tmp / "out.data"

    def test_stock_perf_finds_the_truth_in_t32(self):
        made = harness.recording("t32")
        self.assertEqual({(step.place.isa, step.size) for step in made.runs[0].steps},
                         {("A32", 4), ("T32", 2), ("T32", 4)})
        found = harness.instruction_samples(self.stock_inject(made))
        self.assertEqual(sum(sample.period for sample in found), made.runs[0].length)

    def test_one_wrong_stack_entry_fails(self):
        made = harness.record(harness.flow.sort(50))
        injected = self.tmp / "out.data"
        self.cs_etm("inject", "-i", made.path, "-o", injected, "--itrace=i100il16", "--strip")
        self.assert_samples(made, injected, 100, 16)
        stack = next(s.stack for s in harness.instruction_samples(injected) if s.stack)
        injected.write_bytes(injected.read_bytes().replace(
            struct.pack("<QQ", *stack[:2]), struct.pack("<QQ", stack[0], stack[1] + 4), 1))
        figures, passed = harness.checks.samples(made, injected, 100, 16)
        self.assertEqual((passed, figures["missing"], figures["phantom branches"]), (False, 1, 1))
