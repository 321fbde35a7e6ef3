# SPDX-License-Identifier: GPL-2.0
"""cs-etm dump."""
import re
import struct

from support import harness

AUXTRACE = struct.pack("<IHH", 71, 0, 48)


def packets(text):
    return [line for line in text.splitlines() if line.startswith("\tIdx:")]


def trace_ids(text):
    return {int(trace_id, 16) for trace_id in re.findall(r"; ID:(\w+);", text)}


class DumpCase(harness.TestCase):
    def dump(self, path, *flags, **options):
        return self.cs_etm("dump", "-i", path, *flags, **options)


class LikeStock(DumpCase):
    def assert_like_stock(self, path):
        def lines(text):
            return re.findall(r"^(?:\t(?:Idx|ID):.*|\. \.\.\. CoreSight .*)", text, re.MULTILINE)

        stock = lines(self.execute(harness.stock_perf(), "report", "-D", "-i", path).stdout)
        ours = lines(self.dump(path).stdout)
        self.assertEqual(len(ours), len(stock))
        for pair in zip(ours, stock):
            self.assertEqual(*pair)
        return ours

    def test_real_recording(self):
        lines = self.assert_like_stock(harness.shared("traces/perf-data/n1-sort.data"))
        self.assertEqual(len(packets("\n".join(lines))), 18_358)

    def test_barriers(self):
        lines = self.assert_like_stock(harness.recording("lossy").path)
        self.assertIn("\tID:10\tRESET operation on trace decode path", lines)

    def test_raw_ete(self):
        lines = self.assert_like_stock(harness.recording("trbe-wide").path)
        self.assertIn("CoreSight ETE Trace data", lines[0])


class Dump(DumpCase):
    def test_filters_split_the_packets(self):
        path = harness.recording("sort").path
        everything = self.dump(path).stdout
        ids = sorted(trace_ids(everything))
        self.assertGreater(len(ids), 1)
        for trace_id in ids:
            wanted = [line for line in packets(everything) if f"; ID:{trace_id:x};" in line]
            by_id = self.dump(path, "--trace-id", hex(trace_id)).stdout
            self.assertTrue(packets(by_id) == wanted)
            self.assertTrue(self.dump(path, "--cpu", (trace_id - 0x10) // 2).stdout == by_id)
            self.assertNotIn("bytes\n\n", by_id)

    def test_a_filter_that_matches_nothing_fails(self):
        done = self.dump(harness.recording("sort-v0").path, "--cpu", 99, status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("no packets match", done.stderr)

    def test_a_bad_trace_id_is_a_usage_error(self):
        self.assertIn("--trace-id", self.cs_etm("dump", "--trace-id", "0x70", status=2).stderr)

    def test_pipe(self):
        path = harness.recording("piped").path
        with open(path, "rb") as stream:
            piped = self.dump("-", stdin=stream).stdout
        self.assertIn("I_ASYNC", packets(piped)[0])
        self.assertTrue(piped == self.dump(path).stdout)

    def test_a_cut_file_gives_the_packets_that_it_holds(self):
        path = harness.recording("sort-v0").path
        data = path.read_bytes()
        (self.tmp / "cut.data").write_bytes(data[:data.index(AUXTRACE) + 5001])
        cut = packets(self.dump("cut.data").stdout)
        self.assertGreater(len(cut), 1000)
        self.assertTrue(cut == packets(self.dump(path).stdout)[:len(cut)])

    def test_a_record_that_spans_two_buffers_is_listed_whole(self):
        path = harness.recording("piped").path
        data = path.read_bytes()
        at = data.index(AUXTRACE)
        size, offset = struct.unpack_from("<QQ", data, at + 8)
        rest, payload, cut = data[at + 24:at + 48], at + 48, 1000

        def header(size, offset):
            return AUXTRACE + struct.pack("<QQ", size, offset) + rest

        (self.tmp / "split.data").write_bytes(
            data[:at] + header(cut, offset) + data[payload:payload + cut]
            + header(size - cut, offset + cut) + data[payload + cut:])
        self.assertTrue(self.dump("split.data").stdout == self.dump(path).stdout)

    def test_etm3_and_ptm(self):
        text = self.dump(harness.shared("traces/opencsd/TC2")).stdout
        self.assertEqual(trace_ids(text), {0x10, 0x11, 0x12, 0x13})
        self.assertRegex(text, r"ID:10;\tP_HDR")
        self.assertRegex(text, r"ID:13;\tATOM")

    def test_a_failed_write_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = self.dump(harness.recording("sort-v0").path, stdout=full, status=1)
        self.assertIn("No space left", done.stderr)
