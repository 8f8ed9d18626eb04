"""`aiec export`: its command line and data, what it refuses, and the files that it leaves alone."""

import unittest
from pathlib import Path

import numpy as np

from commands import CommandTest
from runner.process import AIEC, run, run_well

KERNEL = "kernel scale(in x: i16[8], out y: i16[8], param k: i16) { y = x * k; }\n"
PROGRAM = KERNEL + """graph main(in x: i16[16], out y: i16[16], param k: i16 = 2) {
    node n = scale(k = k);
    connect x -> n.x;
    connect n.y -> y;
}
"""
EXPORT = (AIEC, "export", "main.adf", "--to", "vitis", "-o", "out")


def files():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


class Export(CommandTest):
    def setUp(self):
        super().setUp()
        Path("main.adf").write_text(PROGRAM)

    def test_inputs_become_data_and_golden_data(self):
        x = np.arange(-24, 24, dtype=np.int16)
        np.save("x.npy", x)
        self.passes(*EXPORT, "x=x.npy", "k=-3")
        np.testing.assert_array_equal(np.loadtxt("out/data/x.txt"), x.reshape(-1, 2))
        np.testing.assert_array_equal(np.loadtxt("out/golden/y.txt"), -3 * x.reshape(-1, 2))
        self.assertIn("k_value[1] = {-3};", Path("out/graph.cpp").read_text())
        self.assertIn("ITERATIONS ?= 3\n", Path("out/Makefile").read_text())
        self.assertIn("INTEGER_TOLERANCE ?= 0\n", Path("out/Makefile").read_text())

    def test_the_check_finds_a_difference(self):
        self.passes(*EXPORT, "x=" + ",".join("5" * 16))
        check = ("env", "-C", "out", "python3", "check.py", "simulated", "0.5", "0")
        self.assertIn("there is no simulated/y.txt", run(*check).stdout)
        Path("out/simulated").mkdir()
        Path("out/simulated/y.txt").write_text("T 10 ns\n10 10\n" * 8)
        self.passes(*check)
        Path("out/simulated/y.txt").write_text("10 10\n" * 7 + "10 11\n")
        self.assertEqual(run(*check)[1:3],
                         (1, "y: 1 of 16 numbers differ; number 15 is 11, and not 10\n"))

    def test_bad_commands(self):
        self.fails(2, "needs a graph, --to", AIEC, "export", "main.adf", "-o", "out")
        self.fails(2, "not 'iron'", AIEC, "export", "main.adf", "--to", "iron", "-o", "out")
        self.fails(2, "--to vitis is not for npu1", *EXPORT, "--device", "npu1")
        self.fails(2, "takes no --emit", *EXPORT, "--emit=asm")
        self.fails(2, "--to is an option of aiec export", AIEC, "main.adf", "--to", "vitis")
        self.fails(1, "golden data failed", *EXPORT, "x=missing.npy")
        self.fails(1, "leave out the @1", *EXPORT, "x=" + ",".join("5" * 32), "k@1=4")
        self.assertFalse(Path("out").exists())

    def test_what_vitis_cannot_express(self):
        for line, text, program in [
            (1, "a PLIO has no elements of f64", "graph main(in x: f64 @stream, out y: f64 @stream)"
             " { connect x -> y; }"),
            (2, "a packet of 'y' may end after 1", "import std.packet;\n"
             "kernel k(in x: i8 @stream, out y: i8 @stream) { write(y, read(x), last = true); }\n"
             "graph main(in x: i8 @stream, out y: i32 @stream) { node n = k();\n"
             "node m = packet.merge<1>(); connect x -> n.x; connect n.y -> m.x[0];\n"
             "connect m.y -> y; }"),
        ]:
            with self.subTest(text):
                Path("main.adf").write_text(program)
                self.assertRegex(run(*EXPORT).stderr, f"main.adf:{line}:\\d+: error: .*{text}")
                self.assertFalse(Path("out").exists())

    def test_ports_keep_their_plios_and_their_cores_where_they_can(self):
        def graph(use, side, link=""):
            Path("main.adf").write_text(
                f"import std.vision;\ngraph main(in x: u8[{side}, {side}] {link},\n"
                f"out y: u8[{side}, {side}] {link}) {{ node n = vision.{use}<{side}, {side}>();\n"
                "connect x -> n.src; connect n.dst -> y; }")
            said = run_well(*EXPORT, "--device", "vc1902").stderr
            text = Path("out/graph.cpp").read_text()
            return text.count("_plio::create"), text.count("_gmio::create"), said

        self.assertEqual(graph("sobel_magnitude", 128)[:2], (2, 0))
        plios, gmios, said = graph("sobel_magnitude", 512, "@gmio")
        self.assertEqual((plios, "external memory" in said), (0, False))
        self.assertGreater(gmios, 4)

    def test_a_frame_that_no_core_can_keep_draws_a_warning(self):
        Path("main.adf").write_text("graph main(in x: i32[256, 256], out y: i32[256, 256]) {\n"
                                    "connect x[:, c] for c in 0..256 -> y; }")
        self.assertRegex(run_well(*EXPORT, "--device", "vc1902").stderr,
                         "main.adf:1:15: warning: 'x' goes through external memory")
        self.assertEqual(Path("out/graph.cpp").read_text().count("_plio::create"), 2)

    def refuses(self, text, *words):
        before = files()
        self.fails(2, text, *EXPORT, *words)
        self.assertEqual(files(), before)

    def test_a_foreign_file_is_not_replaced(self):
        for name in ("Makefile", ".aiec-export"):
            Path("out").mkdir(exist_ok=True)
            Path("out", name).write_text("mine")
            self.refuses(f"'out/{name}'")
            Path("out", name).unlink()

    def test_a_file_that_was_there_with_the_same_contents_stays_the_users(self):
        self.passes(*EXPORT, "x=" + ",".join("5" * 16))
        Path("out/.aiec-export").unlink()
        self.refuses("'out/data/x.txt', which aiec did not write", "x=" + ",".join("6" * 16))
        self.passes(*EXPORT, "x=" + ",".join("5" * 16))
        self.passes(*EXPORT)
        self.assertTrue(Path("out/data/x.txt").exists())

    def test_paths_and_comments_stay_text(self):
        folder = Path("my $(files) #1")
        (folder / "it's").mkdir(parents=True)
        (folder / "it's/real.h").write_text("#define GAIN 3\n")
        (folder / "it's/gain.h").symlink_to("real.h")
        (folder / "it's/a b.c").write_text(
            "#include <it's/gain.h>\nvoid scale(const short *x, short *y, short k) {\n"
            "for (int i = 0; i < 8; i++) y[i] = GAIN * k * x[i]; }\n")
        Path("main.adf").write_text("extern " + PROGRAM.replace(
            "{ y = x * k; }", '@source("it\'s/a b.c");\n/// Ends */ in $(x) and ??/\n/// \\'))
        self.passes(*EXPORT, "-I", folder, "x=" + ",".join("5" * 16))
        self.passes("make", "-n", "-C", "out")
        self.passes("make", "-s", "-C", "out", "check-aiec", f"AIEC={AIEC}")
        self.assertEqual(Path("out/x86simulator_output/y.txt").read_text().split(), ["30"] * 16)

    def test_a_link_is_not_followed(self):
        self.passes(*EXPORT)
        Path("out/graph.cpp").rename("graph.cpp")
        Path("out/graph.cpp").symlink_to("../graph.cpp")
        Path("main.adf").write_text(PROGRAM.replace("= 2", "= 3"))
        self.refuses("'out/graph.cpp', which has been edited")

    def test_an_edited_file_is_not_replaced(self):
        self.passes(*EXPORT)
        tuned = Path("out/kernels/scale.cc")
        tuned.write_text(tuned.read_text() + "// tuned\n")
        Path("main.adf").write_text(PROGRAM.replace("= 2", "= 3"))
        self.assertIn("'out/kernels/scale.cc' keeps its edits", run(*EXPORT).stderr)
        self.assertIn("k_value[1] = {3};", Path("out/graph.cpp").read_text())
        Path("main.adf").write_text(PROGRAM.replace("x * k", "x + k"))
        self.refuses("'out/kernels/scale.cc', which has been edited")
        self.assertIn("// tuned", tuned.read_text())

    def test_only_unedited_files_of_the_last_export_are_removed(self):
        self.passes(*EXPORT)
        Path("out/kernels/scale.h").write_text("edited")
        Path("out/kernels/notes.txt").write_text("mine")
        Path("main.adf").write_text(PROGRAM.replace("scale", "times"))
        self.passes(*EXPORT)
        self.assertEqual({path.name for path in Path("out/kernels").glob("[snt]*")},
                         {"scale.h", "notes.txt", "times.h", "times.cc"})


if __name__ == "__main__":
    unittest.main()
