# SPDX-License-Identifier: GPL-2.0
"""Binaries in great numbers, inside other files, out of reach, rebuilt, or changing under us."""
import gzip
import io
import os
import re
import signal
import struct
import subprocess
import zipfile
from pathlib import Path

from support import handmade, harness
from support.handmade import MMAP2, PID, TURNS, Recording, atoms, elf, loop, trace
from tracelab.perfdata import padded, string
from test_images import ID, START, app, cached

LOOP = ".globl _start\n.type _start,%function\n_start: nop\nb _start\n.size _start,8\n"


def linked(more=""):
    """A small program with symbols and lines. Its loop, fn_00000, lies at offset 0x1000."""
    return harness.compile_program(
        LOOP.replace("_start", "fn_00000") + more, "-g", "-static", "-nostdlib", "-Wl,-e,fn_00000",
        f"-Wl,--build-id=0x{ID.hex()},-Ttext={START + 0x1000:#x},-zmax-page-size=4096",
        suffix=".s").read_bytes()


class Many(handmade.TestCase):
    def test_more_than_descriptors(self):
        made, program, count = Recording(), linked() + bytes(16384), 300
        for n in range(count):
            path = self.put(f"{n}.so", program.replace(b"fn_00000", b"fn_%05d" % n)
                            .replace(ID, struct.pack("<I", n) + ID[4:]))
            made.map(path, START + n * 0x1000).run(trace(START + n * 0x1000))
        made.save(self.tmp / "perf.data")
        for verb in ("profile --format folded", "trace --branches", "trace --source",
                     "timeline -o -"):
            with self.subTest(verb):
                done = self.execute("sh", "-c", f"ulimit -n 32; {harness.COMMAND} {verb} --strict")
                self.assertEqual(len(set(re.findall(r"fn_\d+", done.stdout))), count)

    def test_want_of_descriptors_is_an_error_and_no_absence(self):
        path = self.put("app", elf(loop(3), build_id=ID))
        app(path).save(self.tmp / "perf.data")
        said = "".join(self.execute("sh", "-c", f"ulimit -n {limit}; exec {harness.COMMAND} info",
                                    status=None).stderr for limit in range(4, 9))
        self.assertIn(f"cannot read {path}: Too many open files", said)
        self.assertNotIn("not found", said)

    def test_a_fifo_is_named_and_not_opened(self):
        os.mkfifo(self.tmp / "fifo")
        report = self.info(app(self.tmp / "fifo"))
        self.assertIn("fifo cannot be read: it is not a regular file", report["stderr"])
        self.assertEqual([loss["cause"] for loss in report["losses"]], ["unreadable_binary"])

    def test_none_that_was_read_is_an_output(self):
        path = self.put("code.bin", bytes(0x1000) + loop(3))
        app(path, b"").save(self.tmp / "perf.data")
        for verb in "inject", "profile", "timeline":
            self.assertIn("is an input", self.cs_etm(verb, "-o", path, status=1).stderr)
            self.assertEqual(path.read_bytes(), bytes(0x1000) + loop(3))


