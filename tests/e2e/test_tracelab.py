# SPDX-License-Identifier: GPL-2.0
"""The generator and its checks, held against things that owe nothing to our decoder."""
import harness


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
