# SPDX-License-Identifier: GPL-2.0
"""Trace without thread IDs, as in a container: who ran comes from the CPU's records."""
from support import doors, handmade, harness, perf_file
from support.handmade import atoms, elf, frames, loop, trace
from tracelab import containers, scenarios
from tracelab.flow import Mapping
from tracelab.machines import N1, System
from tracelab.perfdata import ITRACE_START, SWITCH, Who, Writer


class Exact:
    def check(self, name):
        self.assertNotRegex(self.assert_exact(name), "not decoded|may be wrong|wrong thread")


for each in scenarios.CONTAINERS:
    setattr(Exact, f"test_{each.replace('-', '_')}", lambda self, name=each: self.check(name))


class Command(Exact, doors.Command, harness.TestCase):
    pass


class Perf(Exact, doors.Perf, harness.TestCase):
    pass


class UnnamedSinks(handmade.TestCase):
    def test_one_being_emptied_says_nothing_of_another(self):
        """CPU 0's buffer holds a program that had been replaced when CPU 1 emptied its own."""
        out = Writer(System(cpus=(0, 1), sinks=2, sink_ids=False, stamp_period=0,
                            context_ids=False), 1)
        first, second = Who(1, 1, 0), Who(2, 2, 1)

        def run(who, length, at):
            path = str(self.put(f"loop{length}", elf(loop(length))))
            out.build_ids[path] = b""
            out.exec(who, "loop", [Mapping(at, at + 0x1000, 0x1000, path)])
            return trace(at)

        def stop(who, data):
            out.switch(who, out=True)
            out.trace(who, frames({out.system.trace_id(who.cpu): data}))

        for who in first, second:
            out.start(who)
            out.switch(who, out=False)
        held = run(first, 2, 0x400000) + run(first, 3, 0x800000)
        stop(second, run(second, 5, 0x400000))
        stop(first, held)
        out.drain()
        out.save(self.tmp / "perf.data")
        self.assert_loop(self.info(self.tmp / "perf.data"), 2 + 3 + 5)


class Restarts(handmade.TestCase):
    """Processes 1 and 2 run the same loop on CPU 0, so only its sync points tell them apart."""

    def begin(self, **system):
        self.out = Writer(System(cpus=(0, 1), stamp_period=0, context_ids=False, **system), 1)
        path = str(self.put("loop", elf(loop(2))))
        self.out.build_ids[path] = b""
        for pid in 1, 2:
            self.out.already_running(Who(pid, pid, 0), "loop",
                                     [Mapping(0x400000, 0x401000, 0x1000, path)])

    def empty_sink(self, who, cpu, *turns):
        data = b"".join(trace(0x400000, atoms("E" * each)) for each in turns)
        self.out.trace(who, frames({self.out.system.trace_id(cpu): data}))

    def turns_by_thread(self):
        self.out.drain()
        self.out.save(self.tmp / "perf.data")
        return {thread["tid"]: thread["instructions"] // 2
                for thread in self.info(self.tmp / "perf.data")["threads"]}

    def test_a_longer_run_of_trace_rules_out_a_short_sync_period(self):
        self.begin(sinks=2, sink_ids=False)
        for pid in 1, 2, 1:
            self.out.start(Who(pid, pid, 0))
        self.empty_sink(Who(1, 1, 0), 0, 1000, 1500, 10)
        self.assertEqual(self.turns_by_thread(), {1: 1010, 2: 1500})

    def test_a_turn_that_begins_as_another_cpu_empties_the_sink(self):
        self.begin()
        for who in Who(3, 3, 1), Who(1, 1, 0), Who(2, 2, 0):
            self.out.start(who)
        self.empty_sink(Who(3, 3, 1), 0, 100)
        self.empty_sink(Who(2, 2, 0), 0, 30)
        self.assertEqual(self.turns_by_thread(), {1: 100, 2: 30})


class WithoutAClock(handmade.TestCase):
    def assert_threads(self, report, made):
        self.assertEqual({thread["tid"]: thread["instructions"] for thread in report["threads"]},
                         made.done)

    def without(self, made, kind, chosen):
        source = perf_file.PerfFile(made.path)
        for record in source.of_kind(kind)[chosen]:
            source.records.remove(record)
        source.save(self.tmp / "perf.data")
        return self.info(self.tmp / "perf.data")

    def test_a_buffer_of_many_jobs(self):
        runs = [harness.flow.sort(n, level) for n in (500, 1000) for level in ("-O1", "-O2")]
        made = containers.contained(runs, 40_000, hosts=2, core=N1)
        for jobs in "-j1", "-j3":
            report = self.info(made.path, "--strict", jobs)
            self.assert_threads(report, made)
            self.assertEqual(report["doubts"], [])

    def test_processes_that_hand_over_are_told_apart_by_their_addresses(self):
        runs = [harness.flow.sort(100).moved(0x1357000 * n) for n in range(4)]
        made = containers.contained(runs, handovers=0.5)
        report = self.info(made.path, "--strict")
        self.assert_threads(report, made)
        self.assertEqual(report["doubtful_instructions"], 0)

    def test_those_with_the_same_code_are_a_guess(self):
        made = containers.contained([harness.flow.sort(100)] * 4, handovers=0.5)
        report = self.info(made.path)
        self.assertEqual((report["instructions"], report["doubtful_instructions"]),
                         (sum(made.done.values()), 0))
        self.assertIn("wrong thread", report["stderr"])

    def test_those_with_other_code_at_one_address_are_in_doubt(self):
        report = self.info(containers.contained(scenarios.twins(), handovers=0.5).path)
        self.assertGreater(report["doubtful_instructions"], 0)
        self.assertIn("guessed_threads", [doubt["cause"] for doubt in report["doubts"]])

    def test_a_lost_record_is_no_wrong_answer_in_silence(self):
        made = harness.recording("container-etr-timeless")
        self.assertTrue(self.without(made, ITRACE_START, slice(3, None, 5))["guessed_threads"])

    def test_without_switch_records_a_handover_would_go_unseen(self):
        made = harness.recording("container-etr-timeless")
        report = self.without(made, SWITCH, slice(None))
        self.assert_threads(report, made)
        self.assertIn("--switch-events", report["stderr"])
