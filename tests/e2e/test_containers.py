# SPDX-License-Identifier: GPL-2.0
"""Trace without thread IDs, as in a container: who ran comes from the CPU's records."""
from support import doors, handmade, harness, perf_file
from tracelab import containers, scenarios
from tracelab.machines import N1
from tracelab.perfdata import ITRACE_START, SWITCH


class Exact:
    def check(self, name):
        self.assertNotRegex(self.assert_exact(name), "not decoded|may be wrong|wrong thread")


for each in scenarios.CONTAINERS:
    setattr(Exact, f"test_{each.replace('-', '_')}", lambda self, name=each: self.check(name))


class Command(Exact, doors.Command, harness.TestCase):
    pass


class Perf(Exact, doors.Perf, harness.TestCase):
    pass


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
