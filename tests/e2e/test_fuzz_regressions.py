# SPDX-License-Identifier: GPL-2.0
"""Replays what the fuzzers have found, and their seeds."""
from support import harness

FUZZ = harness.ROOT / "tests/fuzz"


class FuzzRegressions(harness.TestCase):
    def test_each_input_passes(self):
        for directory in sorted([*FUZZ.glob("regressions/*"), *FUZZ.glob("seeds/*")]):
            with self.subTest(directory=str(directory.relative_to(FUZZ))):
                inputs = sorted(directory.iterdir())
                done = self.execute(harness.BUILD / "tests/fuzz" / directory.name, *inputs)
                self.assertEqual(done.stdout.count("replayed "), len(inputs))
