# SPDX-License-Identifier: GPL-2.0
"""`make install` and its kin, from the build under test. release.py starts from a clone."""
import os
import re
import stat

from support import harness, installed, profiles

EXAMPLE = harness.ROOT / "examples/hot-branches.c"


class InstallCase(installed.TestCase):
    def make(self, *arguments, **options):
        """Nothing is built again: other tests are running these programs."""
        self.execute("make", "-C", harness.ROOT, f"O={harness.BUILD}", "-o", "all", "-o",
                     harness.BUILD / "perf", "LDCONFIG=true", *arguments, **options)

    def files(self, top):
        return {str(path.relative_to(self.tmp / top)) for path in (self.tmp / top).rglob("*")
                if path.is_symlink() or not path.is_dir()}


class Install(InstallCase):
    def test_any_perf_runs_it(self):
        self.make("install", "PREFIX=~/local")
        self.assert_perf_runs_it(self.tmp / "local/bin")

    def test_a_staged_tree_is_whole_readable_and_names_only_the_prefix(self):
        self.make("install", f"DESTDIR={self.tmp}/it's staged", "PREFIX=/opt/x", umask=0o077)
        top = self.tmp / "it's staged/opt/x"
        self.assertLessEqual(
            {"bin/cs-etm", "bin/perf-cs-etm", "lib/libcs-etm.a", "lib/libcs-etm.so",
             "lib/libcs-etm.so.1", "include/cs-etm/cs-etm.h", "share/man/man1/cs-etm.1",
             "share/man/man1/perf-cs-etm.1", "share/man/man3/libcs-etm.3",
             "share/bash-completion/completions/cs-etm"}, self.files(top))
        for path in top.rglob("*"):
            self.assertTrue(path.stat().st_mode & stat.S_IROTH, path)
            self.assertTrue(path.resolve().is_relative_to(top), path)
        text = (top / "lib/pkgconfig/libcs-etm.pc").read_text()
        self.assertIn("libdir=/opt/x/lib\n", text)
        self.assertIn(f"Version: {self.cs_etm('--version').stdout.split()[1]}\n", text)

    def test_uninstall_leaves_only_what_was_there(self):
        theirs = {"bin/perf", "lib/libother.so", "include/cs-etm/mine.h"}
        for name in theirs:
            (self.tmp / "a b" / name).parent.mkdir(parents=True)
            (self.tmp / "a b" / name).touch()
        for target in "install", "install", "uninstall", "uninstall":
            self.make(target, f"PREFIX={self.tmp}/a b")
            self.assertEqual(self.files("a b") == theirs, target == "uninstall")


class InstallPerf(InstallCase):
    def test_it_decodes_and_is_not_named_perf(self):
        if harness.our_perf() != harness.BUILD / "perf":
            self.skipTest("the perf under test is not this build's")
        self.make("install-perf", f"PREFIX={self.tmp}/local")
        self.assertEqual(self.files("local"), {"bin/cs-etm-perf", "libexec/cs-etm/perf"})
        made = harness.recording("sort-v0")
        self.execute("local/bin/cs-etm-perf", "inject", "-i", made.path, "-o", "out.data",
                     "--itrace=i1000il64", "--strip")
        self.assert_samples(made, "out.data")
        self.make("uninstall", f"PREFIX={self.tmp}/local")
        self.assertEqual(self.files("local"), set())


