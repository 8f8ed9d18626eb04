"""The inner loops of exported thresholds, filters, products and convolutions are vector code."""

import re
import unittest
from pathlib import Path

from commands import CommandTest
from runner.process import AIEC, run_well

PLAIN = Path(__file__).absolute().parent / "lib" / "plain.adf"

# A library's graph, its ports, and the call that must be among its kernels'.
LIBRARY = [
    ("vision.threshold<64, 256>(thresh = k)", "in src: u8[64, 256], out dst: u8[64, 256], "
     "param k: u8 = 9", "aie::select"),
    ("vision.filter2d<64, 256>(taps = w, shift = k)", "in src: u8[64, 256], out dst: u8[64, 256], "
     "param w: i16[3, 3] = 1, param k: i32 = 3", "aie::(sliding_mul|mac)"),
    ("dsp.fir<i16, i16, 4096, 32>(h = w, shift = k)", "in x: i16[4096], out y: i16[4096], "
     "param w: i16[32] = 1, param k: i32 = 3", "aie::sliding_mul"),
    ("dsp.fir<f32, f32, 4096, 32>(h = w)", "in x: f32[4096], out y: f32[4096], "
     "param w: f32[32] = 1", "aie::mac"),
    ("linalg.matmul<i8, i32, 128, 128, 128>()", "in a: i8[128, 128], in b: i8[128, 128], "
     "out c: i32[128, 128]", "aie::mmul<4, 8, 8, int8_t"),
    ("linalg.matmul<f32, f32, 64, 64, 64>()", "in a: f32[64, 64], in b: f32[64, 64], "
     "out c: f32[64, 64]", "aie::mac"),
    ("linalg.dense<f32, f32, 128, 384, 1536>(w = w, bias = 0)", "in x: f32[128, 384], "
     "out y: f32[128, 1536], param w: f32[384, 1536] = 0", "aie::mac"),
    ("nn.conv2d<32, 32, 16, 32>(w = w)", "in x: i8[32, 32, 16], out y: i32[32, 32, 32], "
     "param w: i8[3, 3, 16, 32] = 1", "aie::mmul<4, 8, 8, int8_t"),
]


def inner_loops(text):
    """The bodies of the loops that hold no other."""
    bodies = [body for _, body in re.findall(r"^( *)for \(.*\{\n(?=((?:\1 .*\n)*))", text, re.M)]
    return [body for body in bodies if "for (" not in body]


class VectorCode(CommandTest):
    def exported(self, source, part):
        folder = Path(f"{part}-{len(list(Path().iterdir()))}")
        said = run_well(AIEC, "export", source, "--to", "vitis", "--device", part, "-o",
                        folder).stderr
        self.assertNotRegex(said, "scalar code|one at a time|on its stack")
        kernels = {path.stem: re.sub(r" *//.*\n", "\n", path.read_text()).replace("\n\n", "\n")
                   for path in folder.glob("kernels/*.cc")}
        for name, text in kernels.items():
            for body in inner_loops(text):
                self.assertIn("aie::", body, name)
                self.assertNotRegex(body, r"\] = |aie::vector<|exact::", name)
        return kernels

    def test_the_library(self):
        for part in ("ve2802", "vc1902"):
            for use, ports, call in LIBRARY:
                with self.subTest(use, part=part):
                    joins = [f"connect {name} -> n.{name};" if role == "in"
                             else f"connect n.{name} -> {name};"
                             for role, name in re.findall(r"\b(in|out) (\w+):", ports)]
                    Path("main.adf").write_text(
                        f"import std.{use.partition('.')[0]};\n"
                        f"graph main({ports}) {{ node n = {use}; {' '.join(joins)} }}")
                    kernels = self.exported("main.adf", part)
                    self.assertTrue(inner_loops("".join(kernels.values())))
                    self.assertRegex("".join(kernels.values()), call)

    def test_plain_loops(self):
        for part, tag, tile in [("ve2802", "acc32", "4, 2, 8"), ("vc1902", "acc48", "4, 4, 8")]:
            with self.subTest(part):
                kernels = self.exported(PLAIN, part)
                self.assertIn("aie::load_v<64>(x + ", kernels["threshold"])
                self.assertIn(f"sliding_mul_ops<16, 8, 1, 1, 1, int16_t, int16_t, {tag}>",
                              kernels["fir"])
                self.assertIn("aie::set_rounding(aie::rounding_mode::conv_even)", kernels["fir"])
                self.assertIn("PIPELINED(16)", kernels["fir"])
                self.assertIn(f"aie::mmul<{tile}, int16_t, int16_t, {tag}>", kernels["product"])
                self.assertEqual(kernels["convolve"].count("aie::mac("), 8)

    def test_names_and_comments_stay(self):
        run_well(AIEC, "export", PLAIN, "--to", "vitis", "-o", "out")
        text = Path("out/kernels/fir.cc").read_text()
        self.assertIn("// Thirty-two taps, in Q15.\nstatic void fir(", text)
        self.assertIn("    // The oldest sample comes first.\n", text)
        self.assertIn("const auto bright = aie::lt(", Path("out/kernels/threshold.cc").read_text())

    def test_scalar_code_draws_a_warning_at_its_line(self):
        Path("main.adf").write_text(
            "kernel k(in x: i32[64], out y: i32[64]) {\n"
            "    y = x + 1 +\n        1000 / x;\n}\n"
            "graph main(in x: i32[64], out y: i32[64]) {\n"
            "    node n = k(); connect x -> n.x; connect n.y -> y;\n}\n")
        self.assertIn("main.adf:3:9: warning: this is exported as scalar code, since AIE-ML has "
                      "no vector form of a division",
                      run_well(AIEC, "export", "main.adf", "--to", "vitis", "-o", "out").stderr)

    def test_floats_are_fused_only_on_the_way_to_whole_numbers(self):
        for result, element, fuses in [("x", "f32", False), ("select(x > 1, x, 0)", "f32", False),
                                       ("floor(x)", "f32", True), ("i32(x > 1)", "i32", True)]:
            Path("main.adf").write_text(
                "kernel first(in x: f32[64], out y: f32[64]) { y = mac(exp(x), x, sqrt(x) / 3); }\n"
                f"kernel second(in x: f32[64], out y: {element}[64]) {{ y = {result}; }}\n"
                f"graph main(in x: f32[64], out y: {element}[64]) {{\n"
                "node a = first(); node b = second();\n"
                "connect x -> a.x; connect a.y -> b.x; connect b.y -> y; }")
            with self.subTest(result):
                self.assertEqual("fused_mac" in self.exported("main.adf", "vc1902")["first"], fuses)

    def test_only_what_aie1_has(self):
        """By AMD's headers. Ours accept more."""
        run_well(AIEC, "export", PLAIN.with_name("operations.adf"), "--to", "vitis", "--device",
                 "vc1902", "-o", "out")
        text = "".join(path.read_text() for path in Path().glob("out/kernels/*.cc"))
        lines = "\n".join(line for line in text.splitlines() if re.search("aie::|vec::", line))
        self.assertIn("acc80", lines)
        self.assertNotRegex(lines, r"aie::bit_|acc32|acc64|bfloat16|<uint(16|32)_t[,>]")


if __name__ == "__main__":
    unittest.main()
