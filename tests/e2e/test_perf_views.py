# SPDX-License-Identifier: GPL-2.0
"""perf script, report and annotate on a raw recording."""
import collections
import functools
import re

from support import harness

NESTED = """
#define FUNCTION __attribute__((noinline, noclone))
volatile int sink;
FUNCTION void leaf(void) { for (int i = 0; i < 50; i++) sink++; }
FUNCTION void middle(void) { leaf(); leaf(); sink++; }
FUNCTION void outer(void) { middle(); sink++; }
int main(void) { for (int i = 0; i < 100; i++) outer(); return 0; }
"""


@functools.cache
def nested():
    program = harness.compile_program(NESTED, "-O1", "-g", "-static")
    return harness.record(harness.run_program(program), blocks=3000)


def packets(text):
    """The lines of a dump that come from the trace."""
    return re.findall(r"(?m)^(?:\tIdx:|\. \.\.\. CoreSight).*", text)


class Script(harness.TestCase):
    def script(self, *options, made=None):
        done = self.perf("script", "-i", (made or nested()).path, *options)
        self.assertEqual(done.stderr, "")
        return done.stdout

    def test_insn_trace_is_the_log(self):
        text = self.script("--insn-trace", "-F", "+insnlen,-sym,-symoff,-dso")
        listed = [(int(ip, 16), int.from_bytes(bytes.fromhex(code), "little"), int(size))
                  for ip, size, code in re.findall(r"(\w+) ilen: (\d) insn: (.*)", text)]
        self.assertTrue(listed == list(nested().runs[0].instructions()))

    def test_t32_instructions(self):
        made = harness.recording("t32")
        log = {i.address: i.size for i in made.runs[0].instructions()}
        text = self.script("--itrace=i97i", "-F", "ip,insnlen,disasm", made=made)
        listed = {int(ip, 16): int(size) for ip, size in re.findall(r"(\w+) ilen: (\d)", text)}
        self.assertEqual(listed, {address: log[address] for address in listed})
        self.assertRegex(text, r"ilen: 2\t\tcmp r\d")

    def test_every_branch_by_default(self):
        text = self.script("-F", "ip,addr")
        edges = collections.Counter((int(source, 16), int(target, 16))
                                    for source, target in re.findall(r"(\w+) => +(\w+)", text))
        hottest = max(nested().runs[0].truth.edges.items(), key=lambda item: item[1])
        self.assertEqual(edges.most_common(1)[0][0], hottest[0])

    def test_flags(self):
        text = self.script("--itrace=b", "-F", "flags,ip,sym,addr")
        for line in (r"call +\w+ outer => +\w+ middle", r"return +\w+ leaf => +\w+ middle",
                     r"jcc +\w+ leaf => +\w+ leaf", r"tr strt( jmp)? +0 "):
            self.assertRegex(text, line)

    def depths(self, text):
        """The indents at which each of our functions shows."""
        found = collections.defaultdict(set)
        for line in text.splitlines():
            if name := re.search(r"\)\t( *)(outer|middle|leaf)\b", line):
                found[name[2]].add(len(name[1]))
        return found

    def test_call_trace(self):
        text = self.script("--call-trace")
        depths = self.depths(text)
        base, = depths["outer"]
        self.assertEqual(depths, {"outer": {base}, "middle": {base + 4}, "leaf": {base + 8}})

    def test_call_ret_trace(self):
        text = self.script("--call-ret-trace")
        for kind in ("call", "return"):
            self.assertEqual(len(re.findall(rf" {kind} .* middle ", text)), 100)

    def test_call_chains(self):
        text = self.script("--itrace=i100ig", "-F", "ip,sym")
        chains = [re.findall(r"\w+ (\w+)", sample) for sample in text.split("\n\n")]
        in_leaf = {tuple(chain[:4]) for chain in chains if chain[:1] == ["leaf"]}
        self.assertEqual(in_leaf, {("leaf", "middle", "outer", "main")})

    def test_errors(self):
        done = self.perf("script", "-i", harness.recording("no-libc").path, "--itrace=e")
        self.assertRegex(done.stdout, r"instruction trace error .* tid 4100 ip 0x")

    def test_log(self):
        self.assertGreater(len(packets(self.script("--itrace=d+o"))), 1000)

    def test_no_itrace(self):
        self.assertEqual(self.script("--no-itrace"), "")

    def test_ipc(self):
        made = harness.recording("cycle-counts")
        text = self.script("--itrace=i1000i", "-F", "ip,ipc", "-k", made.vmlinux, made=made)
        self.assertRegex(text, r"IPC: \d+\.\d\d \(\d+/\d+\)")


