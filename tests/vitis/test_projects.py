"""Vitis projects, built as they are: each family of adf.h against NumPy."""

import re
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np

from commands import AIEC
from vitis.projects import PROJECTS, ProjectTest, numbers, save, words


def header(packet_id):
    bits = packet_id | 0xfff << 16
    return bits | (bin(bits).count("1") + 1) % 2 << 31


def swapped(values):
    return values.view(np.int16).reshape(-1, 2)[:, ::-1].copy().view(np.int32).ravel()


class Projects(ProjectTest):
    def test_families(self):
        random = np.random.default_rng(0)
        x = random.integers(-100, 100, 16)
        payloads = random.integers(-2**31, 2**31, (4, 4), np.int32)
        hexed = random.integers(-2**13, 2**13, 32, np.int16).view(np.int32)
        save("data/x.txt", x)
        Path("data/hex.txt").write_text("".join(f"{word:x}\n" for word in hexed.view(np.uint32)))
        Path("data/packets.txt").write_text("".join(
            f"{header(i % 2)}\n{a}\n{b}\n{c}\nTLAST\n{d}\n"
            for i, (a, b, c, d) in enumerate(payloads)))
        self.build("families.cpp", "--device", "vc1902")
        printed = self.passes("./sim", text=True)

        with self.subTest("windows, and a golden file of the output's name"):
            np.testing.assert_array_equal(numbers("data/x.txt"),
                                          100 + np.convolve(x, [5, 3, -2, 1])[:12])
            np.testing.assert_array_equal(np.loadtxt("data/x.txt"), x)
        with self.subTest("classes"):
            for i, calls in enumerate([np.arange(2), 7 + np.arange(6)]):
                table = np.float32([0.1, 0, 1e10, i])
                np.testing.assert_array_equal(
                    np.loadtxt(f"x86simulator_output/ramp{i}.dat", np.float32),
                    table + np.float32(-3 * calls[:, None]) + np.float32(0.5))
            self.assertEqual(Path("x86simulator_output/ramp0.dat").read_text().splitlines()[0],
                             "6.000000238e-01 5.000000000e-01 1.000000000e+10 5.000000000e-01 ")
        with self.subTest("GMIO and synchronous parameters"):
            sums = np.arange(16).reshape(4, 4) - 10 * np.arange(4)[:, None]
            expected = ["started", *np.c_[sums, sums.sum(axis=1)].ravel(), 16]
            self.assertEqual(printed.split(), [str(word) for word in expected])
        with self.subTest("bfloat16, and a parameter's initial value"):
            np.testing.assert_array_equal(numbers("halves.txt"), x / 2 + np.repeat([0.5, -3], 8))
        with self.subTest("packets"):
            self.assertEqual(words("packets.txt")[4::6], ["TLAST"] * 4)
            self.assertCountEqual(words("packets.txt")[::6],
                                  [str(header(i % 2)) for i in range(4)])
            got = numbers("packets.txt").astype(np.int64).astype(np.int32).reshape(4, 5)
            np.testing.assert_array_equal(got[got[:, 0] & 31 == 0, 1:], payloads[0::2])
            np.testing.assert_array_equal(got[got[:, 0] & 31 == 1, 1:].ravel(),
                                          swapped(payloads[1::2].ravel()))
        with self.subTest("an endless run, through other types and a cascade"):
            got = np.loadtxt("x86simulator_output/doubled.csv", skiprows=1, delimiter=",",
                             usecols=(1, 2))
            np.testing.assert_array_equal(got.ravel(), 2 * swapped(hexed))

        imported = self.passes(AIEC, "import", PROJECTS / "families.cpp", "--device", "vc1902",
                               "--learn-counts", "-o", "-", text=True)
        for text in ["node classes_ramps_1 = ramp", "node packets_lanes_0 = copy()",
                     "in from_host: i32[8] @gmio(64, 1000)", "out host_out: i32[8]",
                     "in hex: i32[4] @plio(32, 250)", "out ramp1: f32[12] @plio(128)",
                     "i64[2] @cascade(4) @bits(80)", "out doubled: i32[4] @plio(64)",
                     "in packets_in: i32 @stream"]:
            self.assertIn(text, imported)

    def test_memory_levels_and_their_import(self):
        options = ["-D", "ROUNDS=2", "--device", "ve2802"]
        x = np.arange(192, dtype=np.int32).reshape(2, 3, 4, 8)
        y = x.swapaxes(2, 3).reshape(2, 3, 4, 2, 4)[:, :, :, ::-1].reshape(2, 3, 8, 4)
        printed = self.passes(AIEC, "run", PROJECTS / "levels.cpp", *options, text=True)
        self.assertEqual(printed.split(), [str(n) for n in y.ravel()])

        Path("kept").mkdir()
        command = [AIEC, "import", PROJECTS / "levels.cpp", *options, "-o", "kept/levels.adf"]
        self.passes(*command)
        self.passes(AIEC, "fmt", "--check", "kept/levels.adf")
        text = Path("kept/levels.adf").read_text()
        self.assertIn("@repeat(12) @at(5, 4)", text)
        np.save("x.npy", x)
        self.passes(AIEC, "run", "kept/levels.adf", "--dma=literal", "ddr_in=x.npy",
                    "ddr_out=y.npy")
        np.testing.assert_array_equal(np.load("y.npy"), y)

        self.passes(*command)
        Path("kept/levels.adf").write_text(text.replace("@at(5, 4)", "@at(6, 4)"))
        self.fails(2, "would replace the source file", *command)

    def test_a_run_never_hangs(self):
        self.build("stalls.cpp", "-DRING")
        self.stops(["all"], "x.txt", "'samples' reads it")
        save("x.txt", np.arange(10))
        self.stops(["short"], "the input 'samples' ran out after 10 elements",
                   "has done only 2 of its 3 firings", "main() would wait here for ever")
        np.testing.assert_array_equal(numbers("y.txt"), np.arange(1, 9))
        self.stops(["unset"], "waits for the first update() of 'line_graph_gain'")
        self.stops(["size"], "is 1 i16, which is 2 bytes, but this is 12")
        self.stops(["late"], "this connection is made too late")
        self.stops(["gmio"], "'line_graph_adder' has done its 2 firings", "would wait here")
        self.stops(["twins"], "'first' and 'second' would write one file")
        self.stops(["untimed"], "already used all the input that it could with the old value")
        self.stops(["flood"], "stalls.cpp:", "'flood' has had 4 MiB from kernels that loop")
        self.stops(["seeded"], "'copies' has had 64 MiB from kernels that loop")
        self.passes("./sim", "preset")
        np.testing.assert_array_equal(numbers("raised.txt"), np.arange(8) + 5)
        for way in ("count", "endless"):
            self.assertEqual(self.passes("./sim", way, text=True), "0 3000000 6000000 ")
        self.stops(["all"], "this graph is deadlocked", "stalls.cpp:14:", "stalls.cpp:15:",
                   "'echo' waits for 'echo_2'")

        shutil.rmtree("x86simulator_output")
        Path("x86simulator_output").symlink_to(".")
        Path("y.txt").write_text("golden")
        self.stops(["all"], "would replace the project's own 'y.txt'")
        self.assertEqual(Path("y.txt").read_text(), "golden")
        Path("y.txt").rename("golden.txt")
        Path("y.txt").symlink_to("golden.txt")
        self.stops(["all"], "would replace the project's own 'y.txt'")
        self.assertEqual(Path("y.txt").read_text(), "golden")

    def test_mistakes_point_at_their_lines(self):
        source = PROJECTS / "mistakes.cpp"

        def check(mistake):
            done = subprocess.run(["env", f"MISTAKE={mistake}", AIEC, "check", source, "--device",
                                   "vc1902"], capture_output=True, text=True)
            self.assertEqual(done.returncode, mistake != "none", done.stderr)
            return done.stderr

        for number, line in enumerate(source.read_text().splitlines(), 1):
            for mistake, text in re.findall(r"; // (\w+): (.*)", line):
                with self.subTest(mistake):
                    self.assertRegex(check(mistake),
                                     rf"mistakes.cpp:{number}:\d+: error: .*{re.escape(text)}")
        self.assertRegex(check("fit"), r"mistakes.cpp:\d+:\d+: error: .*'a")
        self.assertEqual(check("none"), "")
        self.passes("env", "MISTAKE=none", AIEC, "report", source, "-o", "page.html")
        self.assertIn("kernel::create(copy)", Path("page.html").read_text())
        self.fails(2, "takes no --dma=literal", AIEC, source, "--dma=literal")
        self.fails(2, "takes the .cpp file", AIEC, "import", "graph.adf")


unittest.main()
