# SPDX-License-Identifier: GPL-2.0
"""cs-etm profile on trace: exact counts, choosing the binary, the report and the errors."""
import collections
import re
import shutil

from support import harness, profiles
from tracelab import kernel, synthetic


class Exact(profiles.TestCase):
    def check(self, name, *binaries, flags=()):
        made = harness.recording(name)
        for binary in binaries:
            with self.subTest(binary):
                self.profile(made.path, binary=binary, form="bolt", output="out", flags=flags)
                self.assert_counts(made, binary, "out")

    def test_sort(self):
        self.check("sort", "sort-demo")

    def test_sqlite(self):
        self.check("sqlite", "libsqlite3", "libc.so")

    def test_lua_retstack(self):
        self.check("lua-retstack", "lua5.4")

    def test_etr_cpus(self):
        self.check("etr-cpus", "sort-demo", "libsqlite3", "lua5.4")

    def test_etr_family(self):
        self.check("etr-family", "sort-demo", "lua5.4")

    def test_trbe_cpus(self):
        self.check("trbe-cpus", "sort-demo", "libsqlite3", "lua5.4")

    def test_exec(self):
        self.check("exec", "libsqlite3", "lua5.4")

    def test_lossy(self):
        self.check("lossy", "libsqlite3")

    def test_opencsd(self):
        self.check("etr-cpus", "libsqlite3", flags=["--engine", "opencsd"])

    def test_unbroken_trace_gives_the_true_runs(self):
        run = harness.run_program(profiles.sort_program(), 200)
        made = harness.record(run, blocks=10**9, fault_period=0)
        ranges, branches = self.ranges_and_branches(made.path, binary="sort-demo")
        self.assertEqual(ranges, profiles.in_offsets(run, run.truth.runs))
        self.assertEqual(branches, profiles.in_offsets(run, run.truth.edges))

    def test_interrupted_trace_counts_each_instruction_once(self):
        def by_instruction(ranges):
            counts = collections.Counter()
            for (first, last), count in ranges.items():
                counts.update(dict.fromkeys(range(first, last + 4, 4), count))
            return counts

        made = harness.recording("sort")
        (run,) = made.runs
        ranges, _ = self.ranges_and_branches(made.path, binary="sort-demo")
        self.assertEqual(by_instruction(ranges),
                         by_instruction(profiles.in_offsets(run, run.truth.runs)))

    def test_bolt_has_the_branches_to_and_from_libraries(self):
        run = harness.run_program(profiles.sort_program("-no-pie"), 50)
        text = self.profile(harness.record(run).path, binary="sort-demo", form="bolt").stdout
        self.assertIn(f"B X:0 {harness.symbols(run.program)['_start']:x} 1 0\n", text)
        self.assertRegex(text, r"(?m)^B \w+ X:0 49 0$")  # rand()'s PLT stub, once it is bound

    def test_jobs_and_pipes_change_nothing(self):
        path = harness.recording("etr-cpus").path
        saved = [self.profile(path, form="counts", flags=["-j", jobs], text=False).stdout
                 for jobs in (1, 3)]
        self.assertEqual(*saved)
        piped = harness.recording("piped")
        self.profile("-", binary="sort-demo", form="bolt", output="out", text=False,
                     input=piped.path.read_bytes())
        self.assert_counts(piped, "sort-demo", "out")


