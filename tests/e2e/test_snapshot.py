# SPDX-License-Identifier: GPL-2.0
"""Arm snapshot directories."""
import os

from support import handmade, harness
from support.handmade import TURNS, elf, frames, loop, trace

ENGINES = "native", "opencsd"
# What OpenCSD 1.3.3's trc_pkt_lister decodes. test_wrong_snapshots.py has the other two.
REAL = {"bugfix-exact-match": 7_581_461, "juno-uname-002": 31_566, "TC2": 26_171,
        "tc2-ptm-rstk-t32": 192_073, "ete_mem": 9_122, "ete_spec_1": 254, "src_addr": 12_625,
        "tme_simple": 225, "trace_file_cid_vmid": 29_127}
LOW, HIGH = 0x1000, 0xFFFF000000002000


def source(name, trace_id):
    return (f"[device]\nname={name}\nclass=trace_source\ntype=ETM4\n[regs]\n"
            f"TRCCONFIGR(0x004)=0x1\nTRCTRACEIDR(id:0x10)={trace_id}\nTRCIDR0=0x28000EA1\n"
            "TRCIDR1=0x4100F403\nTRCIDR2=0x488\n")


def core(name):
    return (f"[device]\nname={name}\nclass=core\ntype=Cortex-A53\n"
            f"[dump.low]\nfile=memory/code.bin\naddress={LOW:#x}\nlength=12\n"
            f"[dump.high]\nfile=memory/code.bin\naddress={HIGH:#x}\noffset=0x10\n")


def buffer(section, name, file, kind):
    return f"[{section}]\nname={name}\nfile={file}\nformat={kind}\n"


def files():
    """Two cores share a framed buffer. A third has its own, and the trace ID of the first."""
    devices = {f"cpu{n}.ini": core(f"cpu{n}") for n in range(3)}
    devices |= {f"etm{n}.ini": source(f"etm{n}", 16 + n % 2) for n in range(3)}
    devices["stm.ini"] = "[device]\nname=stm0\nclass=trace_source\ntype=STM\n"
    return devices | {
        "snapshot.ini": "[snapshot]\nversion=1.0\n[trace]\nmetadata=trace.ini\n[device_list]\n"
                        + "".join(f"device{n}={name}\n" for n, name in enumerate(devices)),
        "trace.ini": "[trace_buffers]\nbuffers=one, two\n"
                     + buffer("one", "etb", "framed.bin", "coresight")
                     + buffer("two", "own", "raw.bin", "source_data")
                     + "[source_buffers]\netm0=etb\netm1=etb\netm2=own\nstm0=etb\n"
                     + "[core_trace_sources]\ncpu0=etm0\ncpu1=etm1\ncpu2=etm2\n",
        "memory/code.bin": loop(3) + bytes(4) + loop(7),
        "framed.bin": frames({16: trace(LOW), 17: trace(HIGH, level=1)}),
        "raw.bin": trace(HIGH, handmade.atoms("E" * 2 * TURNS), level=2),
    }


TRUTH = {0: 3 * TURNS, 1: 7 * TURNS, 2: 14 * TURNS}


class SnapshotCase(handmade.TestCase):
    def snapshot(self, contents, name="shot"):
        for file, content in contents.items():
            self.put(f"{name}/{file}", content)
        return self.tmp / name

    def assert_whole(self, path, *options):
        report = self.info(path, *options)
        by_cpu = {unit["cpu"]: unit["instructions"] for unit in report["trace_units"]}
        self.assertEqual((by_cpu, report["losses"]), (TRUTH, []))
        return report


