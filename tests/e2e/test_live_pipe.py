# SPDX-License-Identifier: GPL-2.0
"""A recording that is decoded as it arrives through a pipe."""
import functools
import signal
import struct
import subprocess

from support import harness, perf_file
from tracelab import flow, machines, perfdata

NO_ROOM = {"TMPDIR": "/nowhere"}
INJECT = "inject", "--itrace=i5000ig4l8e"
VERBS = INJECT, ("info", "--json"), ("profile", "--format", "counts")
FOLDED = "profile", "--format", "folded"


@functools.cache
def large(processes=3, **options):
    """With dense timestamps, several of the batches that a session takes at a time."""
    return harness.record_cpus(*[flow.sort(1500)] * processes, blocks=50_000, stamp_period=1,
                               **options)


def with_late_names(data):
    """Rounds that are each a batch, and start with a COMM older than the AUX record before."""
    out, at, since = [data[:16]], 16, 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        size += perf_file.word(data[at:at + 16], 1) if kind == perfdata.AUXTRACE else 0
        record, at, since = data[at:at + size], at + size, since + size
        if kind == perfdata.AUX:
            earlier = struct.pack("<Q", perf_file.word(record, 5) - 1)
            trailer = record[32:40] + earlier + record[48:]
        if kind != perfdata.FINISHED_ROUND:
            out.append(record)
        elif since > 4 << 20:
            name = struct.pack("<II8s", 9, 9, b"late")
            out += record, perfdata.record(perfdata.COMM, name + trailer)
            since = 0
    return b"".join(out)


class Case(harness.TestCase):
    def piped(self, made):
        made.writer.save_piped(self.tmp / "perf.data")
        return (self.tmp / "perf.data").read_bytes()

    def assert_as_from_a_file(self, data, *flags, verbs=VERBS, env=NO_ROOM):
        (self.tmp / "perf.data").write_bytes(data)
        for verb in verbs:
            with self.subTest(verb[0]), (self.tmp / "perf.data").open("rb") as file:
                whole = self.cs_etm(*verb, "-i", "-", *flags, stdin=file, text=False)
                live = self.cs_etm(*verb, "-i", "-", *flags, input=data, text=False, env=env)
                self.assertGreater(len(whole.stdout), 500)
                self.assertTrue(live.stdout == whole.stdout)
                self.assertEqual(live.stderr.count(b"warning"), whole.stderr.count(b"warning"))


class Same(Case):
    def test_many_rounds_on_each_clock(self):
        for options in {}, {"core": machines.ARMV9}:
            data = self.piped(large(4, **options))
            self.assertGreater(len(data), 9 << 20)
            self.assert_as_from_a_file(data, "-j2", verbs=[*VERBS, FOLDED])

    def test_records_that_come_a_round_late(self):
        data = with_late_names(self.piped(large(6, core=machines.ARMV9)))
        self.assertGreater(data.count(b"late\0"), 2)
        self.assert_as_from_a_file(data, verbs=[("inject", "--itrace=i500il4", "--strip")])

    def test_samples_come_before_the_end(self):
        """Their reader has left, so the command stops without reading all."""
        process = subprocess.Popen([harness.COMMAND, "inject", "-i", "-", "--itrace=b"], bufsize=0,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        with process, self.assertRaises(BrokenPipeError):
            process.stdout.close()
            data = self.piped(large(4))
            for at in range(0, len(data), 4096):
                process.stdin.write(data[at:at + 4096])

    def test_other_kinds(self):
        for name in "sqlite", "with-cycles", "etr-timeless", "trbe-wide", "snapshot-trbe":
            with self.subTest(name):
                self.assert_as_from_a_file(self.piped(harness.recording(name)), verbs=[INJECT])
        self.assert_as_from_a_file(self.piped(harness.recording("etr-family")), verbs=[FOLDED])

    def test_cuts_and_damage(self):
        data = self.piped(harness.recording("sort"))
        round_at = data.index(perfdata.record(perfdata.FINISHED_ROUND, b""))
        damaged = data[:round_at] + b"\xff" * 21 + data[round_at:]
        for broken in data[:len(data) // 2], data[:-3], damaged:
            self.assert_as_from_a_file(broken, verbs=[INJECT])

    def test_a_header_with_a_payload(self):
        data = self.piped(harness.recording("sort"))
        tracing = perfdata.record(66, struct.pack("<Q", 300_000)) + b"\7" * 300_000
        self.assert_as_from_a_file(data[:16] + tracing + data[16:], verbs=[INJECT])

    def test_what_cannot_be_live_is_still_read(self):
        made = harness.recording("sort")
        self.assert_as_from_a_file(made.path.read_bytes(), env={})
        self.assert_as_from_a_file(self.piped(made), verbs=[("inject", "--itrace=iL")], env={})
        injected = self.cs_etm("inject", "--itrace=i100il16", text=False).stdout
        self.assert_as_from_a_file(injected, verbs=VERBS[2:], env={})


class Open(Case):
    """The writer has sent a whole recording, and still holds the pipe."""

    def start(self, data, *words):
        process = subprocess.Popen([harness.COMMAND, *words, "-i", "-", "-o", "out"], cwd=self.tmp,
                                   env=self.environment(**NO_ROOM), stdin=subprocess.PIPE,
                                   stderr=subprocess.PIPE,
                                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.enterContext(process)
        self.addCleanup(process.kill)
        process.stdin.write(data)
        process.stdin.flush()
        return process

    def test_ctrl_c_waits_for_the_rest(self):
        data = self.piped(large(1))
        for verb in INJECT, VERBS[2]:
            process = self.start(data[:-100_000], *verb)
            process.send_signal(signal.SIGINT)
            said = process.communicate(data[-100_000:])[1]
            self.assertEqual(process.returncode, 0, said)
            (self.tmp / "out").rename(self.tmp / "live")
            self.cs_etm(*verb, "-o", "out")
            self.assertTrue((self.tmp / "live").read_bytes() == (self.tmp / "out").read_bytes())

    def test_a_writer_that_missed_the_signal_is_left(self):
        process = self.start(self.piped(large(1)), *INJECT)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), 0)
        self.assertIn(b"interrupted", process.stderr.read())
        self.assertTrue(perf_file.PerfFile(self.tmp / "out").samples())
