# SPDX-License-Identifier: GPL-2.0
"""--branch-window against the branches that were really taken."""
import collections
import itertools

from support import harness, true_calls


def true_stretches(made):
    """For each stretch: its addresses, and the indexes of those that a taken branch led to."""
    log = list(true_calls.calls_run().instructions())
    for stretch in made.stretches:
        part = log[stretch.first - 1:stretch.last]
        yield ([instruction.address for instruction in part],
               [index + 1 for index, (a, b) in enumerate(itertools.pairwise(part))
                if b.address != a.address + 4 or true_calls.is_call(a.encoding)])


def stack_of(addresses, targets):
    return tuple(addresses[index + end] for index in reversed(targets) for end in (-1, 0))


class BranchWindows(harness.TestCase):
    def setUp(self):
        self.made = harness.record(true_calls.calls_run(), blocks=5000, fault_period=1009)

    def inject(self, window, itrace):
        self.cs_etm("inject", "-i", self.made.path, "-o", "out.data", f"--itrace={itrace}",
                    "--branch-window", window)
        return [(sample.ip, sample.period, sample.stack)
                for sample in harness.instruction_samples(self.tmp / "out.data")]

    def due(self, period, depth, fresh):
        places = harness.checks.last_points(self.made, period)
        for (addresses, targets), (stretch, inside) in zip(true_stretches(self.made), places):
            for at, weight in inside:
                end = at - stretch.first + 1
                seen = [index for index in targets if (end - weight) * fresh <= index < end]
                yield addresses[end - 1], weight, stack_of(addresses, seen[-depth:])

    def assert_no_branch_twice(self, found):
        taken = collections.Counter(true_calls.calls_run().truth.edges)
        sampled = collections.Counter(edge for _, _, stack in found
                                      for edge in zip(stack[::2], stack[1::2]))
        self.assertGreater(sampled.total(), taken.total() // 10)
        self.assertEqual(sampled - taken, {})

    def test_last_carries_history_over(self):
        self.assertEqual(self.inject("last", "i50il16"), list(self.due(50, 16, fresh=False)))

    def test_fresh_holds_only_what_is_new(self):
        for period in (7, 50, 1000):
            with self.subTest(period=period):
                found = self.inject("fresh", f"i{period}il64")
                self.assertEqual(found, list(self.due(period, 64, fresh=True)))
                self.assert_no_branch_twice(found)

    def test_brs_is_full_disjoint_and_at_the_newest_target(self):
        for period in (16, 50):
            with self.subTest(period=period):
                found = self.inject("brs", f"i{period}il16")
                self.assert_no_branch_twice(found)
                self.assert_windows_in_order(found)

    def assert_windows_in_order(self, found):
        """The periods place each sample in the log; its stack must be the 16 branches before."""
        windows, base = {}, 0
        for addresses, targets in true_stretches(self.made):
            for count in range(16, len(targets) + 1):
                newest = targets[count - 1]
                windows[base + newest + 1] = (addresses[newest],
                                              stack_of(addresses, targets[count - 16:count]))
            base += len(addresses)
        order = {position: number for number, position in enumerate(windows)}
        positions = list(itertools.accumulate(period for _, period, _ in found))
        self.assertEqual([(ip, stack) for ip, _, stack in found],
                         [windows.get(position) for position in positions])
        self.assertEqual(positions, sorted(order.keys() & positions))

    def test_perfs_config_chooses_the_same_samples(self):
        for window in ("fresh", "brs"):
            with self.subTest(window=window):
                due = self.inject(window, "i50il16")
                (self.tmp / ".perfconfig").write_text(f"[cs-etm]\nbranch-window = {window}\n")
                self.perf("inject", "-i", self.made.path, "-o", "perf.out", "--itrace=i50il16")
                self.assertEqual([(s.ip, s.period, s.stack)
                                  for s in harness.instruction_samples(self.tmp / "perf.out")], due)