class Made(SnapshotCase):
    def test_buffers_sources_and_dumps(self):
        for engine in ENGINES:
            report = self.assert_whole(self.snapshot(files()), "--engine", engine, "--strict")
            self.assertEqual(report["format"], "arm_snapshot")
            self.assertRegex(report["stderr"], r"skipped .*stm0: STM")

    def test_spellings(self):
        spellings = {
            "crlf": lambda text: text.replace("\n", "\r\n"),
            "cr": lambda text: text.replace("\n", "\r"),
            "bom": lambda text: "\ufeff" + text,
            "utf16": lambda text: text.encode("utf-16"),
            "comments": lambda text: "; a=b\n# [c]\n\n" + text.replace("\n", " ; so\n"),
            "blanks": lambda text: text.replace("=", "\t= ").replace("\n", " \n  ").rstrip(),
            "upper": str.upper,
            "lower": str.lower,
            "backslashes": lambda text: text.replace("/", "\\"),
        }
        for name, respell in spellings.items():
            with self.subTest(name):
                self.assert_whole(self.snapshot(
                    {file: respell(content) if file.endswith(".ini") else content
                     for file, content in files().items()}, name))

    def test_buffer_in_several_files(self):
        contents = files()
        contents["trace.ini"] = contents["trace.ini"].replace("raw.bin", "a.bin, b.bin")
        contents["a.bin"], contents["b.bin"] = contents["raw.bin"][:19], contents["raw.bin"][19:]
        self.assert_whole(self.snapshot(contents))

    def test_one_buffer_needs_no_list_of_users(self):
        contents = files()
        contents["snapshot.ini"] = contents["snapshot.ini"].replace("device5=etm2.ini\n", "")
        contents["trace.ini"] = ("[trace_buffers]\nbuffers=one\n[core_trace_sources]\ncpu0=etm0\n"
                                 + buffer("one", "etb", "framed.bin", "coresight"))
        self.assertEqual(self.info(self.snapshot(contents))["instructions"], TRUTH[0] + TRUTH[1])

    def test_missing_dump(self):
        contents = files()
        del contents["memory/code.bin"]
        report = self.info(self.snapshot(contents))
        self.assertEqual(report["missing_binaries"], [f"{self.tmp}/shot/memory/code.bin"])
        self.assertIn("cannot read the dump memory/code.bin", report["warnings"])
        self.assertIn("Put the memory dump", report["stderr"])

    def test_cores_that_disagree_on_memory(self):
        contents = files() | {"other.bin": loop(2)}
        contents["cpu2.ini"] += f"[dump]\nfile=other.bin\naddress={LOW}\n"
        self.assertIn("other.bin overlap", self.assert_whole(self.snapshot(contents))["stderr"])

    def test_misspelt_names_are_pointed_out(self):
        contents = files()
        contents["trace.ini"] = contents["trace.ini"].replace("etm1=", "emt1=")
        contents["trace.ini"] = contents["trace.ini"].replace("cpu2=", "cup2=")
        report = self.info(self.snapshot(contents))
        self.assertIn("source emt1: no device has that name", report["stderr"])
        self.assertIn("gives etm2 none of the cores", report["stderr"])

    def test_a_software_source_with_a_trace_id_is_no_loss(self):
        contents = files()
        contents["stm.ini"] += "[regs]\nSTMTCSR(0x3A0)=0x00A00005\n"
        contents["framed.bin"] += frames({0x20: b"\xf1\x1a" * 40})
        self.assertEqual(self.assert_whole(self.snapshot(contents), "--strict")["warnings"], [])

    def test_a_core_with_two_sources(self):
        contents = files()
        contents["trace.ini"] = contents["trace.ini"].replace("cpu2=etm2", "cpu1=etm2")
        report = self.info(self.snapshot(contents))
        self.assertEqual(report["instructions"], sum(TRUTH.values()))
        self.assertNotIn("none of the cores", report["stderr"])

    def test_inject(self):
        self.cs_etm("inject", "-i", self.snapshot(files()), "-o", "out.data", "--itrace=i1il4")
        samples = list(harness.instruction_samples(self.tmp / "out.data"))
        self.assertEqual([sample.ip for sample in samples if sample.cpu == 0],
                         [LOW, LOW + 4, LOW + 8] * TURNS)
        self.assertEqual(len(samples), sum(TRUTH.values()))


