# SPDX-License-Identifier: GPL-2.0
"""--itrace=g against the stacks that the programs really had."""
from support import harness, true_calls
from tracelab.unit import T32

CONTEXT_USER, CONTEXT_KERNEL = 2**64 - 512, 2**64 - 128


def is_aarch32_call(step):
    """BL and BLX, in A32 or in T32, whose halfwords come low one first."""
    word = step.encoding
    if step.place.isa != T32:
        return word >> 24 & 15 == 11 or word >> 25 == 125 or word & 0xffffff0 == 0x12fff30
    return word & 0xff87 == 0x4780 if step.size == 2 else word & 0xc000f800 == 0xc000f000


def marked(addresses):
    mode = None
    for address in addresses:
        if mode != (mode := CONTEXT_KERNEL if address >> 63 else CONTEXT_USER):
            yield mode
        yield address


class CallChains(harness.TestCase):
    def chains(self, made, itrace, run=None):
        (run or self.cs_etm)("inject", "-i", made.path, "-o", "out.data", f"--itrace={itrace}")
        found = {}
        for sample in harness.instruction_samples(self.tmp / "out.data"):
            self.assertEqual(sample.callchain[0], CONTEXT_USER)
            found.setdefault(sample.tid, []).append(sample.callchain[1:])
        return found

    def assert_true_stacks(self, found, depth=None):
        truth = [stack[:depth] for stack in true_calls.stacks(true_calls.calls_run())]
        self.assertEqual(len(found), len(truth))
        for number, (chain, stack) in enumerate(zip(found, truth)):
            self.assertEqual(chain, stack, f"at instruction {number}")

    def test_every_instruction_across_system_calls_faults_and_cpus(self):
        made = true_calls.migrating()
        self.assertGreater(len({stretch.who.cpu for stretch in made.stretches}), 1)
        (found,) = self.chains(made, "i1ig64").values()
        self.assertGreater(max(map(len, found)), 14)
        self.assert_true_stacks(found)

    def test_each_process_has_its_own(self):
        found = self.chains(true_calls.two_processes(), "i1ig4")
        self.assertEqual(len(found), 2)
        for chains in found.values():
            self.assert_true_stacks(chains, depth=4)

    def test_with_the_return_stack(self):
        made = harness.record(true_calls.calls_run(), blocks=500, return_stack=True)
        self.assert_true_stacks(*self.chains(made, "i1ig64").values())

    def test_aarch32(self):
        made, callers = harness.recording("t32"), ()
        (found,) = self.chains(made, "i1ig64").values()
        for chain, step in zip(found, made.runs[0].steps, strict=True):
            self.assertEqual(chain, (step.place.address, *callers))
            if step.taken and is_aarch32_call(step):
                callers = (step.place.address + step.size, *callers)
            elif step.indirect and callers[:1] == (step.after.address,):
                callers = callers[1:]

    def test_through_the_kernel_and_nested_exceptions(self):
        made, callers = harness.recording("kernel"), ()
        self.cs_etm("inject", "-i", made.path, "-o", "out.data", "--itrace=i1ig64",
                    "--vmlinux", made.vmlinux)
        samples = harness.instruction_samples(self.tmp / "out.data")
        for sample, step in zip(samples, made.runs[0].steps, strict=True):
            self.assertEqual(sample.callchain, tuple(marked((step.place.address, *callers))))
            if true_calls.is_call(step.encoding):
                callers = (step.place.address + 4, *callers)
            elif true_calls.is_return(step.encoding) or step.eret:
                callers = callers[1:]
            if step.vector:
                callers = (step.after.address, *callers)

    def test_through_perf(self):
        self.assert_true_stacks(*self.chains(true_calls.migrating(), "i1ig64", self.perf).values())

    def test_calls_on_cpus_that_perf_hides_still_count(self):
        def chains(*more):
            said = self.perf("script", "-i", true_calls.migrating().path, "--itrace=i7ig64", "-F",
                             "cpu,ip", *more).stdout
            return [chain for chain in map(str.strip, said.split("\n\n")) if chain[:5] == "[002]"]
        self.assertTrue(chains("--cpu", 2) == chains() != [])

    def test_sparse_samples(self):
        made = true_calls.migrating()
        truth = list(true_calls.stacks(true_calls.calls_run()))
        due = [truth[at - 1] for _, inside in harness.checks.last_points(made, 1000)
               for at, _ in inside]
        self.assertEqual(*self.chains(made, "i1000ig64").values(), due)

    def test_after_longjmp_throw_and_tail_call(self):
        run = true_calls.escapes_run()
        probe = harness.symbols(run.program)["probe"]
        (found,) = self.chains(harness.record(run, blocks=500, fault_period=97), "i1ig64").values()
        probed = [chain[1:] for chain in found if chain[0] == probe]
        truth = [tuple(int(word, 16) for word in line.split()) for line in run.output.splitlines()]
        self.assertEqual(len(truth), 10)
        mains_callers = probed[-1][1:]
        self.assertEqual(probed, [callers + mains_callers for callers in truth])

    def test_lost_trace_leaves_only_true_frames(self):
        run = true_calls.calls_run()
        made = harness.record(run, blocks=8000, lossy=True)
        truth = list(true_calls.stacks(run))
        due = [stack for stretch in made.stretches
               for stack in truth[stretch.first - 1:stretch.last]]
        (found,) = self.chains(made, "i1ig64").values()
        self.assertEqual(len(found), len(due))
        for chain, stack in zip(found, due):
            self.assertEqual(chain, stack[:len(chain)])
        self.assertNotEqual(found, due)
