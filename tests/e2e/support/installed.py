# SPDX-License-Identifier: GPL-2.0
"""What any installed copy must do, however it got there."""
import collections
import os
import re
import shlex

from . import harness, profiles

DEMO = harness.ROOT / "examples/demo"


class TestCase(harness.TestCase):
    def assert_perf_runs_it(self, bindir):
        path = f"{bindir}:{os.environ['PATH']}"
        self.execute(harness.tool("perf"), "cs-etm", "inject", "-i", DEMO / "sorts.data", "--symfs",
                     DEMO, "-o", "out.data", "--itrace=i1000il64", "--strip", env={"PATH": path})
        self.assert_samples(harness.recording("demo"), "out.data")

    def build_example(self, source, libdir, *flags, private=False, **env):
        found = self.execute("pkg-config", "--cflags", "--libs", *["--static"] * private,
                             "libcs-etm", env={"PKG_CONFIG_PATH": f"{libdir}/pkgconfig"} | env)
        self.execute("cc", "-Wall", "-Werror", *flags, source, "-o", "hot-branches",
                     *shlex.split(found.stdout))

    def assert_example_is_right(self, **env):
        (run,) = harness.recording("demo").runs
        due = profiles.in_offsets(run, run.truth.edges)
        got = self.hot_branches(DEMO / "sorts.data", DEMO, env=env)
        self.assertEqual(list(got.values()), [count for _, count in due.most_common(10)])
        self.assertEqual(got, {edge: due[edge] for edge in got})

    def hot_branches(self, *arguments, **options):
        text = self.execute("./hot-branches", *arguments, **options).stdout
        rows = re.findall(r"^ *(\d+)  .+\+(0x\w+) -> .+\+(0x\w+)$", text, re.MULTILINE)
        return collections.Counter({(int(a, 16), int(b, 16)): int(n) for n, a, b in rows})
