# SPDX-License-Identifier: GPL-2.0
"""Counts files, and several inputs at once."""
import itertools
import os
import shutil

from support import harness, profiles

VERSION_1 = harness.ROOT / "tests/data/version-1.counts"


class Merging(profiles.TestCase):
    def counts(self, *inputs, **options):
        return self.profile(*inputs, form="counts", text=False, **options).stdout

    def save(self, name, *inputs, **options):
        (self.tmp / name).write_bytes(self.counts(*inputs, **options))
        return name

    def test_order_and_grouping_leave_no_mark(self):
        a, b, c = (harness.recording(name).path for name in ("sort", "etr-cpus", "no-libc"))
        saved = self.save("a", a), self.save("b", b), self.save("c", c)
        together = self.counts(a, b, c)
        for order in itertools.permutations(saved):
            self.assertEqual(self.counts(*order), together)
        self.assertEqual(self.counts(self.save("ab", "a", "b"), "c"), together)
        self.assertEqual(self.counts(a, self.save("bc", c, "b")), together)
        (self.tmp / "joined").write_bytes(b"".join((self.tmp / n).read_bytes() for n in saved))
        self.assertEqual(self.counts("joined"), together)

    def test_counts_and_recordings_come_through_pipes(self):
        recording = harness.recording("piped").path
        saved = self.tmp / self.save("saved", recording)
        os.mkfifo(self.tmp / "fifo")
        for path in saved, recording:
            for line in ('cat "$1" | "$0" profile -i -', '"$0" profile -i - <"$1"',
                         '"$0" profile -i <(cat "$1")', 'cat "$1" >fifo & "$0" profile -i fifo',
                         '(head -c1 "$1"; sleep 0.05; tail -c+2 "$1") | "$0" profile -i -'):
                with self.subTest(path=path.name, line=line):
                    done = self.execute("bash", "-c", line + " --format counts", harness.COMMAND,
                                        path, text=False)
                    self.assertEqual(done.stdout, saved.read_bytes())

    def test_merged_counts_are_the_sum_of_the_truths(self):
        first, second = harness.recording("sort"), harness.recording("sort-v0")
        _, branches = self.ranges_and_branches(self.save("a", first.path), second.path,
                                               binary="sort-demo")
        one, two = (profiles.in_offsets(made.runs[0], made.runs[0].truth.edges)
                    for made in (first, second))
        self.assertEqual(branches, one + two)

    def test_counts_give_every_format(self):
        path = harness.recording("sort").path
        self.save("all", path)
        self.save("one", path, binary="sort-demo")
        for form in None, "bolt", "autofdo", "llvm-profgen", "llvm", "gcc", "lcov":
            with self.subTest(form):
                texts = {self.profile(source, binary="sort-demo", form=form, text=False).stdout
                         for source in (path, "all", "one")}
                self.assertEqual(len(texts), 1)
        self.assertIn("holds no counts for it", self.refusal("one", binary="libc", form="bolt"))
        self.assertIn("needs the trace", self.refusal("all", form="folded"))

    def test_two_builds_stay_apart(self):
        runs = [harness.run_program(profiles.sort_program(level), 60) for level in ("-O1", "-O2")]
        self.save("both", *(harness.record(run).path for run in runs))
        message = self.refusal("both", binary="sort-demo", form="autofdo")
        self.assertIn("names 2 binaries or builds", message)
        for run in runs:
            self.assertIn(profiles.build_id(run.program), message)
            for which in run.program, profiles.build_id(run.program):
                _, branches = self.ranges_and_branches("both", binary=which)
                self.assertEqual(branches, profiles.in_offsets(run, run.truth.edges))

    def test_one_build_merges_across_paths_and_is_found_again(self):
        program = profiles.sort_program()
        copies = [shutil.copy(program, self.tmp / name) for name in ("first", "second")]
        runs = [harness.run_program(copy, 60) for copy in copies]
        self.save("both", *(harness.record(run).path for run in runs))
        identity = profiles.build_id(program)
        _, branches = self.ranges_and_branches("both", binary=identity)
        one, two = (profiles.in_offsets(run, run.truth.edges) for run in runs)
        self.assertEqual(branches, one + two)

        wanted = self.profile("both", binary=identity, form="bolt").stdout
        shutil.copy(profiles.sort_program("-O1"), copies[0])
        self.assertIn("--binary", self.refusal("both", binary=identity, form="bolt"))
        cached = self.tmp / ".debug/.build-id" / identity[:2] / identity[2:]
        cached.mkdir(parents=True)
        shutil.copy(program, cached / "elf")
        self.assertEqual(self.profile("both", binary=identity, form="bolt").stdout, wanted)

    def test_damage_is_refused(self):
        whole = self.counts(harness.recording("sort").path)
        later = whole[:8] + b"\2" + whole[9:]
        for bytes_, words in (whole[:-1], "damaged"), (whole + b"x", "damaged"), (later, "version"):
            (self.tmp / "bad.counts").write_bytes(bytes_)
            self.assertRegex(self.refusal("bad.counts", form="counts"), f"bad.counts: .*{words}")

    def test_version_1_stays_readable(self):
        """The file has a program with a loop, a library without a build ID, and a kernel."""
        self.assertEqual(self.ranges_and_branches(VERSION_1, binary="0102030405060708"),
                         ({(0x700, 0x710): 1, (0x708, 0x710): 2**40, (0x708, 0x714): 1},
                          {(0x710, 0x708): 2**40 + 1}))
        self.assertEqual(self.ranges_and_branches(VERSION_1, binary="libdemo"),
                         ({(0x1000, 0x1009): 3}, {}))
        report = self.profile(VERSION_1).stdout
        self.assertRegex(report, r"branch stacks; more ran in trace that was lost")
        self.assertRegex(report, r" 45 +aabbccdd +\[kernel.kallsyms\]\n")

    def test_fleet_recipe(self):
        """The commands of cs-etm-profile(1), with the local host as the fleet."""
        parallel = harness.tool("parallel")
        paths = [harness.recording(name).path for name in ("sort", "etr-cpus", "etr-family")]
        env = {"PATH": f"{harness.BUILD}{os.pathsep}{os.environ['PATH']}"}
        (self.tmp / "hosts").write_text(":\n")

        shutil.copy(paths[0], self.tmp / "perf.data")
        done = self.execute(parallel, "--sshloginfile", "hosts", "--nonall",
                            "cs-etm profile -i perf.data --format counts", env=env, text=False)
        (self.tmp / "fleet.counts").write_bytes(done.stdout)
        self.assertEqual(self.counts("fleet.counts"), self.counts(paths[0]))

        names = [shutil.copy(path, self.tmp / f"{n}.data").name for n, path in enumerate(paths)]
        done = self.execute(parallel, "--sshloginfile", "hosts", "--transferfile", "{}",
                            "--cleanup", "cs-etm profile -i {} --format counts", ":::", *names,
                            env=env, text=False)
        (self.tmp / "fleet.counts").write_bytes(done.stdout)
        self.assertEqual(self.profile("fleet.counts", binary="sort-demo", form="bolt").stdout,
                         self.profile(*names, binary="sort-demo", form="bolt").stdout)
