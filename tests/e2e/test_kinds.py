# SPDX-License-Identifier: GPL-2.0
"""The less common kinds of recording, each held against what ran."""
from support import doors, harness
from tracelab import checks, perfdata


class Kinds:
    def assert_lossless(self, name):
        said = self.assert_exact(name)
        self.assert_native_alone(said)
        self.assertNotRegex(said, "not decoded|may be wrong|was lost")

    def test_t32_and_a32(self):
        self.assert_exact("t32")
        self.assert_exact("t32", 1, 2)

    def test_t32_and_a64_in_one_buffer(self):
        self.assert_exact("t32-and-a64")

    def test_t32_in_a_missing_file(self):
        for engine in doors.ENGINES:
            said = self.inject(harness.recording("t32-missing"), engine=engine, status="failure")
            self.assertIn("/nowhere/interwork", said.stderr)

    def test_kernel_at_el2_with_kaslr_and_a_module(self):
        self.assert_lossless("kernel")
        self.assert_exact("kernel", 1, 4)

    def test_kernel_at_el1_with_a_compressed_module(self):
        self.assert_lossless("kernel-el1")
        self.assert_exact("kernel-el1", 1, 4)

    def test_text_pokes_and_trampolines(self):
        self.assert_lossless("text-poke")

    def test_a_guest_is_not_decoded_with_the_hosts_code(self):
        self.assertRegex(self.assert_exact("guest"), "guest|virtual machine")

    def test_cycle_counts(self):
        self.assert_lossless("cycle-counts")
        made = harness.recording("cycle-counts")
        self.inject(made, "y1i")
        cycles = sum(s.period for s in perfdata.samples_of(self.tmp / "out.data", 0, 0))
        self.assertEqual(cycles, made.runs[0].cycles)

    def test_dlclose_and_dlopen_in_mid_buffer(self):
        self.assert_lossless("remap")

    def test_dlclose_and_dlopen_without_the_kernels_clock(self):
        self.assert_lossless("remap-own-clock")

    def test_a_remap_that_no_clock_can_place_is_right_or_in_doubt(self):
        made = harness.recording("remap-in-doubt")
        for engine in doors.ENGINES:
            said = self.inject(made, engine=engine).stderr
            _, exact = checks.samples(made, self.tmp / "out.data", 100, 16)
            self.assertTrue(exact or "may be wrong" in said, said)

    def test_perf_6_12_on_linux_7_has_timestamps(self):
        self.assert_lossless("old-perf")

    def test_an_smb_that_filled_up(self):
        self.assertIn("buffer filled", self.assert_exact("smb-truncated", 1000))

    def test_snapshots_that_wrap_overlap_and_straddle(self):
        for name in "snapshot-etr", "snapshot-trbe":
            with self.subTest(name):
                self.assert_exact(name, 1000)

    def test_an_aux_buffer_over_4_gib(self):
        self.assertGreater(harness.recording("over-4-gib").path.stat().st_size, 1 << 32)
        self.assert_lossless("over-4-gib")

    def test_an_aux_record_over_4_gib(self):
        self.assertIn("over 99% of the trace", self.assert_exact("record-over-4-gib"))

    def test_many_aux_records(self):
        self.assert_lossless("many-aux")

    def test_etm4_and_ete_cores_in_one_machine(self):
        self.assert_lossless("mixed-cores")

    def test_two_sinks_with_the_same_trace_ids(self):
        self.assert_lossless("two-sinks")

    def test_cpus_up_to_4095(self):
        self.assert_lossless("cpu-4095")

    def test_a_group_that_pauses_and_resumes(self):
        self.assert_lossless("paused")

    def test_start_up_records_with_id_0_and_time_0(self):
        self.assert_lossless("attached")

    def test_other_events_keep_their_samples(self):
        self.assert_lossless("with-cycles")
        made = harness.recording("with-cycles")
        self.inject(made, strip=False)
        self.assert_samples(made, "out.data", 100, 16)
        before, after = (sorted((s.time, s.tid, s.ip) for s in perfdata.samples_of(path, 0, 0))
                         for path in (made.path, self.tmp / "out.data"))
        self.assertTrue(before)
        self.assertEqual(after, before)

    def test_collided_and_truncated_buffers_are_reported(self):
        self.assertRegex(self.assert_exact("collided"), "the sink stopped")
        self.assertRegex(self.inject(harness.recording("lossy"), "il64").stderr,
                         "buffer filled")


class Command(Kinds, doors.Command, harness.TestCase):
    pass


class Perf(Kinds, doors.Perf, harness.TestCase):
    pass
