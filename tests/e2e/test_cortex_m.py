# SPDX-License-Identifier: GPL-2.0
"""Firmware that ran under QEMU, with interrupts, against QEMU's log."""
import collections
import re

from support import harness
from tracelab import firmware


class CortexM(harness.TestCase):
    def listed(self, ran, *options):
        (self.tmp / "trace.bin").write_bytes(ran.trace)
        done = self.cs_etm("trace", "-i", "trace.bin", "--protocol", "etm4", "--framing", "none",
                           "--image", ran.program, "--strict", *options)
        return done.stdout

    def check(self, core, engines):
        ran = harness.skipping(firmware.Firmware)(core)
        kinds = collections.Counter(event.kind for event in ran.events)
        self.assertGreater(kinds["exception"], 50)
        self.assertGreater(kinds["chain"], 20)
        logged = [event.value for event in ran.events if event.kind == "instruction"]
        for engine in engines:
            with self.subTest(engine=engine):
                text = self.listed(ran, "--insns", "--engine", engine)
                decoded = [int(address, 16) for address in re.findall(r"\] +(\w+) .*\t", text)]
                self.assertTrue(decoded == logged, f"{len(decoded)} of {len(logged)}")
        return ran

    def test_a_cortex_m3_address_for_address(self):
        self.check("cortex-m3", ["native", "opencsd"])

    def test_a_cortex_m55_with_low_overhead_loops(self):
        ran = self.check("cortex-m55", ["native"])
        listed = firmware.listing(ran.program)
        executed = {listed[event.value].text.split()[0] for event in ran.events
                    if event.kind == "instruction"}
        self.assertLessEqual({"wls", "le"}, executed)
