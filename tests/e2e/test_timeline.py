# SPDX-License-Identifier: GPL-2.0
"""cs-etm timeline and the folded format against the calls that were really made."""
import collections
import gzip
import json

from support import harness, true_calls


def own(slices):
    return [call for call in slices if call.name in true_calls.OWN]


class Timeline(harness.TestCase):
    def timeline(self, made, *flags):
        self.messages = self.cs_etm("timeline", "-i", made.path, "-o", "out.json", *flags).stderr
        return true_calls.load_timeline((self.tmp / "out.json").read_text(encoding="utf-8"))

    def shape(self, calls):
        return [tuple(call.name for call in stack) for stack in true_calls.nested(calls)]

    def test_has_exactly_the_true_calls(self):
        run, timeline = true_calls.calls_run(), self.timeline(true_calls.migrating())
        slices = true_calls.slices(timeline)
        self.assertEqual(own(slices), true_calls.own_calls(run))
        self.assertEqual(len(self.shape(slices)), len(slices))
        called = [e for e in timeline["traceEvents"] if e.get("cat") == "call"]
        self.assertEqual(len(called), sum(true_calls.is_call(instruction.encoding)
                                          for instruction in run.instructions()))
        self.assertEqual(max(call.end for call in slices), run.truth.instructions)

    def test_says_that_its_axis_is_instructions(self):
        timeline = self.timeline(true_calls.migrating())
        self.assertEqual(timeline["otherData"]["axis"], "instructions")
        self.assertIn("instructions", self.messages)
        self.assertEqual({e["name"]: e["args"]["name"] for e in timeline["traceEvents"]
                          if e["ph"] == "M"},
                         {"process_name": "calls (1 us = 1 instruction)", "thread_name": "calls"})

    def test_marks_exceptions_and_gaps(self):
        run = true_calls.calls_run()
        marks = [e for e in self.timeline(true_calls.migrating())["traceEvents"] if e["ph"] == "i"]
        self.assertEqual([mark["ts"] for mark in marks if mark["name"] == "system call"],
                         [number for number, instruction in enumerate(run.instructions(), 1)
                          if instruction.encoding == true_calls.SVC])
        self.assertEqual({mark["ts"] for mark in marks},
                         {stretch.last for stretch in true_calls.migrating().stretches})
        lossy = self.timeline(harness.record(run, blocks=8000, lossy=True))
        self.assertIn("gap", {event["name"] for event in lossy["traceEvents"]})
        self.assertTrue(self.shape(true_calls.slices(lossy)))

    def test_times_are_those_of_the_trace(self):
        made, truth = true_calls.two_processes(), true_calls.own_calls(true_calls.calls_run())
        timeline = self.timeline(made)
        self.assertEqual(timeline["otherData"]["axis"], "time")
        for tid in (4100, 4101):
            slices = own(true_calls.slices(timeline, tid))
            self.assertEqual(self.shape(slices), self.shape(truth))
            ends = [end for call in true_calls.slices(timeline, tid) for end in call[:2]]
            self.assertEqual(len(set(ends)), len(ends))  # viewers would misread a tie
            stretches = [stretch for stretch in made.stretches if stretch.who.tid == tid]
            for found, call in zip(slices, truth):
                s = next(s for s in stretches if s.first <= call.start + 1 <= s.last)
                due = s.began + (s.ended - s.began) * (call.start + 1 - s.first) / (
                    s.last + 1 - s.first)
                self.assertAlmostEqual(float(found.start * 1000), due, delta=100)  # 40 ns a tick

    def test_a_clock_of_unknown_rate_gives_ticks(self):
        run = true_calls.calls_run()
        timeline = self.timeline(harness.record_cpus(run, blocks=2000))
        self.assertEqual(timeline["otherData"]["axis"], "ticks")
        self.assertEqual(self.shape(own(true_calls.slices(timeline))),
                         self.shape(true_calls.own_calls(run)))

    def test_nests_across_longjmp_and_throw(self):
        run = true_calls.escapes_run()
        shape = self.shape(true_calls.slices(self.timeline(harness.record(run), "-S", "main")))
        self.assertEqual([len(stack) - 1 for stack in shape if stack[-1] == "probe"],
                         [len(line.split()) for line in run.output.splitlines()])

    def test_selectors(self):
        made = true_calls.migrating()
        whole = true_calls.slices(self.timeline(made))
        finishes = [call for call in whole if call.name == "finish"]
        for flags, due in (
                (["--min-duration", "500"], [c for c in whole if c.end - c.start >= 500]),
                (["--min-duration", "0.5ms"], [c for c in whole if c.end - c.start >= 500]),
                (["--symbol", "finish"],
                 [c for c in whole if any(f.start <= c.start < f.end for f in finishes)]),
                (["--last", "50"], sorted(sorted(whole, key=lambda c: (c.end, -c.start))[-50:]))):
            with self.subTest(flags=flags):
                self.assertEqual(true_calls.slices(self.timeline(made, *flags)), due)

    def test_cpu_cuts_slices_where_the_thread_leaves(self):
        made = true_calls.migrating()
        roots = [stack[0] for stack in true_calls.nested(
            true_calls.slices(self.timeline(made, "--cpu", "1"))) if len(stack) == 1]
        self.assertEqual([at for call in roots for at in range(call.start, call.end)],
                         [at for s in made.stretches if s.who.cpu == 1
                          for at in range(s.first - 1, s.last)])

    def test_gzip_and_standard_output(self):
        path = true_calls.migrating().path
        self.cs_etm("timeline", "-i", path, "-o", "out.json.gz")
        self.assertEqual(gzip.decompress((self.tmp / "out.json.gz").read_bytes()).decode(),
                         self.cs_etm("timeline", "-i", path).stdout)

    def test_odd_names_stay_text(self):
        slices = true_calls.slices(self.timeline(true_calls.odd_names(), "--symbol", "odd*"))
        self.assertEqual([call.name for call in slices], [true_calls.ODD_NAME])

    def test_a_failure_leaves_no_file(self):
        path = true_calls.migrating().path
        self.cs_etm("timeline", "-i", path, "-o", "out.json", "--tid", "1", status=1)
        self.cs_etm("timeline", "-i", path, "-o", "out.json", "--min-duration", "1h", status=2)
        self.assertEqual(list(self.tmp.iterdir()), [])
        done = self.cs_etm("timeline", "-i", path, "-o", "/dev/full", status=1)
        self.assertEqual(done.stderr.count("No space left"), 1)


