# SPDX-License-Identifier: GPL-2.0
"""scripts/build-perf, on a kernel tree whose perf is only a file to copy."""
from support import harness

MAKEFILE = "perf: util/cs-etm-base.c\n\tcp $< $@\n\techo ran >> ../../../runs\n"


class BuildPerf(harness.TestCase):
    def setUp(self):
        for tool in ("flex", "bison", "patch"):
            harness.tool(tool)

    def tree(self, name):
        perf = self.tmp / name / "tools/perf"
        (perf / "util").mkdir(parents=True)
        (perf / "Makefile.perf").write_text(MAKEFILE)
        (perf / "util/cs-etm-base.c").write_text(name)
        return self.tmp / name

    def build(self, source, *arguments, **options):
        return self.execute(harness.ROOT / "scripts/build-perf", "perf", *arguments,
                            env={"KERNEL_SRC": str(source)}, **options)

    def outcome(self):
        return (self.tmp / "perf").read_text(), (self.tmp / "runs").read_text().count("ran")

    def test_builds_again_only_when_the_source_changes(self):
        one, two = self.tree("one"), self.tree("two")
        self.execute("tar", "czf", "two.tar.gz", two.name)
        for source, outcome in ((one, ("one", 1)), (one, ("one", 1)), ("two.tar.gz", ("two", 2)),
                                ("two.tar.gz", ("two", 2)), (one, ("one", 3))):
            self.build(source)
            self.assertEqual(self.outcome(), outcome)
        (one / "tools/perf/util/cs-etm-base.c").write_text("edited")
        self.build(one)
        self.assertEqual(self.outcome(), ("edited", 4))

    def test_tree_is_left_alone(self):
        tree = self.tree("one")
        before = {path: path.stat().st_mtime_ns for path in tree.rglob("*")}
        self.build(tree)
        self.assertEqual({path: path.stat().st_mtime_ns for path in tree.rglob("*")}, before)

    def test_errors(self):
        (self.tmp / "empty").mkdir()
        (self.tmp / "junk.tar.xz").write_text("junk" * 1000)
        for source, message in (("absent", "no such file"), ("empty", "not the top of a kernel"),
                                ("junk.tar.xz", "cannot unpack")):
            self.assertIn(message, self.build(source, status=1).stderr)
        self.assertIn("does not apply", self.build(self.tree("one"), "lib.a", status=1).stderr)
