# SPDX-License-Identifier: GPL-2.0
"""The ways in which perf.data arrives, whole or broken."""
import gzip
import itertools
import json
import random
import re
import struct

from support import harness, perf_file
from support.harness import checks, perfdata
from support.perf_file import PerfFile

DATA_SIZE = slice(48, 56)


class InputCase(harness.TestCase):
    def inject(self, path, *flags, **options):
        return self.cs_etm("inject", "-i", path, "-o", "out.data", "--itrace=i1000il64", *flags,
                           **options)

    def write(self, data):
        (self.tmp / "in.data").write_bytes(data)
        return "in.data"


class Forms(InputCase):
    def test_standard_input(self):
        for name in ("piped", "sort-v0"):
            made = harness.recording(name)
            self.inject("-", input=made.path.read_bytes(), text=False, env={"TMPDIR": self.tmp})
            self.assert_samples(made, "out.data")
            self.assertEqual([path.name for path in self.tmp.iterdir()], ["out.data"])

    def test_the_default_name(self):
        made = harness.recording("sort-v0")
        (self.tmp / "perf.data").symlink_to(made.path)
        self.cs_etm("inject", "-o", "out.data")
        self.assert_samples(made, "out.data", 100000)

    def test_a_kcore_directory(self):
        made = harness.recording("sort-v0")
        (self.tmp / "in/kcore_dir").mkdir(parents=True)
        (self.tmp / "in/data").symlink_to(made.path)
        self.inject("in")
        self.assert_samples(made, "out.data")

    def test_the_file_in_a_kcore_directory(self):
        directory = harness.shared("cases/inputs/kcore-data-file")
        for path, cwd in (directory / "data", self.tmp), ("data", directory):
            report = json.loads(self.cs_etm("info", "--json", "-i", path, cwd=cwd).stdout)
            self.assertEqual(report["instructions"], 20)

    def test_a_limit_is_not_called_damage(self):
        raw = bytearray(harness.recording("sort-v0").path.read_bytes())
        entry, attrs = struct.unpack_from("<QQ", raw, 16)
        many_ids, long_attrs = raw + bytes(17 << 20), raw + bytes(5000)
        struct.pack_into("<QQ", many_ids, attrs + entry - 16, len(raw), 17 << 20)
        struct.pack_into("<QQQ", long_attrs, 16, 5000, len(raw), 5000)
        for data, cause in (many_ids, "2097152 sample IDs, the limit"), (long_attrs, "to 4096"):
            said = self.inject(self.write(data), status=1).stderr
            self.assertIn(cause, said)
            self.assertNotIn("damaged", said)

    def test_compressed(self):
        made = harness.recording("trbe-wide")
        source, records = PerfFile(made.path), [perfdata.record(
            perf_file.COMPRESSED, b"\x28\xb5\x2f\xfd\x00\x58")]  # a zstd frame's header
        for kernels, group in itertools.groupby(source.records, lambda r: perf_file.kind(r) < 64):
            if not kernels:
                records += group
                continue
            plain = b"".join(group)
            for at in range(0, len(plain), 101):
                block = plain[at:at + 101]
                stored = struct.pack("<I", len(block) << 3)[:3] + block
                records.append(perfdata.record(perf_file.COMPRESSED, stored))
        source.records = records
        source.save(self.tmp / "in.data")
        self.assertNotIn("warning", self.inject("in.data").stderr)
        self.assert_samples(made, "out.data")

    def test_a_killed_perf_record(self):
        made = harness.recording("sort")
        raw = bytearray(made.path.read_bytes())
        end = sum(struct.unpack_from("<QQ", raw, 40))
        raw[DATA_SIZE] = bytes(8)
        self.assertIn("did not finish", self.inject(self.write(raw[:end])).stderr)
        self.assert_samples(made, "out.data")
        self.assertIn("--strict", self.inject("in.data", "--strict", status=1).stderr)

    def test_refusals_name_the_file_and_the_cause(self):
        raw = harness.recording("sort-v0").path.read_bytes()
        for data, cause in ((b"", "empty"), (b"#!/bin/sh\n" * 99, "not a perf.data"),
                            (raw[7::-1] + raw[8:], "big-endian"), (raw[:50], "cut short"),
                            (raw[:200], "list of events"), (gzip.compress(raw), "gzip")):
            self.assertRegex(self.inject(self.write(data), status=1).stderr,
                             f"^cs-etm: in.data: .*{cause}")
        self.assertIn("absent: No such file", self.inject("absent", status=1).stderr)
        self.assertIn("directory", self.inject(".", status=1).stderr)
        self.assertIn("not a perf.data", self.inject("/dev/zero", status=1).stderr)
        self.assertFalse((self.tmp / "out.data").exists())

    def test_a_recording_without_trace(self):
        done = self.inject(harness.shared("traces/perf-data/x86-lbr.data"), status=1)
        self.assertIn("no CoreSight trace", done.stderr)

    def test_loss_fails_only_if_it_is_total_or_under_strict(self):
        made = harness.recording("no-libc")
        self.assertIn("libc", self.inject(made.path).stderr)
        (self.tmp / "out.data").unlink()
        self.inject(made.path, "--strict", status=1)
        self.assertIn("no instruction", self.inject(made.path, "--symfs", ".", status=1).stderr)
        self.assertFalse((self.tmp / "out.data").exists())
        self.inject(harness.recording("sqlite").path, "--strict")


