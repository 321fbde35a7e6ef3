# SPDX-License-Identifier: GPL-2.0
"""What all verbs share: the command line, and outputs that are whole or absent."""
import os
import pty
import re
import resource
import shutil
import signal
import stat
import subprocess

from support import harness


class CommandLine(harness.TestCase):
    def test_every_verb_has_help_with_examples(self):
        verbs = re.findall(r"^  (\w+)  ", self.cs_etm("--help").stdout, re.MULTILINE)
        self.assertIn("inject", verbs)
        for verb in set(verbs) - {"version"}:
            text = self.cs_etm(verb, "--help").stdout
            self.assertRegex(text, f"(?s)^usage: cs-etm {verb} .*--input FILE.*Examples:\n  ")
            self.assertEqual(self.cs_etm("help", verb).stdout, text)

    def test_version(self):
        self.assertRegex(self.cs_etm("--version").stdout, r"^cs-etm [\d.]+ \(OpenCSD [\d.]+\)\n$")

    def test_as_a_perf_command(self):
        (self.tmp / "perf-cs-etm").symlink_to(harness.COMMAND)
        made = harness.recording("sort-v0")
        self.execute(harness.tool("perf"), "cs-etm", "inject", "-i", made.path, "-o", "out.data",
                     env={"PATH": f"{self.tmp}:{os.environ['PATH']}"})
        self.assert_samples(made, "out.data", 100000)

    def test_mistakes(self):
        for words, complaint in (("", "usage:"), ("eject", "unknown verb 'eject'"),
                                 ("inject -x", "unknown option '-x'"),
                                 ("inject --fast", "'--fast'"), ("inject -o", "-o needs a value"),
                                 ("inject --strip=1", "takes no value"),
                                 ("inject perf.data", "named with -i"),
                                 ("inject -i a -i b", "only once"),
                                 ("inject -j 1x", "--jobs takes a number"),
                                 ("inject -j -1", "--jobs takes a number"),
                                 ("inject --engine v8", "native or opencsd")):
            self.assertIn(complaint, self.cs_etm(*words.split(), status=2).stderr)
        self.assertIn("--symfs nowhere:", self.cs_etm("inject", "--symfs=nowhere", status=1).stderr)

    def test_verbose_says_which_engine_decoded(self):
        inject = "inject", "-v", "-i", harness.recording("sort-v0").path, "-o", "out.data"
        self.assertRegex(self.cs_etm(*inject).stderr, r"decoded [\d,]{5,} bytes, and OpenCSD 0\n")
        self.assertRegex(self.cs_etm(*inject, "--engine=opencsd").stderr,
                         r"decoded 0 bytes, and OpenCSD [\d,]{5,}\n")

    def test_names_cannot_drive_the_terminal(self):
        said = self.cs_etm("inject", "-i", "é\n\x1b[2J\x9b\udcff\u202e", status=1).stderr
        self.assertIn(r"é\x0a\x1b[2J\xc2\x9b\xff\xe2\x80\xae: No such", said)