class Selection(harness.TestCase):
    def lines(self, *options, name="trbe-wide"):
        return self.perf("script", "-i", harness.recording(name).path, "--itrace=i1000i",
                         "--ns", "-F", "comm,tid,cpu,time,ip,sym", *options).stdout.splitlines()

    def test_cpu(self):
        for name in ("trbe-wide", "etr-family"):
            chosen = [line for line in self.lines(name=name) if re.search(r"\[00[13]\]", line)]
            self.assertTrue(self.lines("--cpu", "1,3", name=name) == chosen != [], name)

    def test_time(self):
        lines = self.lines()
        times = [re.search(r"(\d+\.\d{9}):", line)[1] for line in lines]
        first, last = sorted(times)[len(times) // 3], sorted(times)[len(times) // 2]
        self.assertEqual(self.lines("--time", f"{first},{last}"),
                         [line for line, time in zip(lines, times) if first <= time <= last])

    def test_every_sample_has_its_names(self):
        """perf's maps and threads are those of the sample's time, across exec and exit."""
        lines = self.lines()
        self.assertEqual([line for line in lines if line.split()[0].startswith(":")], [])
        self.assertEqual({line.split()[0] for line in lines if "luaV_" in line or "lua_" in line},
                         {"lua5.4"})


class Report(harness.TestCase):
    def test_hottest_function(self):
        text = self.perf("report", "-i", nested().path, "--stdio", "--itrace=i10i").stdout
        self.assertRegex(re.search(r"(?m)^ +\d.*", text)[0], r"[6-9]\d\.\d+%.* leaf$")

    def test_without_itrace(self):
        text = self.perf("report", "-i", nested().path, "--stdio").stdout
        self.assertRegex(text, r"of event 'instructions")

    def test_branch_history_alone_has_the_default_period(self):
        done = self.perf("report", "-i", nested().path, "--stdio", "--branch-history")
        self.assertRegex(done.stdout, r"(?s)Samples: 1 .*--_IO_cleanup .*__run_exit_handlers")
        self.assertIn("very few samples; i10i ", done.stderr)

    def test_branch_history(self):
        for itrace in (["--itrace=i100il16"], ["--itrace=i100igl16", "--no-children"]):
            text = self.perf("report", "-i", nested().path, "--stdio", "--branch-history",
                             *itrace).stdout
            self.assertRegex(text, r"(?s)--leaf .*[- ]middle (program\.c:|\+)\d", itrace)
            self.assertNotRegex(text, r"0x\w+ \(calltrace\)")

    def test_annotate(self):
        text = self.perf("annotate", "-i", nested().path, "--stdio", "--itrace=i7i", "--objdump",
                         harness.tool("aarch64-linux-gnu-objdump"), "leaf").stdout
        self.assertRegex(text, r"(?m)^ +[1-9]\d\.\d\d .*\b(ldr|str)\b")

    def test_annotate_with_many_calls(self):
        text = self.perf("annotate", "-i", harness.recording("sqlite").path, "--stdio", "--objdump",
                         harness.tool("aarch64-linux-gnu-objdump"), "--itrace=i100000i",
                         "sqlite3VdbeExec").stdout
        self.assertRegex(text, r"\bbl\b")


class Dump(harness.TestCase):
    def dumps(self, path):
        return [self.execute(perf, "report", "-D", "-f", "-i", path).stdout
                for perf in (harness.our_perf(), harness.stock_perf())]

    def test_real_recording(self):
        ours, stock = self.dumps(harness.shared("traces/perf-data/n1-sort.data"))
        self.assertEqual(sum(line.startswith("\tIdx") for line in packets(ours)), 18358)
        self.assertTrue(packets(ours) == packets(stock))
        self.assertEqual(*(re.findall(r"(?m)^\tTRC.*", text) for text in (ours, stock)))

    def test_generated_recording(self):
        ours, stock = self.dumps(nested().path)
        self.assertTrue(packets(ours) == packets(stock) != [])

    def test_pipe_is_dumped_like_a_file(self):
        made = harness.recording("piped")
        made.writer.save(self.tmp / "file.data")
        piped, plain = (self.perf("report", "-D", "-i", path).stdout
                        for path in (made.path, "file.data"))
        self.assertTrue(packets(piped) == packets(plain) != [])

    def test_injected_file_shows_its_stacks(self):
        self.perf("inject", "-i", nested().path, "-o", "out.data", "--itrace=i1000il64", "--strip")
        self.assert_samples(nested(), "out.data")
        text = self.perf("report", "-D", "-i", "out.data").stdout
        shown = [int(word, 16) for pair in re.findall(r"\.\.\. +\d+: (\w{16}) -> (\w{16})", text)
                 for word in pair]
        samples = harness.instruction_samples(self.tmp / "out.data")
        self.assertEqual(shown, [word for sample in samples for word in sample.stack])