class Images(SnapshotCase):
    """One core, which runs a loop at LOW."""

    def shot(self, dump, place):
        contents = {file: text for file, text in files().items() if "1.ini" not in file}
        contents["snapshot.ini"] = ("[trace]\nmetadata=trace.ini\n"
                                    "[device_list]\ndevice0=cpu2.ini\ndevice1=etm2.ini\n")
        contents["cpu2.ini"] = f"[device]\nname=cpu2\nclass=core\n[dump]\nfile=code\n{place}\n"
        return self.snapshot(contents | {"code": dump, "raw.bin": trace(LOW)})

    def edges(self, shot, binary, *options):
        return self.cs_etm("profile", "-i", shot, "--binary", binary, "--format", "bolt",
                           *options).stdout

    def test_a_dump_that_is_an_elf_file_has_its_link_addresses(self):
        shot = self.shot(elf(loop(3), 0x7000, b"\x11" * 20, kind=3), "address=0")
        self.put("twin", (shot / "code").read_bytes())
        self.assertIn(f"B 7008 7000 {TURNS - 1} ", self.edges(shot, "twin"))

    def test_one_that_is_linked_at_its_address_is_laid_out(self):
        report = self.info(self.shot(elf(loop(3), LOW), f"address={LOW}"))
        self.assertEqual(report["instructions"], 3 * TURNS)

    def test_a_flat_dump_has_the_addresses_of_the_trace(self):
        shot = self.shot(bytes(8) + loop(3), f"address={LOW - 8}")
        done = self.cs_etm("trace", "--insns", "-i", shot)
        self.assertRegex(done.stdout, rf"{LOW + 4:x} .*nop")

    def test_an_image_names_a_dump_whose_patches_stay(self):
        code = bytes.fromhex("2000028b") + loop(20)[4:]
        self.put("app", elf(loop(20), 0x7000, kind=3))
        shot = self.shot(code, f"address={LOW}")
        image = "--image", f"app@{LOW:#x}"
        self.assertIn(f"B 704c 7000 {TURNS - 1} ", self.edges(shot, "app", *image))
        first = self.cs_etm("trace", "--insns", "-i", shot, *image).stdout.splitlines()[0]
        self.assertIn("app", first)
        self.assertNotIn("nop", first)

    def test_an_image_of_another_build_is_refused(self):
        self.put("app", elf(loop(3), LOW))
        shot = self.shot(bytes(8) + loop(1), f"address={LOW}")
        done = self.cs_etm("info", "-i", shot, "--image", "app", status=1)
        self.assertIn("app is not the code that was dumped", done.stderr)
        self.assertIn("takes only --image",
                      self.cs_etm("info", "-i", shot, "--protocol", "ete", status=1).stderr)


class Broken(SnapshotCase):
    def test_each_fault_is_named(self):
        faults = [
            ("snapshot.ini", "metadata=trace.ini", "", "snapshot.ini has no valid metadata"),
            ("snapshot.ini", "cpu1.ini", "absent.ini", "cannot read absent.ini: No such file"),
            ("snapshot.ini", "cpu1.ini", "raw.bin", "raw.bin, line 1"),
            ("cpu1.ini", "class=core", "class core", "cpu1.ini, line 3"),
            ("cpu1.ini", "address=0x1000", "address=0x1o00", "cpu1.ini has no valid address"),
            ("cpu1.ini", "length=12", "length=-1", "cpu1.ini has no valid offset or length"),
            ("etm1.ini", "TRCIDR2", "TRCIDR3", "etm1.ini has no valid TRCIDR2"),
            ("etm1.ini", "=17", "=16", "etm1 cannot be told from another's in etb"),
            ("etm1.ini", "=17", "=0", "etm1.ini has no valid TRCTRACEIDR"),
            ("trace.ini", "etm1=etb", "etm1=own", "etm2 cannot be told from another's in own"),
            ("trace.ini", "etm1=etb", "etm1=etr", "etm1 uses etr, which is no buffer"),
            ("trace.ini", "=coresight", "=dstream", "has the format dstream"),
            ("trace.ini", "raw.bin", "fifo", "cannot read fifo: it is not a regular file"),
            ("trace.ini", "\netm", "\nitm", "no trace from an ETM"),
        ]
        os.mkfifo(self.snapshot(files()) / "fifo")
        for file, old, new, message in faults:
            with self.subTest(message):
                path = self.snapshot(files() | {file: files()[file].replace(old, new)})
                self.assertIn(message, self.cs_etm("info", "-i", path, status=1).stderr)

    def test_endless_list_of_devices(self):
        contents = files()
        contents["snapshot.ini"] += "again=stm.ini\n" * 20_000
        done = self.cs_etm("info", "-i", self.snapshot(contents), status=1)
        self.assertIn("over 16384 devices", done.stderr)


class Real(handmade.TestCase):
    def test_counts(self):
        for name, instructions in REAL.items():
            path = harness.shared(f"traces/opencsd/{name}")
            for engine in ENGINES:
                with self.subTest(name, engine=engine):
                    self.assertEqual(self.info(path, "--engine", engine)["instructions"],
                                     instructions)
