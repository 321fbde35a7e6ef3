# SPDX-License-Identifier: GPL-2.0
"""cs-etm annotate and cs-etm diff, against QEMU's log."""
import re

from support import source_profiles as sp


def number(text):
    return int(text.replace(",", ""))


class Annotate(sp.TestCase):
    def setUp(self):
        self.trace(sp.INLINING, "-O2", "-g", "-no-pie")

    def annotate(self, *words, **options):
        return self.cs_etm("annotate", "-i", self.recording, *words, **options)

    def test_counts_and_shares_are_the_truth(self):
        text = self.annotate("*", "--binary", self.program).stdout
        rows = re.findall(r"(?m)^ +([\d,]+) +(?:[<>]?([\d.]+)%)? {4}([0-9a-f]{6})  (\S+)", text)
        counts = sp.executed(self.flow)
        taken = {source: count for (source, _), count in self.flow.truth.edges.items()}
        self.assertEqual({int(at, 16): number(count) for count, _, at, _ in rows},
                         {int(at, 16): counts[int(at, 16)] for _, _, at, _ in rows})
        self.assertGreater(sum(number(row[0]) for row in rows), 0.999 * counts.total())
        tests = [(share, int(at, 16)) for _, share, at, name in rows
                 if re.match(r"b\.|[ct]bn?z", name) and counts[int(at, 16)]]
        self.assertGreater(len(tests), 8)
        for share, at in tests:
            self.assertAlmostEqual(float(share), 100 * taken.get(at, 0) / counts[at], delta=0.11)

    def test_source_and_targets(self):
        text = self.annotate("main").stdout
        self.assertRegex(text, r"^main in \S+: [\d,]+ instructions, [\d,]+ taken branches, 1 call")
        line = sp.line_of(sp.INLINING, "= choices[")
        self.assertIn(f"inlining.c:{line}  values[i] = choices[i % 10 == 0](i);\n", text)
        self.assertIn("(clamp)  if (value > 900)\n", text)
        self.assertRegex(text, r"blr .*\n +900 +90.0% +-> \w+ <often>\n"
                               r" +100 +10.0% +-> \w+ <seldom>")

    def test_a_counts_file_gives_the_same(self):
        text = self.annotate("sum").stdout
        self.assertEqual(self.cs_etm("annotate", "sum", "-i", self.profile("counts")).stdout, text)

    def test_functions_that_were_inlined_idle_or_absent(self):
        done = self.annotate("clamp")
        self.assertIn("ran only inlined", done.stderr)
        self.assertEqual(sorted(re.findall(r"(?m)^(\w+) in ", done.stdout)), ["main", "often"])
        self.assertIn(": 0 instructions", self.annotate("never").stdout)
        self.assertIn("no function is named nothing", self.annotate("nothing", status=1).stderr)
        self.assertIn("name a function", self.annotate(status=2).stderr)


class Diff(sp.TestCase):
    def rows(self, *words):
        """Each function's changes in instructions, taken branches and calls."""
        lines = self.cs_etm("diff", *words).stdout.splitlines()[1:]
        return {line[71:].split(" (")[0]: [number(line[at:at + 14].strip() or "0")
                                           for at in (0, 23, 46)] for line in lines}

    def test_a_recording_does_not_differ_from_itself(self):
        self.trace(sp.INLINING, "-O2", "-g")
        self.cs_etm("profile", "-i", self.recording, "--format", "counts", "-o", "saved")
        for other in self.recording, "saved":
            done = self.cs_etm("diff", self.recording, other)
            self.assertEqual((done.stdout, done.stderr), ("", ""))

    def test_two_builds(self):
        sides = []
        for level in "-O0", "-O2":
            self.trace(sp.INLINING, level, "-g", "-static", name=f"app{level}")
            sides.append((self.recording, self.program, self.flow.truth))
        (a, app_a, before), (b, app_b, after) = sides
        rows = self.rows(a, b, "--binary", app_a, "--binary", app_b)
        self.assertEqual(rows["[total]"][:2],
                         [after.instructions - before.instructions,
                          sum(after.edges.values()) - sum(before.edges.values())])
        self.assertEqual((rows["clamp"][2], rows["mix"][2], rows["seldom"][2]), (-2853, -1900, 0))
        self.assertNotIn("printf", rows)
        changes = [abs(row[1]) for row in self.rows(a, b, "--sort", "branches").values()]
        self.assertEqual(changes[1:], sorted(changes[1:], reverse=True))

    def test_it_takes_two_inputs(self):
        for words in (), ("a",), ("a", "b", "c"), ("-", "-"):
            self.assertRegex(self.cs_etm("diff", *words, status=2).stderr, "two inputs|only one")
