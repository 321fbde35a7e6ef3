# SPDX-License-Identifier: GPL-2.0
"""Every sample of every small recording is true, with each engine and any number of threads."""
from support import doors, harness


class Small:
    def check(self, name):
        self.assert_native_alone(self.assert_exact(name, 1000, 64))

    def test_a_period_shorter_than_the_stack_gives_full_stacks(self):
        made = harness.record(harness.flow.sort(150), 20_000, core=harness.scenarios.JUNO,
                              header_version=0)
        for engine in doors.ENGINES:
            self.inject(made, "i7il16", engine=engine)
            self.assert_samples(made, "out.data", 7, 16)
        depths = [len(s.stack) // 2 for s in harness.instruction_samples(self.tmp / "out.data")]
        self.assertGreater(depths.count(16), 0.9 * len(depths))

    def test_the_default_period(self):
        for name in "sort-v0", "etr-family":
            for engine in doors.ENGINES:
                self.inject(harness.recording(name), "il64", engine=engine)
                self.assert_samples(harness.recording(name), "out.data", 100_000, 64)

    def test_the_deepest_stack(self):
        self.inject(harness.recording("sort-v0"), "i5000il1024")
        self.assert_samples(harness.recording("sort-v0"), "out.data", 5000, 1024)


for small in harness.SMALL:
    setattr(Small, f"test_{small.replace('-', '_')}", lambda self, name=small: self.check(name))


class Threads:
    def assert_same_at_any_jobs(self, made, itrace):
        self.inject(made, itrace, jobs=1)
        alone = self.output()
        for jobs in 2, 7:
            self.inject(made, itrace, jobs=jobs)
            self.assertTrue(self.output() == alone, f"the output differs at -j{jobs}")

    def test_every_kind_of_recording(self):
        for name in ("lua-retstack", "etr-cpus", "etr-wide", "trbe-cpus", "trbe-wide", "exec",
                     "lossy", "no-libc", "t32-and-a64", "kernel", "remap", "snapshot-etr"):
            with self.subTest(name):
                self.assert_same_at_any_jobs(harness.recording(name), "i5000il16")

    def test_one_long_buffer(self):
        made = harness.record(harness.flow.lua(4000), 10**9, fault_period=0, return_stack=True)
        self.assert_same_at_any_jobs(made, "il64")
        self.assert_samples(made, "out.data", 100_000, 64)

    def test_branches_and_call_chains(self):
        self.assert_same_at_any_jobs(harness.recording("two-sinks"), "i100ibg8")


class CommandSmall(Small, doors.Command, harness.TestCase):
    pass


class PerfSmall(Small, doors.Perf, harness.TestCase):
    pass


class CommandThreads(Threads, doors.Command, harness.TestCase):
    pass


class PerfThreads(Threads, doors.Perf, harness.TestCase):
    pass