class DamageCase(InputCase):
    def survive(self, data):
        """Returns whether there is an output."""
        (self.tmp / "out.data").unlink(missing_ok=True)
        done = self.inject(self.write(data), "--itrace=i50000il64", status=None)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        self.assertRegex(done.stderr, "^cs-etm: " + "in.data|no instruction" * done.returncode)
        self.assertNotIn("Sanitizer", done.stderr)
        self.assertEqual((self.tmp / "out.data").exists(), not done.returncode)
        return done


class Truncations(DamageCase):
    def test_no_branch_is_invented(self):
        made, chance, decoded = harness.recording("sqlite"), random.Random(1), {}
        raw, samples = made.path.read_bytes(), []
        cuts = [chance.randrange(limit) for limit in [len(raw)] * 170 + [3000] * 30]
        for cut in sorted(cuts):
            with self.subTest(cut=cut):
                done = self.survive(raw[:cut])
                self.assertIn("cut short", done.stderr)
                if not done.returncode:
                    found = list(harness.instruction_samples(self.tmp / "out.data"))
                    # Not the sum of the periods, which lacks what other CPUs have left over.
                    said = re.search(r" of ([\d,]+) instruction", done.stderr)[1]
                    decoded[cut] = int(said.replace(",", ""))
                    self.assertLessEqual(sum(sample.period for sample in found), decoded[cut])
                    samples += found[-3:]
        self.assertGreater(len(decoded), 160)
        self.assertEqual(list(decoded.values()), sorted(decoded.values()))
        self.assertGreater(len(set(decoded.values())), 150)  # so partial buffers are used
        self.assertEqual(checks.impossible(made, samples), {"phantom branches": 0,
                                                            "phantom runs": 0})


class Corruptions(DamageCase):
    def test_none_crashes_or_fails_silently(self):
        raw, chance = harness.recording("sqlite").path.read_bytes(), random.Random(2)
        # Nearly all of the file is trace, so aim at its two ends as well.
        regions = [(0, len(raw)), (0, 2500), (0, 2500), (len(raw) - 2000, len(raw))]
        for number in range(200):
            data = bytearray(raw)
            for _ in range(chance.choice((1, 3, 30))):
                data[chance.randrange(*regions[number % 4])] = chance.randrange(256)
            with self.subTest(number=number):
                self.survive(data)