class Kernel(profiles.TestCase):
    def true_branches(self, made, base, first):
        """Those in the megabyte from `base`, which is numbered `first`.

        Exceptions are no branches, and the trace does not say where a buffer's last one led.
        """
        ends = {stretch.last for stretch in made.stretches}
        edges = ((step.place.address - base, step.after.address - base)
                 for n, step in enumerate(made.runs[0].steps, 1)
                 if step.taken and not step.eret and n not in ends)
        return collections.Counter((a + first, b + first) for a, b in edges
                                   if 0 <= a < 1 << 20 and 0 <= b < 1 << 20)

    def bolt_branches(self, *inputs, **options):
        text = self.profile(*inputs, form="bolt", **options).stdout
        return {(int(a, 16), int(b, 16)): int(count)
                for a, b, count in re.findall(r"(?m)^B (\w+) (\w+) (\d+)", text)}

    def test_the_kernel_without_its_kaslr_offset(self):
        made = harness.recording("kernel")
        base, flags = kernel.LINKED_AT + kernel.KASLR_OFFSET, ["--vmlinux", made.vmlinux]
        linked = self.true_branches(made, base, kernel.LINKED_AT)
        self.assertEqual(self.bolt_branches(made.path, binary=made.vmlinux), linked)
        self.profile(made.path, form="counts", output="saved", flags=flags)
        self.assertEqual(self.bolt_branches("saved", binary="vmlinux", flags=flags), linked)
        _, branches = self.ranges_and_branches("saved", binary=made.vmlinux)
        text = synthetic.Image(made.vmlinux, base)
        self.assertEqual(branches, self.true_branches(made, base, text.offset))

    def test_kernel_or_user_code_alone(self):
        made = harness.recording("kernel")

        def report(*flags):
            text = self.profile(made.path, flags=["-k", made.vmlinux, *flags]).stdout
            return int(text.split()[0].replace(",", "")), "[kernel.kallsyms]" in text

        (both, _), (inside, named), (user, leaked) = report(), report("--kernel"), report("--user")
        self.assertEqual((inside + user, named, leaked), (both, True, False))
        self.assertGreater(min(inside, user), 0)
        self.assertIn("no kernel code was counted",
                      self.refusal(harness.recording("sort").path, flags=["--kernel"]))

    def test_a_compressed_module(self):
        made = harness.recording("kernel-el1")
        self.assertEqual(self.bolt_branches(made.path, binary="driver", flags=["-k", made.vmlinux]),
                         self.true_branches(made, kernel.MODULE_AT, 0))


class Choosing(profiles.TestCase):
    def recorded_copy(self, *strip):
        """A recording of a program of our own, which the test may then remove."""
        program, copy = profiles.sort_program(), self.tmp / "app"
        shutil.copy(program, copy)
        if strip:
            self.execute(harness.tool("aarch64-linux-gnu-strip"), copy)
        return program, copy, harness.record(harness.run_program(copy, 100))

    def test_path_name_and_build_id_agree(self):
        made = harness.recording("sort")
        program = made.runs[0].program
        identity = profiles.build_id(program)
        texts = {self.profile(made.path, binary=which, form="bolt").stdout
                 for which in (program, "sort-demo", identity, identity[:8].upper())}
        self.assertEqual(len(texts), 1)
        self.assertIn("\nF ", texts.pop())

    def test_the_twin_names_a_stripped_program(self):
        program, _, made = self.recorded_copy("strip")
        self.assertNotIn("bubble_sort", self.profile(made.path, binary="app").stdout)
        self.assertIn("bubble_sort", self.profile(made.path, binary=program).stdout)

    def test_a_debug_file_is_a_twin(self):
        program, _, made = self.recorded_copy("strip")
        self.execute(harness.tool("aarch64-linux-gnu-objcopy"), "--only-keep-debug", program, "dbg")
        self.assertIn("bubble_sort", self.profile(made.path, binary="./dbg").stdout)
        self.assertEqual(self.profile(made.path, binary="./dbg", form="bolt").stdout,
                         self.profile(made.path, binary="app", form="bolt").stdout)

    def test_the_twin_serves_the_decode(self):
        program, copy, made = self.recorded_copy()
        wanted = self.profile(made.path, binary="app", form="bolt").stdout
        copy.unlink()
        self.assertIn("was not found", self.refusal(made.path, binary="app", form="bolt"))
        self.assertEqual(self.profile(made.path, binary=program, form="bolt").stdout, wanted)

    def assert_lists_sort(self, message):
        program = harness.recording("sort").runs[0].program
        self.assertRegex(message, rf"{profiles.build_id(program)} +\S+/sort-demo\n")
        self.assertIn("libc.so.6", message)

    def test_a_binary_that_never_ran(self):
        path = harness.recording("sort").path
        other = profiles.sort_program("-Os", name="other")
        for which in "sort", "nginx", "0123456789abcdef", other:
            with self.subTest(which):
                message = self.refusal(path, binary=which, form="bolt")
                self.assertIn(f"never entered {which}", message)
                self.assert_lists_sort(message)
        self.assertIn("no file here", self.refusal(path, binary="./sort-demo", form="bolt"))

    def test_another_build(self):
        other = profiles.sort_program("-O1")
        message = self.refusal(harness.recording("sort").path, binary=other, form="bolt")
        self.assertIn("does not match the build", message)
        self.assertIn(profiles.build_id(other), message)
        self.assert_lists_sort(message)

    def test_no_line_tables(self):
        message = self.refusal(harness.recording("lua-retstack").path, binary="lua5.4", form="gcc")
        self.assertIn("line tables", message)
        self.assertIn("libc.so.6", message)

    def test_several_binaries_need_a_choice(self):
        message = self.refusal(harness.recording("sort").path, form="bolt")
        self.assertIn("--binary", message)
        self.assert_lists_sort(message)

    def test_one_binary_needs_none(self):
        made = harness.record(harness.run_program(profiles.sort_program("-static"), 50))
        self.profile(made.path, form="bolt", output="out")
        self.assert_counts(made, "sort-demo", "out")


