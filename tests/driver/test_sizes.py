"""Generics of the top graph, from -D and from the shapes of files."""

import json
import os
import shutil
import unittest
from pathlib import Path

import cv2
import numpy as np
from commands import AIEC, EXAMPLES, CommandTest


class Sizes(CommandTest):
    def setUp(self):
        super().setUp()
        os.environ["AIEC_CACHE_DIR"] = os.path.abspath("cache")

    def solve(self, signature, *shapes):
        Path("g.adf").write_text(f"graph main{signature} {{}}")
        return AIEC, "g.adf", "--emit=generics", *(f"--shape={shape}" for shape in shapes)

    def test_equations(self):
        for signature, shapes, expected in (
                ("<H, W>(in x: u8[H, W, 4])", ["x=u8[3,5,4]"], {"H": "3", "W": "5"}),
                ("<H, W>(in x: u8[H, W, 4])", ["x=f64[9,3,5,4]"], {"H": "3", "W": "5"}),
                ("<N>(in x: u8[2 * N + 1])", ["x=u8[7]"], {"N": "3"}),
                ("<N, L>(in x: u8[9 - N, 3 << L])", ["x=u8[7,24]"], {"N": "2", "L": "3"}),
                ("<N, K>(in x: u8[N + K - 1], param h: u8[K])", ["x=u8[10]", "h=u8[4]"],
                 {"N": "7", "K": "4"}),
                ("<N, K = 4>(in x: u8[N * K])", ["x=u8[12]"], {"N": "3", "K": None}),
                ("<T, N>(in x: T[N])", ["x=f16[6]"], {"T": "f16", "N": "6"}),
                ("<N>(in x: ci16[N])", ["x=i16[6,2]"], {"N": "6"}),
                ("<N = 4>(in x: u8[N])", ["x=u8[12]"], {"N": None}),
                ("<N = 4>(in x: u8[N])", ["x=u8[3,5]"], {"N": "5"}),
                ("<N>(in x: u8[N])", [], {"N": None})):
            h = ["h"] * ("param" in signature)
            self.assertEqual(json.loads(self.passes(*self.solve(signature, *shapes))),
                             {"generics": expected, "parameters": h, "sized": ["x", *h]})
        for signature, shapes, text in (
                ("<N>(in x: u8[2 * N])", ["x=u8[7]"], "which no whole N"),
                ("<N>(in x: u8[N], in z: u8[N + 1])", ["x=u8[7]", "z=u8[7]"], "'x' made N 7"),
                ("<N>(in x: u8[N, N])", ["x=u8[7,8]"], "give data whose sizes agree"),
                ("<H, W>(in x: u8[H * W])", ["x=u8[12]"], "give -D H=VALUE -D W=VALUE"),
                ("<H, W>(in x: u8[H, W])", ["x=u8[12]"], "does not settle it"),
                ("<N>(in x: u8[N / 2])", ["x=u8[12]"], "give -D N=VALUE"),
                ("<N, M>(in x: u8[N])", ["x=u8[12]"], "in the type of no input"),
                ("<N>(in x: u8[N])", ["x=u8[12"], "--shape takes")):
            self.fails(1, text, *self.solve(signature, *shapes))

    def test_without_values(self):
        Path("g.adf").write_text("graph main<N>(in x: u8[N], out y: u8[N]) { connect x -> y; }")
        self.fails(0, "give -D N=VALUE", AIEC, "check", "g.adf")
        self.fails(1, "give -D N=VALUE", AIEC, "g.adf")
        self.fails(1, "give -D N=VALUE", AIEC, "report", "g.adf")
        self.fails(2, "did you mean 'N'", AIEC, "check", "g.adf", "-Dn=4", "-DN=4")
        copied = self.passes(AIEC, "run", "g.adf", "-DN=2", "x=-", "y=-", input=b"ab")
        self.assertEqual(copied, b"ab")
        Path("g.adf").write_text("graph main<N>(in x: u8[N], out y: u8[N]) { connect x -> z; }")
        self.fails(1, "unknown name 'z'", AIEC, "check", "g.adf")

    def test_pictures_of_any_size(self):
        shutil.copy(EXAMPLES / "09_denoise/denoise.adf", ".")
        for name, shape in ("a.png", (37, 53, 3)), ("b.jpg", (24, 16, 3)):
            cv2.imwrite(name, np.random.default_rng(0).integers(0, 256, shape, np.uint8))
            self.passes(AIEC, "run", "denoise.adf", f"image={name}", "result=out.png")
            expected = cv2.medianBlur(cv2.medianBlur(cv2.imread(name), 3), 3)
            np.testing.assert_array_equal(cv2.imread("out.png"), expected)

    def test_a_picture_sizes_a_batch_of_one(self):
        grey = np.arange(35, dtype=np.uint8).reshape(5, 7)
        cv2.imwrite("x.png", grey)
        for axes, shape in ("1, H, W, 1", (1, 5, 7, 1)), ("1, 1, H, W", (1, 1, 5, 7)):
            Path("g.adf").write_text(
                f"graph main<H, W>(in x: u8[{axes}], out y: u8[{axes}]) {{ connect x -> y; }}")
            self.passes(AIEC, "run", "g.adf", "x=x.png", "y=y.npy")
            np.testing.assert_array_equal(np.load("y.npy"), grey.reshape(shape))

    def test_a_run_keeps_what_its_graph_loads(self):
        np.save("w.npy", np.ones(4, "f4"))
        Path("g.adf").write_text('const w = load("w.npy"); graph main(in x: f32[4], out y: f32[4], '
                                 "out z: f32[4]) { connect w -> y; connect x -> z; }")
        self.fails(2, "would replace a graph's source", AIEC, "run", "g.adf", "x=1,2,3,4",
                   "z=./w.npy")
        self.passes(AIEC, "run", "g.adf", "x=w.npy", "--expect", "z=1,1,1,1")

    def test_each_build_is_cached(self):
        Path("g.adf").write_text("""
            kernel k(in x: i32, out y: i32) { y = x * load("gain.npy"); }
            graph main<N>(in x: i32[N], out y: i32[N]) {
                node k = k();
                connect x -> k.x;
                connect k.y -> y;
            }""")
        for shape, gain, builds in (5, 2, 1), ((3, 5), 2, 1), (6, 2, 2), (6, 3, 3):
            x = np.arange(np.prod(shape), dtype="i4").reshape(shape)
            np.save("x.npy", x)
            np.save("gain.npy", np.int32(gain))
            self.passes(AIEC, "run", "g.adf", "x=x.npy", "y=y.npy")
            np.testing.assert_array_equal(np.load("y.npy"), x * gain)
            self.assertEqual(len(os.listdir("cache/apps")), builds)


if __name__ == "__main__":
    unittest.main()