class Meanwhile(handmade.TestCase):
    TURNS = 30_000

    def listing(self, change, *command):
        """Runs `change` once the listing has begun. Returns its status, lines and messages."""
        self.path = self.put("app", linked() + bytes(16384))
        Recording().map(self.path, START, ID).run(trace(START, atoms("E" * self.TURNS))).save(
            self.tmp / "perf.data")
        with subprocess.Popen(command or (harness.COMMAND, "trace", "--insns", "--source"),
                              cwd=self.tmp, env=os.environ | {"HOME": str(self.tmp)}, text=True,
                              errors="replace", stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as running:
            first = running.stdout.readline()
            change()
            return first + running.stdout.read(), running.stderr.read(), running.wait()

    def cut(self):
        os.truncate(self.path, 0)

    def rewrite(self):
        with open(self.path, "r+b") as file:
            os.pwrite(file.fileno(), loop(2).replace(handmade.NOP, bytes.fromhex("3f2003d5")), 4096)
        os.utime(self.path, (0, 10**9))

    def assert_named(self, change, *command):
        _, said, status = self.listing(change, *command)
        self.assertIn(f"{self.path} was changed while it was being read", said)
        self.assertGreater(status, 0)

    def test_cut_or_rewritten(self):
        self.assert_named(self.cut)
        self.assert_named(self.rewrite)

    def test_cut_under_a_worker(self):
        """A thread that blocked SIGBUS would die without the handler's message."""
        path = self.put("app", elf(loop(2).ljust(0x8000, b"\0") + loop(2) * 64, build_id=ID))
        made = Recording().map(path, START, ID, size=0x9000)
        for n in range(64):
            made.run(trace(START + (0x8000 + 8 * n) * (n >= 32), atoms("E" * 50_000)))
        with subprocess.Popen([harness.COMMAND, "inject", "-j2", "--itrace=i50il", "-o", "-", "-i",
                               made.save(self.tmp / "perf.data")], stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as running:
            running.stdout.read(1 << 20)
            blocked = [int(re.search(r"SigBlk:\s*(\w+)", status.read_text())[1], 16)
                       for status in Path(f"/proc/{running.pid}/task").glob("*/status")]
            os.truncate(path, 0)
            said = running.communicate()[1].decode()
        self.assertEqual({mask >> signal.SIGBUS - 1 & 1 for mask in blocked}, {0})
        self.assertIn(f"{path} was changed while it was being read", said)
        self.assertEqual(running.returncode, 1)

    def test_cut_or_rewritten_under_perf(self):
        for change in self.cut, self.rewrite:
            self.assert_named(change, harness.our_perf(), "script", "-i", "perf.data",
                              "--itrace=i1i", "-F", "ip,insn")

    def test_replaced_as_a_linker_does(self):
        listing, said, status = self.listing(lambda: self.put("new", "other").rename(self.path))
        self.assertEqual((listing.count("nop"), said, status), (self.TURNS, "", 0))


class OpenCsdOnDemand(handmade.TestCase):
    def test_only_a_run_that_calls_it_needs_it(self):
        app(self.put("app", elf(loop(3), build_id=ID))).save(self.tmp / "perf.data")
        self.put("libs/libopencsd_c_api.so.1", "damaged")
        inject = "env", "LD_LIBRARY_PATH=libs", harness.COMMAND, "inject", "-o", "out"
        # A build with sanitizers links it, and then does not even start.
        linked_in = "opencsd" in self.execute("ldd", harness.COMMAND).stdout
        self.assertEqual(linked_in, b"san_init" in Path(harness.COMMAND).read_bytes())
        if not linked_in:
            said = self.execute(*inject, "--engine", "opencsd", status=1).stderr
            self.assertIn("cannot load OpenCSD: libs/libopencsd_c_api.so.1", said)
            self.assertFalse((self.tmp / "out").exists())
            self.execute(*inject)


class WithoutBuildId(handmade.TestCase):
    def setUp(self):
        self.path = self.put("app", elf(loop(3)))
        os.utime(self.path, (0, 10**9))
        self.record()

    def record(self, host=os.uname().nodename):
        status, made = self.path.stat(), Recording()
        made.features[3] = string(host)
        body = struct.pack("<IIQQQIIQQII", PID, PID, START, 0x1000, 0x1000, os.major(status.st_dev),
                           os.minor(status.st_dev), status.st_ino, 0, 5, 2)
        made.emit(MMAP2, body + padded(str(self.path)), misc=2).run(trace(START))
        os.utime(made.save(self.tmp / "perf.data"), (0, 10**9 + 60))

    def assert_refused(self):
        report = self.info("perf.data")
        self.assert_lacks(report, self.path, "wrong_build_id")
        self.assertIn(f"{self.path} has been rebuilt", report["stderr"])
        self.cs_etm("profile", "--binary", "./app", "--format", "bolt", "-o", "out", status=1)
        self.assertFalse((self.tmp / "out").exists())

    def test_its_inode_and_age_vouch_for_it(self):
        report = self.info("perf.data")
        self.assert_loop(report, 3)
        self.assertEqual(report["stderr"], "")

    def test_written_over(self):
        self.path.write_bytes(elf(loop(4)))
        self.assert_refused()

    def test_replaced_by_an_older_file_as_packages_are(self):
        os.utime(self.put("new", elf(loop(4))), (0, 1))
        (self.tmp / "new").rename(self.path)
        self.assert_refused()

    def test_a_copy_is_used_and_named(self):
        copy = self.put(f"root/{self.path}", elf(loop(3)))
        self.path.write_bytes(elf(loop(4)))
        for modified, text in (1, "taken on trust"), (2 * 10**9, "newer than the recording"):
            os.utime(copy, (0, modified))
            self.assert_loop(self.info("perf.data", "--symfs", "root"), 3)
            self.assertRegex(self.cs_etm("profile", "--symfs", "root").stderr, f"{text}.*root.*app")

    def test_another_machines_inodes_mean_nothing(self):
        self.record("elsewhere")
        self.put("new", elf(loop(3))).rename(self.path)
        self.assert_loop(self.info("perf.data"), 3)


def vdso(length, version):
    """With the note of its kernel's version in place of a build ID."""
    plain = elf(loop(length), build_id=bytes(8))
    note = struct.pack("<3I8s4B", 6, 4, 0, b"Linux", *reversed(version), 0)
    return plain[:176] + note + plain[176 + len(note):]


class Inside(handmade.TestCase):
    def test_vdso_under_symfs(self):
        self.put("root/[vdso]", elf(loop(3)))
        self.assert_loop(self.info(app("[vdso]", b""), "--symfs", "root"), 3)

    def test_vdso_in_the_cache_if_only_one_can_be_meant(self):
        self.put(".debug/[vdso]/aa/vdso", vdso(3, (6, 12, 9)))
        self.put(".debug/[vdso]/bb/vdso", vdso(4, (6, 1, 0)))
        self.put(".debug/[vdso]/cc/vdso", elf(loop(5), machine=handmade.EM_X86_64))
        self.assert_loop(self.info(app("[vdso]", b"")), 3)
        self.put(".debug/[vdso]/dd/vdso", vdso(6, (6, 12, 10)))
        self.assert_lacks(self.info(app("[vdso]", b"")), "[vdso]")

    def test_vdso_in_the_kernel(self):
        inner = linked('.section .note, "a", %note\n.long 6, 4, 0\n'
                       '.ascii "Linux\\0\\0\\0"\n.long 0x60c00\n')
        rows = "\n".join(f".byte {byte}" for byte in inner)
        kernel = harness.compile_program(f"{LOOP}.section .rodata\n.balign 4096\n{rows}\n",
                                         "-static", "-nostdlib", "-s", suffix=".s")
        self.put(f"root/boot/vmlinux-{handmade.RELEASE}", kernel.read_bytes())
        self.put(f"image/boot/vmlinuz-{handmade.RELEASE}", gzip.compress(bytes(8192) + inner))
        for options in ("--vmlinux", kernel), ("--symfs", "root"), ("--symfs", "image"):
            self.assert_loop(self.info(app("[vdso]", b""), *options), 2)
            self.assertIn("fn_00000", self.cs_etm("profile", *options).stdout)
        self.assert_lacks(self.info(app("[vdso]", b"12345678"), "--vmlinux", kernel), "[vdso]",
                          "wrong_build_id")

    def apk(self):
        """Returns where its library starts."""
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as writer:
            writer.writestr("classes.dex", bytes(9000), zipfile.ZIP_DEFLATED)
            writer.writestr("lib/arm64-v8a/libother.so", elf(loop(5)))
            writer.writestr("lib/arm64-v8a/libapp.so", linked())
            writer.comment = b"signed"
        self.put("root/data/base.apk", archive.getvalue())
        return archive.getvalue().index(linked())

    def test_library_in_an_apk(self):
        library = "/data/base.apk!/lib/arm64-v8a/libapp.so"
        by_perf = Recording().map("/data/base.apk", START, offset=self.apk() + 0x1000)
        for made in by_perf, Recording().map(library, START, ID):
            report = self.info(made.run(trace(START)), "--symfs", "root")
            self.assert_loop(report, 2)
            self.assertIn(library, [binary["path"] for binary in report["binaries"]])
            lcov = self.cs_etm("profile", "--symfs", "root", "--format", "lcov").stdout
            self.assertRegex(lcov, rf"(?m)^DA:\d+,{TURNS}$")

    def test_file_that_is_not_elf(self):
        path = self.put("app.dll", b"MZ".ljust(0x1000, b"\0") + loop(3))
        self.assert_loop(self.info(app(path, b"")), 3)
        self.assert_lacks(self.info(app(path, ID)), path)

    def test_container_while_it_lives(self):
        inside = self.tmp / "inside"
        inside.mkdir()
        self.put("inside/app", elf(loop(4), build_id=b"12345678"))
        self.put("image/app", elf(loop(3), build_id=ID))
        script = f"mount --bind image {inside} && echo ready && read end"
        with subprocess.Popen([harness.tool("unshare"), "-rm", "sh", "-c", script], cwd=self.tmp,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as process:
            if not process.stdout.readline():
                self.skipTest("this machine allows no mount namespace")
            for build_id, inode in (ID, 0), (b"", (self.tmp / "image/app").stat().st_ino):
                body = struct.pack("<IIQQQ8xQ8xII", process.pid, PID, START, 0x1000, 0x1000, inode,
                                   5, 2)
                made = Recording().emit(MMAP2, body + padded(f"{inside}/app"), misc=2)
                made.identify(f"{inside}/app", build_id, 2).run(trace(START))
                made.data = made.data.replace(struct.pack("<II", PID, PID),
                                              struct.pack("<II", process.pid, PID))
                self.assert_loop(self.info(made), 3)

    def test_counts_find_their_binary_as_the_recording_did(self):
        path = self.put("app", linked())
        app(path).save(self.tmp / "perf.data")
        expected = self.cs_etm("profile", "--format", "bolt").stdout
        self.cs_etm("profile", "--format", "counts", "-o", "saved")
        path.unlink()
        for root, place in ("a", f".debug/{cached(ID)}"), ("b", "app"):
            self.put(f"{root}/{place}", linked())
            done = self.cs_etm("profile", "-i", "saved", "--symfs", root, "--format", "bolt")
            self.assertEqual(done.stdout, expected)