class Report(profiles.TestCase):
    def test_hottest_binaries_and_functions(self):
        run = harness.run_program(profiles.sort_program("-no-pie"), 100)
        text = self.profile(harness.record(run).path).stdout
        heading, binaries, functions = text.split("\n\n")
        self.assertEqual(heading, f"{run.truth.instructions:,} instructions")
        counts = [int(n.replace(",", "")) for n in re.findall(r"% +([\d,]+)", binaries)]
        self.assertEqual(sum(counts), run.truth.instructions)
        self.assertEqual(counts, sorted(counts, reverse=True))

        table = self.execute("readelf", "-sW", run.program).stdout
        start, size = re.search(r": (\w+) +(\d+) FUNC .* bubble_sort", table).groups()
        code = range(int(start, 16), int(start, 16) + int(size))
        inside = sum(instruction.address in code for instruction in run.instructions())
        self.assertRegex(functions, rf" {inside:,} +bubble_sort +sort-demo\n")

    def test_t32_instructions_are_counted_not_estimated(self):
        made = harness.recording("t32")
        self.profile(made.path, form="counts", output="saved")
        self.assertRegex(self.profile("saved").stdout,
                         f"^{made.runs[0].truth.instructions:,} instructions\n")

    def test_an_input_with_nothing_to_decode_fails_only_alone(self):
        empty, sort = harness.recording("t32-missing").path, harness.recording("sort").path
        self.assertIn("no instruction could be decoded", self.refusal(empty, form="counts"))
        self.refusal(empty, empty, form="counts")
        self.refusal(empty, empty, form="folded")
        self.refusal(sort, binary="nginx", form="folded")
        done = self.profile(empty, sort)
        self.assertIn("no instruction could be decoded", done.stderr)
        self.assertEqual(done.stdout, self.profile(sort).stdout)

    def test_loss_is_told_and_fails_only_if_strict(self):
        path = harness.recording("no-libc").path
        done = self.profile(path, binary="libsqlite3")
        self.assertIn("trace that was lost", done.stdout)
        self.assertIn("/nowhere/libc.so.6", done.stderr)
        self.assertIn("--strict", self.refusal(path, form="counts", flags=["--strict"]))

    def test_bad_input_and_output(self):
        path = harness.recording("sort").path
        (self.tmp / "notes").write_text("not a recording\n" * 20)
        self.assertIn("notes", self.refusal(path, "notes", form="counts"))
        self.assertIn("absent", self.refusal("absent", form="counts"))
        self.assertIn("llvm-profgen", self.refusal(path, form="xml"))
        self.assertIn("./notes", self.refusal(path, binary="./notes", form="bolt"))
        done = self.profile(path, form="counts", output="/dev/full", status="failure")
        self.assertIn("No space left", done.stderr)
