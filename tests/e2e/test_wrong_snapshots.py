# SPDX-License-Identifier: GPL-2.0
"""Two of OpenCSD's snapshots for which trc_pkt_lister counts instructions that never ran."""
import json
import re

from support import harness

ENGINES = ("native", "opencsd")


class WrongSnapshots(harness.TestCase):
    def listed_ranges(self, snapshot):
        """(instructions, how it ends) for each range that trc_pkt_lister decodes."""
        done = self.execute(harness.tool("trc_pkt_lister"), "-ss_dir", snapshot, "-decode",
                            "-logstdout")
        return [(int(count), end) for count, end in
                re.findall(r"INSTR_RANGE.* num_i\((\d+)\).*\(ISA=\w+\) (.*)", done.stdout)]

    def assert_decodes(self, snapshot, instructions, withdrawn):
        for engine in ENGINES:
            with self.subTest(engine=engine):
                done = self.cs_etm("info", "--json", "--engine", engine, "-i", snapshot)
                report = json.loads(done.stdout)
                self.assertEqual(report["instructions"], instructions)
                self.assertEqual(report["doubtful_instructions"], withdrawn)
                self.assertIn("contradicts the code", done.stderr)

    def test_juno_r1_1_comes_with_another_kernel(self):
        snapshot = harness.shared("traces/opencsd/juno_r1_1")
        self.assert_decodes(snapshot, 10_439, withdrawn=7_540)
        skipped_calls = [end for _, end in self.listed_ranges(snapshot)
                         if re.match(r"N i?BR +b\+link", end)]
        self.assertGreater(len(skipped_calls), 100, "a call is always taken")

    def test_ete_ip_lacks_the_targets_of_two_branches(self):
        snapshot = harness.shared("traces/opencsd/ete_ip")
        self.assert_decodes(snapshot, 6_602, withdrawn=9)
        listed = self.listed_ranges(snapshot)
        invented = listed.index(max(listed))
        self.assertRegex(listed[invented - 1][1], "^E iBR .* ret", "it goes on after a return")
        self.assertEqual(sum(count for count, _ in listed) - listed[invented][0], 6_602 + 9)