class Output(harness.TestCase):
    def setUp(self):
        self.source = shutil.copy(harness.recording("sort-v0").path, self.tmp / "perf.data")
        self.out = self.tmp / "out.data"
        self.out.write_text("an earlier result")

    def assert_nothing_changed(self):
        self.assertEqual(sorted(os.listdir(self.tmp)), ["out.data", "perf.data"])
        self.assertEqual(self.out.read_text(), "an earlier result")

    def start(self, *flags, **options):
        process = subprocess.Popen([harness.COMMAND, "inject", *flags], cwd=self.tmp,
                                   env=self.environment(TERM="xterm"), **options)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def test_the_input_is_never_overwritten(self):
        before = self.source.read_bytes()
        (self.tmp / "link").symlink_to("perf.data")
        (self.tmp / "directory").mkdir()
        shutil.copy(self.source, self.tmp / "directory/data")
        with self.source.open("rb") as reading, self.source.open("ab") as appending:
            for flags, options in (("-f -o perf.data", {}), ("-o link", {}),
                                   ("-i directory -o directory/data", {}),
                                   ("-i - -o perf.data", {"stdin": reading}),
                                   ("-o -", {"stdout": appending})):
                done = self.cs_etm("inject", *flags.split(), status=1, **options)
                self.assertIn("is an input", done.stderr)
        self.cs_etm("inject", "-o", "out.data")
        self.assertTrue(self.source.read_bytes() == before)

    def test_a_write_that_fails_leaves_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

        for letters in ("il64", "b"):  # at the last write, and while decoding
            done = self.cs_etm("inject", "-o", "out.data", "--itrace=" + letters, status=1,
                               preexec_fn=limit)
            self.assertEqual(done.stderr, "cs-etm: cannot write to out.data: File too large\n")
            self.assert_nothing_changed()

    def test_a_full_disk(self):
        with open("/dev/full", "wb") as full:
            for words in ("inject", "--help", "inject --help"):
                self.assertIn("No space", self.cs_etm(*words.split(), stdout=full, status=1).stderr)

    def test_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for words in ("inject", "info", "info --json", "dump", "trace", "timeline", "profile",
                      "profile --format folded", "--help", "info --help"):
            with self.subTest(words):
                self.assertEqual(self.cs_etm(*words.split(), stdout=writer, status=1).stderr, "")

    def test_signals_leave_the_old_file(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            # It stalls with its output open, as nobody reads its log.
            process = self.start("-o", "out.data", "--itrace=id", stderr=subprocess.PIPE,
                                 preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            process.stderr.readline()
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.assert_nothing_changed()

    def test_a_missing_directory(self):
        done = self.cs_etm("inject", "-o", "nowhere/out.data", status=1)
        self.assertIn("nowhere/out.data: No such file", done.stderr)

    def test_samples_are_private_and_other_modes_are_kept(self):
        for verb, old, new in ("inject", 0o600, 0o600), ("profile", 0o664, 0o644):
            self.out.chmod(0o664)
            for name, mode in ("out.data", old), (verb, new):
                self.cs_etm(verb, "-o", name, umask=0o022)
                self.assertEqual(stat.S_IMODE((self.tmp / name).stat().st_mode), mode)

    def test_links_are_written_through(self):
        (self.tmp / "below").mkdir()
        links = {"old": "out.data", "new": "below/next", "below/next": "absent", "loop": "loop"}
        for link, target in links.items():
            (self.tmp / link).symlink_to(target)
        for name in ("old", "new"):
            self.cs_etm("inject", "-o", name)
        self.assertTrue(self.out.read_bytes() == (self.tmp / "below/absent").read_bytes())
        self.assertIn("symbolic links", self.cs_etm("inject", "-o", "loop", status=1).stderr)
        self.assertTrue(all((self.tmp / link).is_symlink() for link in links))

    def test_no_program_is_overwritten(self):
        program = shutil.copy(harness.ROOT / "examples/demo/sorts", self.out)
        before = program.read_bytes()
        for verb in ("inject", "profile", "trace", "timeline"):
            self.assertIn("is a program", self.cs_etm(verb, "-o", "out.data", status=1).stderr)
        self.assertTrue(program.read_bytes() == before)

    def test_a_fifo_is_written_in_place(self):
        os.mkfifo(self.tmp / "fifo")
        process = self.start("-o", "fifo")
        self.assertTrue((self.tmp / "fifo").read_bytes()
                        == self.cs_etm("inject", text=False).stdout)
        self.assertEqual(process.wait(), 0)
        self.assertTrue((self.tmp / "fifo").is_fifo())

    def terminal(self):
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        return ends

    def test_a_terminal_gets_no_binary(self):
        self.assertIn("-o", self.cs_etm("inject", stdout=self.terminal()[1], status=2).stderr)

    def test_progress_shows_only_on_a_terminal(self):
        screen, terminal = self.terminal()
        runs, shown = [], b""
        for name, stderr in (("a", subprocess.PIPE), ("b", terminal)):
            os.mkfifo(self.tmp / name)  # both stall on it, in mid-trace
            process = self.start("-o", name, "--itrace=b", stderr=stderr)
            runs.append((process, self.enterContext((self.tmp / name).open("rb"))))
        while shown.count(b" MB") < 2:
            shown += os.read(screen, 1000)
        for process, fifo in runs:
            fifo.read()
            self.assertEqual(process.wait(), 0)
        self.assertRegex(shown, rb"\r\x1b\[Kcs-etm: \d+% of [\d.]+ MB")
        self.assertEqual(runs[0][0].stderr.read(), b"")
