# SPDX-License-Identifier: GPL-2.0
"""The demo, the test runner and the benchmark."""
import shutil
import sys
import time
import xml.etree.ElementTree

from bench.measure import Timer
from support import harness

DEMO = harness.ROOT / "examples/demo"


class Demo(harness.TestCase):
    def test_the_shipped_recording_gives_what_the_shipped_program_runs(self):
        self.cs_etm("inject", "-i", DEMO / "sorts.data", "--symfs", DEMO, "-o", "out.data",
                    "--itrace=i1000il64", "--strip")
        self.assert_samples(harness.recording("demo"), "out.data")


class Runner(harness.TestCase):
    def run_tests(self, body, *flags, status):
        """Runs a copy of the runner on one test. Returns the last line."""
        shutil.copy(harness.ROOT / "tests/run.py", self.tmp)
        (self.tmp / "e2e").mkdir(exist_ok=True)
        (self.tmp / "e2e/test_one.py").write_text(
            f"import unittest\nclass One(unittest.TestCase):\n  def test(self): {body}\n")
        done = self.execute(sys.executable, "-B", "run.py", *flags, status=status)
        return done.stdout.splitlines()[-1]

    def test_counts(self):
        self.assertEqual(self.run_tests("pass", status=0), "1 passed, 0 failed")
        for body in "self.fail()", "not python at all", "__import__('os').abort()":
            self.assertEqual(self.run_tests(body, status=1), "0 passed, 1 failed")

    def test_a_skip_can_be_a_failure(self):
        skip = "self.skipTest('no tool')"
        self.assertEqual(self.run_tests(skip, status=0), "0 passed, 0 failed")
        self.assertEqual(self.run_tests(skip, "--may-skip", "^$", status=1), "0 passed, 1 failed")

    def test_choosing_nothing_is_an_error(self):
        self.run_tests("pass", "--only", "nothing", status=1)

    def test_a_program_that_dies_after_passing_fails(self):
        program = self.tmp / "leaky"
        program.write_text("#!/bin/sh\necho 'ok 1 - first'\nexit 23\n")
        program.chmod(0o755)
        self.assertEqual(self.run_tests("pass", program, status=1), "2 passed, 1 failed")


class Bench(harness.TestCase):
    def test_reports_what_ran_and_claims_no_target_for_the_rest(self):
        harness.tool("time")
        harness.recording("sort-v0")
        said = self.execute(
            harness.ROOT / "scripts/bench", "--build", harness.BUILD, "--recordings", "sort-v0",
            "--rows", "stock", "bare", "j1", "j2", "--runs", 1, "--stock", harness.stock_perf(),
            "--svg", "chart.svg",
            env={"CS_ETM_CACHE": str(harness.cache.CACHE.parent)}).stdout
        self.assertRegex(said, r"\| bare OpenCSD \| [\d.]+× \|")
        self.assertNotRegex(said, r"\| yes \||instructions, and")
        chart = xml.etree.ElementTree.parse(self.tmp / "chart.svg")
        self.assertEqual(sum(text.endswith("×") for text in chart.getroot().itertext()), 3)

    def test_a_paused_command_stands_still_and_then_goes_on(self):
        def pause():
            (self.tmp / "go").touch()
            time.sleep(0.3)
            finished.append((self.tmp / "done").exists())

        finished = []
        script = "(until [ -e go ]; do sleep 0.02; done; touch done; echo went) | cat"
        said = Timer(self.tmp).once(["sh", "-c", script], pause=pause)[1]
        self.assertEqual((finished[0], said), (False, "went\n"))
