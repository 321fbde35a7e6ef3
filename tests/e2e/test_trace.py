# SPDX-License-Identifier: GPL-2.0
"""cs-etm trace against QEMU's log."""
import collections
import os
import pty
import re
import subprocess
from typing import NamedTuple

from support import handmade, harness, true_calls

LINE = re.compile(r" *(\S+) +(\d+) \[(\d+)\](?: (\d+)\.(\d{9}))?  (.*)")


class Line(NamedTuple):
    tid: int
    cpu: int
    time: int
    text: str

    @property
    def is_gap(self):
        return self.text.lstrip().startswith("-- ")


class TraceCase(harness.TestCase):
    def trace(self, made, *flags):
        lines = []
        for line in self.cs_etm("trace", "-i", made.path, *flags).stdout.splitlines():
            _, tid, cpu, seconds, nanoseconds, text = LINE.fullmatch(line).groups("0")
            lines.append(Line(int(tid), int(cpu), int(seconds + nanoseconds), text))
        return lines

    def items(self, made, *flags):
        return [line for line in self.trace(made, *flags) if not line.is_gap]

    def addresses(self, made, *flags):
        return [int(line.text.split()[0], 16) for line in self.items(made, "--insns", *flags)]

    def tree(self, made, *flags):
        """(depth, name) for each call."""
        return [((len(line.text) - len(line.text.lstrip())) // 2, line.text.split()[0])
                for line in self.items(made, "--calls", *flags)]

    @staticmethod
    def log(run):
        return [instruction.address for instruction in run.instructions()]


class Instructions(TraceCase):
    def test_equal_the_log_with_each_engine(self):
        for engine in ("native", "opencsd"):
            with self.subTest(engine=engine):
                self.assertEqual(self.addresses(true_calls.migrating(), "--engine", engine),
                                 self.log(true_calls.calls_run()))

    def test_t32_and_kernel_code_equal_the_log(self):
        for name in ("t32", "kernel"):
            with self.subTest(name):
                made = harness.recording(name)
                flags = ["--vmlinux", made.vmlinux] if made.vmlinux else []
                self.assertEqual(self.addresses(made, *flags),
                                 [step.place.address for step in made.runs[0].steps])

    def test_kernel_or_user_code_alone(self):
        made = harness.recording("kernel")
        ran = [step.place.address for step in made.runs[0].steps]
        for flag, kernel in ("--kernel", 1), ("--user", 0):
            self.assertEqual(self.addresses(made, flag, "--vmlinux", made.vmlinux),
                             [address for address in ran if address >> 63 == kernel])
        both, *apart = ({name for _, name in self.tree(made, *flags, "--vmlinux", made.vmlinux)}
                        for flags in ((), ("--kernel",), ("--user",)))
        self.assertEqual((apart[0] | apart[1], apart[0] & apart[1]), (both, set()))
        self.assertTrue(all(apart))

    def test_gaps_in_a_row_are_counted(self):
        program = self.tmp / "app"
        program.write_bytes(handmade.elf(handmade.loop(2)))
        made = handmade.Recording().map(program, 0x1000).map("/gone.so", 0x8000)
        made.run(handmade.trace(0x1000) + handmade.trace(0x8000) * 5000)
        said = self.cs_etm("trace", "-i", made.save(self.tmp / "perf.data"), "--insns", "--last",
                           4).stdout.splitlines()
        self.assertEqual(len(said), 4 + 8 + 1)
        self.assertRegex(said[-1], "gaps: 4,99[23] more")

    def test_a_gap_follows_each_stretch(self):
        made, count, gaps = true_calls.migrating(), 0, {}
        for line in self.trace(made, "--insns"):
            count += not line.is_gap
            if line.is_gap:
                gaps.setdefault(count, line.text)
        self.assertEqual(list(gaps), [stretch.last for stretch in made.stretches])
        calls = [number for number, instruction in
                 enumerate(true_calls.calls_run().instructions(), 1)
                 if instruction.encoding == true_calls.SVC]
        self.assertEqual([at for at, text in gaps.items() if "gap: system call" in text], calls)

    def test_are_disassembled_with_names_and_lines(self):
        source = (true_calls.PROGRAMS / "calls.c").read_text().splitlines()
        number = source.index("\treturn finish(n + 1);") + 1
        lines = self.items(true_calls.migrating(), "--source", "--symbol", "hand_over")
        self.assertEqual(len(lines), 16)
        self.assertRegex(lines[0].text, r"hand_over\+0x0 \(calls\)\tadd w0, w0, #1 ")
        self.assertRegex(lines[1].text, rf"\tb \S+ <finish\+0x0>  calls.c:{number}$")

    def test_a_missing_library_is_named_in_its_gaps(self):
        run = true_calls.calls_run()
        made = harness.record(run, missing="libc.so.6")
        log = self.log(run)
        self.assertEqual(self.addresses(made), [address for stretch in made.stretches
                                                for address in log[stretch.first - 1:stretch.last]])
        self.assertTrue(any(line.is_gap and "libc.so.6" in line.text
                            for line in self.trace(made, "--insns")))


class Branches(TraceCase):
    def test_are_those_that_were_taken(self):
        made = harness.record(true_calls.calls_run(), blocks=10**6, fault_period=0)
        found, kinds = collections.Counter(), {}
        for line in self.items(made, "--branches"):
            kind, source, target = re.fullmatch(r"(\w+) +(\w+) .* => +(\w+) .*", line.text).groups()
            found[int(source, 16), int(target, 16)] += 1
            kinds[int(source, 16)] = kind
        self.assertEqual(found, true_calls.calls_run().truth.edges)
        for address, encoding, _ in set(true_calls.calls_run().instructions()):
            self.assertEqual(kinds.get(address) == "call", true_calls.is_call(encoding))
            self.assertEqual(kinds.get(address) == "return", true_calls.is_return(encoding))

    def test_symbol_takes_either_end(self):
        lines = self.items(true_calls.migrating(), "--branches", "--symbol", "hand_over")
        self.assertEqual([line.text.split()[0] for line in lines], ["call", "jmp"] * 8)


class Calls(TraceCase):
    def test_the_tree_is_the_true_one(self):
        calls = true_calls.own_calls(true_calls.calls_run())
        truth = [(len(stack) - 1, stack[-1].name) for stack in true_calls.nested(calls)
                 if stack[-1].name != "compare"]
        tree = self.tree(true_calls.migrating(), "--symbol", "main")
        self.assertEqual([row for row in tree if row[1] in true_calls.OWN[:-1]], truth)
        self.assertEqual(tree[0], (0, "main"))
        self.assertIn((1, "printf"), tree)
        self.assertEqual([name for _, name in tree if "@plt" in name or "calls+" in name], [])

    def test_a_tail_call_is_marked(self):
        lines = self.items(true_calls.migrating(), "--symbol", "finish")
        self.assertEqual(lines[0].text, "finish (calls) [tail call]")

    def test_depth_recovers_from_longjmp_and_throw(self):
        run = true_calls.escapes_run()
        tree = self.tree(harness.record(run, blocks=500, fault_period=97), "--symbol", "main")
        self.assertEqual([depth for depth, name in tree if name == "probe"],
                         [len(line.split()) for line in run.output.splitlines()])
        self.assertEqual(tree.count((1, "escape::protect")), 1)

    def test_callbacks_from_a_missing_library(self):
        run = true_calls.calls_run()
        tree = self.tree(harness.record(run, missing="libc.so.6"), "--symbol", "main")
        compares = sum(call.name == "compare" for call in true_calls.own_calls(run))
        self.assertEqual([depth for depth, name in tree if name == "compare"], [2] * compares)
        self.assertEqual(tree.count((1, "hand_over")), 8)

    def test_an_exec_starts_a_new_tree(self):
        run = true_calls.calls_run()
        made = harness.scenarios.many_cpus([harness.scenarios.Task([run, run])], 2000,
                                           **harness.scenarios.LINUX_7)
        self.assertEqual(self.tree(made), 2 * self.tree(true_calls.migrating()))

    def test_odd_names_stay_text(self):
        lines = self.items(true_calls.odd_names(), "--symbol", "odd*")
        self.assertEqual([line.text for line in lines], [f'{true_calls.ODD_NAME} (a"b;c\\x09d)'])


class Selectors(TraceCase):
    def test_tid_and_cpu(self):
        made, log = true_calls.two_processes(), self.log(true_calls.calls_run())
        self.assertEqual(self.addresses(made, "--tid", "4101"), log)
        self.assertEqual(self.addresses(made, "--tid", "7,4100", "--cpu", "0,2-3"),
                         [address for stretch in made.stretches
                          if stretch.who.tid == 4100 and stretch.who.cpu != 1
                          for address in log[stretch.first - 1:stretch.last]])

    def test_time(self):
        made = true_calls.two_processes()
        lines = self.items(made, "--insns")
        times = sorted(line.time for line in lines)
        first, last = times[len(times) // 3], times[len(times) // 2]
        start, stop = (f"{time // 10**9}.{time % 10**9:09}" for time in (first, last))
        for window, low, high in ((f"{start},{stop}", first, last), (f",{start}", 0, first),
                                  (f"{stop},", last, times[-1])):
            self.assertEqual(self.items(made, "--insns", "--time", window),
                             [line for line in lines if low <= line.time <= high])

    def test_nothing_selected_is_an_error(self):
        made = true_calls.two_processes()
        for flags in (("--tid", "5"), ("--symbol", "absent"), ("--time", "0,0.1"), ("--cpu", "9")):
            with self.subTest(flags=flags):
                done = self.cs_etm("trace", "-i", made.path, *flags, status=1)
                self.assertIn("nothing matches", done.stderr)

    def test_bad_values(self):
        for flags in (("--tid", "x"), ("--cpu", "3-1"), ("--cpu", "1,"), ("--time", "2,1"),
                      ("--time", "1e3"), ("--time", "9" * 30), ("--last", "0"), ("--symbol", ""),
                      ("--calls", "--insns")):
            with self.subTest(flags=flags):
                self.assertIn(flags[0], self.cs_etm("trace", *flags, status=2).stderr)


class Last(TraceCase):
    def test_is_the_tail_of_each_view(self):
        made = true_calls.two_processes()
        for flags in (["--calls"], ["--branches"], ["--insns"], ["--calls", "--symbol", "finish"]):
            whole = self.items(made, *flags)
            for last in (1, 100, len(whole) + 1):
                with self.subTest(flags=flags, last=last):
                    self.assertEqual(self.items(made, *flags, "--last", last), whole[-last:])

    def test_on_a_trace_long_enough_to_skip(self):
        made = harness.recording("sort")
        (run,) = made.runs
        self.assertGreater(run.truth.instructions, 3 << 20)
        tail = [i.address for block in run.ids[-2000:] for i in run.blocks[block]]
        self.assertEqual(self.addresses(made, "--last", 2000), tail[-2000:])
        early = self.addresses(made, "--symbol", "_start")
        self.assertEqual(self.addresses(made, "--symbol", "_start", "--last", 5), early[-5:])

    def test_of_one_thread_among_several(self):
        made = harness.recording("etr-cpus")
        run = next(stretch.run for stretch in made.stretches if stretch.who.tid == 4101)
        tail = [i.address for block in run.ids[-500:] for i in run.blocks[block]]
        self.assertEqual(self.addresses(made, "--tid", 4101, "--last", 500), tail[-500:])


class Manners(TraceCase):
    def on_terminal(self, **env):
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
            self.cs_etm("trace", "-i", true_calls.migrating().path, "--last", 2, stdout=terminal,
                        env={"TERM": "xterm", "NO_COLOR": ""} | env)
            return screen.read(4096)

    def test_colour_only_on_a_terminal(self):
        self.assertIn(b"\x1b[", self.on_terminal())
        self.assertNotIn(b"\x1b", self.on_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b", self.cs_etm("trace", "-i", true_calls.migrating().path).stdout)

    def test_a_closed_pipe_ends_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as pipe:
            done = self.cs_etm("trace", "-i", true_calls.migrating().path, "--insns", stdout=pipe,
                               status=None)
        self.assertEqual(done.stderr, "")

    def test_a_full_disk_is_an_error(self):
        done = self.cs_etm("trace", "-i", true_calls.migrating().path, "-o", "/dev/full",
                           stdout=subprocess.DEVNULL, status=1)
        self.assertEqual(done.stderr.count("No space left"), 1)