class Example(InstallCase):
    def setUp(self):
        self.make("install", f"PREFIX={self.tmp}/a b")
        self.libdir = self.tmp / "a b/lib"
        needs = self.execute("nm", "--undefined-only", self.libdir / "libcs-etm.a").stdout
        self.sanitizers = [f"-fsanitize={name}" for mark, name in (
            ("__asan_", "address"), ("__ubsan_", "undefined"), ("__tsan_", "thread"))
            if mark in needs]

    def test_with_the_shared_library(self):
        self.assertLess(len(EXAMPLE.read_text().splitlines()), 60)
        self.build_example(EXAMPLE, self.libdir, *self.sanitizers)
        self.assertIn("[libcs-etm.so.1]", self.execute("readelf", "-d", "hot-branches").stdout)
        env = {"LD_LIBRARY_PATH": str(self.libdir)}
        self.assert_example_is_right(**env)
        self.assertIn("No such file", self.execute("./hot-branches", status=1, env=env).stderr)

    def test_with_the_static_library(self):
        for shared in self.libdir.glob("*.so*"):
            shared.unlink()
        # Sanitizers cannot be linked with -static.
        self.build_example(EXAMPLE, self.libdir, *self.sanitizers or ["-static"], private=True)
        self.assert_example_is_right()

    def test_it_adds_up_processes(self):
        self.build_example(EXAMPLE, self.libdir, *self.sanitizers)
        run = harness.run_program(profiles.sort_program(), "200")
        made = harness.record_cpus(run, run)
        got = self.hot_branches(made.path, env={"LD_LIBRARY_PATH": str(self.libdir)})
        edge, count = profiles.in_offsets(run, run.truth.edges).most_common(1)[0]
        self.assertEqual(got[edge], 2 * count)

    def test_ranges_in_memory(self):
        self.build_example(harness.ROOT / "examples/ranges.c", self.libdir, *self.sanitizers)
        done = self.execute("./hot-branches", env={"LD_LIBRARY_PATH": str(self.libdir)})
        self.assertEqual(done.stdout, "0x1000..0x1008: 2\n" * 3 + "0x1008..0x100c: 1\n")


class Manual(harness.TestCase):
    def test_pages_render_without_warnings(self):
        pages = sorted((harness.ROOT / "Documentation").glob("*.[1-9]"))
        self.assertTrue(pages)
        for page in pages:
            with self.subTest(page=page.name):
                done = self.execute(harness.tool("man"), "--warnings", "-E", "UTF-8", "-l", page,
                                    env={"LC_ALL": "C.UTF-8", "MANWIDTH": "80"})
                self.assertEqual(done.stderr, "")
                self.assertIn("SEE ALSO", done.stdout)

    def test_each_verb_and_flag_is_in_a_page(self):
        def page(name):
            return (harness.ROOT / f"Documentation/{name}.1").read_text().replace("\\-", "-")

        for verb in re.findall(r"^  ([a-z]+)  ", self.cs_etm("--help").stdout, re.MULTILINE):
            self.assertIn(f".B {verb}\n", page("cs-etm"))
            usage = self.cs_etm(verb, "--help").stdout
            for flag in re.findall(r"^  (?:-.,|   ) (--[a-z-]+)", usage, re.MULTILINE):
                self.assertTrue(flag in page("cs-etm") + page(f"cs-etm-{verb}"), (verb, flag))


class Completion(harness.TestCase):
    def complete(self, line):
        """Calls the function as bash would for a tab at the end of the line."""
        words = [*re.findall(r"[^ =]+|=", line), *[""] * line.endswith(" ")]
        script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); typed=${!#}; '
                  '_cs_etm "$1" "${typed#=}" "${@: -2:1}"; printf "%s\\n" "${COMPREPLY[@]}"')
        done = self.execute("bash", "-c", script, harness.ROOT / "scripts/completion/cs-etm",
                            *words, env={"PATH": f"{harness.BUILD}:{os.environ['PATH']}"})
        self.assertEqual(done.stderr, "")
        return sorted(filter(None, done.stdout.splitlines()))

    def test_verbs_flags_and_values(self):
        (self.tmp / "my dir").mkdir()
        (self.tmp / "my.data").touch()
        for line, due in {
            "cs-etm in": ["info", "inject"],
            "cs-etm help t": ["timeline", "trace"],
            "cs-etm --v": ["--version"],
            "cs-etm inject --str": ["--strict", "--strip"],
            "cs-etm inject --strip --it": ["--itrace="],
            "cs-etm inject --itrace=": [],
            "cs-etm dump --sym": [],
            "cs-etm info --engine ": ["native", "opencsd"],
            "cs-etm inject --branch-window=": ["brs", "fresh", "last"],
            "cs-etm profile --format=ll": ["llvm", "llvm-profgen"],
            "cs-etm trace -i my": ["my dir", "my.data"],
            "cs-etm trace --symfs ": ["my dir"],
            "cs-etm trace --last ": [],
            "cs-etm nonsense -": [],
        }.items():
            with self.subTest(line=line):
                self.assertEqual(self.complete(line), due)
        self.assertEqual(len(list(self.tmp.iterdir())), 2)