class Folded(harness.TestCase):
    def folded(self, *flags):
        self.cs_etm("profile", "--format", "folded", "-o", "out.folded", *flags)
        lines = (self.tmp / "out.folded").read_text(encoding="utf-8").splitlines()
        counts = {tuple(stack.split(";")): int(count)
                  for stack, count in (line.rsplit(" ", 1) for line in lines)}
        self.assertEqual(len(counts), len(lines))
        return counts

    def test_each_stack_has_its_true_count(self):
        truth, found = collections.Counter(), collections.Counter()
        for stack in true_calls.nested(true_calls.own_calls(true_calls.calls_run())):
            truth[tuple(call.name for call in stack)] += stack[-1].end - stack[-1].start
        for stack, count in self.folded("-i", true_calls.migrating().path).items():
            self.assertEqual(stack[0], "calls")
            names = tuple(name for name in stack if name in true_calls.OWN)
            found.update({names[:depth + 1]: count for depth in range(len(names))})
        self.assertEqual(found, truth)

    def test_a_stub_is_a_leaf_beside_its_target(self):
        stacks = self.folded("-i", true_calls.migrating().path)
        self.assertLessEqual({("main", "printf@plt"), ("main", "printf")},
                             {stack[-2:] for stack in stacks})
        self.assertEqual([s for s in stacks if any("@plt" in name for name in s[:-1])], [])

    def test_counts_add_up_to_the_instructions_of_info(self):
        for name in ("sqlite", "lua-retstack", "etr-family", "exec", "lossy", "no-libc"):
            with self.subTest(name):
                path = harness.recording(name).path
                self.assertEqual(sum(self.folded("-i", path).values()), json.loads(
                    self.cs_etm("info", "-i", path, "--json").stdout)["instructions"])

    def test_several_inputs_add_up(self):
        path = true_calls.migrating().path
        self.assertEqual(self.folded("-i", path, "-i", true_calls.two_processes().path),
                         {stack: 3 * count for stack, count in self.folded("-i", path).items()})

    def test_binary_counts_only_its_instructions(self):
        run = true_calls.calls_run()
        (mapping,) = (m for m in run.mappings if m.path.endswith("/calls"))
        counts = self.folded("-i", true_calls.migrating().path, "--binary", "calls")
        self.assertEqual(sum(counts.values()), sum(mapping.start <= i.address < mapping.end
                                                   for i in run.instructions()))

    def test_very_deep_recursion_leaves_callers_out(self):
        run = harness.run_program(harness.compile_program("""
            int down(int n) { return n ? down(n - 1) : 0; }
            int main(void) { return down(5000); }
        """, "-O0", "-static"))
        counts = self.folded("-i", harness.record(run).path)
        self.assertEqual(sum(counts.values()), run.truth.instructions)
        self.assertEqual(max(counts, key=len)[1024:], ("down", "[...]", "down"))

    def test_odd_names_stay_text(self):
        stacks = self.folded("-i", true_calls.odd_names().path)
        self.assertIn(('a"b:c\\x09d', "main", true_calls.ODD_NAME.replace(";", ":")),
                      {(stack[0], *stack[-2:]) for stack in stacks})
