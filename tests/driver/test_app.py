"""An app's command line and files."""

import os
import resource
import sys
import unittest
from io import BytesIO
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
from numpy.testing import assert_array_equal
from PIL import Image

from commands import AIEC, EXAMPLES, CommandTest, sample

PAIR = """graph main(in a: u8[2], in b: u8[2], out y: u8[2], out z: u8[2],
           param level: i8 = 0 @range(-3, 5), param gains: f32[2] = 1 @range(0.5, 2)) {
    connect a -> y; connect b -> z;
}"""


class App(CommandTest):
    def copy(self, array, *options, version=None):
        with open("x.npy", "wb") as file:
            np.lib.format.write_array(file, np.asarray(array), version)
        self.passes("./app", "x=x.npy", "y=y.NPY", *options)
        return np.load("y.NPY")

    def test_shapes_and_types(self):
        self.copier("i16[2, 3]")
        x = np.arange(-6, 6).reshape(2, 2, 3)
        for same in (x, x.reshape(4, 3), x.ravel(), np.asfortranarray(x), x.astype(">i2"), x + 0j):
            for version in ((1, 0), (2, 0), (3, 0)):
                assert_array_equal(self.copy(same, version=version), x)
        self.assertEqual(self.copy(x[0]).shape, (2, 3))
        self.assertEqual(self.copy(x[:1]).shape, (1, 2, 3))
        self.assertEqual(self.copy(x.ravel()[:7], "--tail=drop").shape, (2, 3))
        assert_array_equal(self.copy([1], "--tail=pad"), [[1, 0, 0], [0, 0, 0]])
        for bad, text in ((x[0].T, "holds i64[3, 2], but 'x' is i16[2, 3]"), (x + 0.5, "holds f64"),
                          (x.ravel()[:7], "1 left over"), (x << 15, "cannot hold its element"),
                          (np.array(["a"]), "NumPy's type"), (np.zeros(6, "i2,i2"), "records")):
            np.save("x.npy", bad)
            self.fails(1, text, "./app", "x=x.npy", "y=y.NPY")
        np.save("x.npy", x)
        whole = Path("x.npy").read_bytes()
        for length, text in ((3, "not a .npy"), (30, "damaged"), (-1, "cut short")):
            Path("x.npy").write_bytes(whole[:length])
            self.fails(1, text, "./app", "x=x.npy")
        Path("x.npy").write_bytes(whole + bytes(5))
        self.fails(0, "has 5 more bytes after its array", "./app", "x=x.npy")
        Path("x.npy").write_bytes(whole[:6] + b"\4" + whole[7:])
        self.fails(1, "of version 4", "./app", "x=x.npy")
        self.fails(2, "a PNG holds u8, u16 or bool", "./app", "x=x.npy", "y=y.png")

    def test_halves_and_pairs(self):
        self.copier("f16[4]")
        x = np.random.default_rng(1).standard_normal((999, 4)) * [1e-7, 1e-4, 1, 1e4]
        assert_array_equal(self.copy(x), x.astype(np.float16))
        self.copier("ci16[2]")
        for same in ([[1, 2], [3, -4]], [1, 2, 3, -4], [1 + 2j, 3 - 4j]):
            assert_array_equal(self.copy(same), [[1, 2], [3, -4]])
        self.assertEqual(self.passes("./app", "x=1+2j,3j", "y=-"), np.int16([1, 2, 0, 3]).tobytes())
        self.fails(2, "a number such as 1-2j", "./app", "x=1+2k,0")
        np.save("x.npy", np.zeros((2, 3)))
        self.fails(1, "with a last axis of 2 added", "./app", "x=x.npy")

    def test_commands(self):
        self.passes(AIEC, sample("threshold"), "-DWIDTH=1", "-DHEIGHT=1", "-o", "app")
        Path("x.bin").write_bytes(bytes([100] * 12))
        self.assertIn(b"The frame to threshold.", self.passes("./app", "--help"))
        self.assertIn(b"median", self.passes("./app", "--bench", "--iterations=3"))
        self.passes("./app", "--bench", "--iterations=3", "image=/dev/zero")
        masks = self.passes("./app", "image=x.bin", "mask=-", "red@2=0x64", "red@1=99.0")
        self.assertEqual(list(masks[::4]), [0, 255, 0])
        self.fails(2, "needs data", "./app")
        for words, text in {
            "red=256": "0 to 255", "red=1.5": "does not fit", "red=much": "not a number",
            "red=1,2": "holds 2 values", "red=": "nothing after", "red=1 red=2": "given twice",
            "red@x=1": "needs an iteration", "mask@1=-": "only a parameter", "x": "a port's name",
            "rde=1": "no port or parameter 'rde'", "mask=y.gif": "cannot tell the format",
            "mask=./x.bin": "would replace the input", "--fast": "unknown option",
            "--threads=-1": "--threads takes", "--tail=x": "--tail takes", "--tail": "a value",
            "--iterations=x": "--iterations takes", "--bench=1": "takes no value",
        }.items():
            self.fails(2, text, "./app", "image=x.bin", *words.split())
        self.fails(0, "red@3 had no effect", "./app", "image=x.bin", "red@3=1")
        self.fails(0, "nothing ran", "./app", "image=-", input=b"")
        self.fails(1, "holds more than the 1 byte", "./app", "image=x.bin", "red=-", input=b"ab")
        self.fails(1, "cannot read 'no.bin'", "./app", "image=no.bin")
        self.fails(1, "asks for 4", "./app", "image=x.bin", "--iterations=4")
        self.fails(1, "holds one frame", "./app", "image=x.bin", "mask=y.png")
        self.fails(1, "left over", "./app", "image=-", "mask=y.npy", input=bytes(9))
        self.fails(1, "No space left", "./app", "image=x.bin", "mask=/dev/full")
        self.fails(1, "too large", "./app", "image=x.bin", "mask=y.npy",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)))

    def test_several_ports(self):
        Path("app.adf").write_text(PAIR)
        self.passes(AIEC, "app.adf")
        Path("two.bin").write_bytes(bytes(4))
        Path("three.bin").write_bytes(bytes(6))
        for words, frames, text in (
            ("a=two.bin b=three.bin", 0, "'a' is 2 frames, but that of 'b' is 3"),
            ("a=two.bin b=-", 1, "'b' is 1 frame, but that of 'a' is 2"),
            ("a=- b=two.bin", 3, "'b' is 2 frames, but that of 'a' is more"),
        ):
            self.fails(1, text, "./app", "y=y.npy", *words.split(), input=bytes(2 * frames))
        self.fails(2, "standard input", "./app", "a=-", "b=-", input=bytes(4))

        app = ("./app", "a=two.bin", "b=two.bin")
        for words in ("level=-3", "level=5 gains=0.5,2", "y=/dev/null z=/dev/null"):
            self.passes(*app, *words.split())
        for words in ("level=6", "level=-4", "level@1=6"):
            self.fails(2, "-3 to 5", *app, "y=y.bin", words)
        for words in ("gains=1,2.5", "gains=nan,1"):
            self.fails(2, "0.5 to 2", *app, words)

        Path("old.bin").write_bytes(b"kept")
        os.symlink("old.bin", "link.bin")
        os.symlink(".", "here")
        for words in ("y=new.bin z=./new.bin", "y=new.bin z=here/new.bin", "y=old.bin z=link.bin",
                      "y=- z=-"):
            self.fails(2, "'y' and 'z'", *app, *words.split())

    def test_no_two_share_a_stream_by_any_name(self):
        Path("app.adf").write_text(PAIR)
        self.passes(AIEC, "app.adf")
        Path("two.bin").write_bytes(bytes(4))
        os.mkfifo("pipe")
        for words in ("a=- b=/dev/stdin", "a=pipe b=./pipe", "a=two.bin b=/dev/fd/0 --control=-",
                      "a=two.bin b=- --control=/dev/stdin"):
            self.fails(2, "cannot share", "./app", *words.split(), input=bytes(8), timeout=20)
        for words in ("y=- z=/dev/stdout", "y=/dev/fd/1 z=-", "y=pipe z=./pipe",
                      "y=/dev/fd/1 --trace=-"):
            self.fails(2, "cannot share", "./app", "a=two.bin", "b=two.bin", *words.split(),
                       timeout=20)
        with open("two.bin") as data:
            self.passes("./app", "a=-", "b=/dev/stdin", stdin=data)

    def test_no_output_replaces_the_control_file_by_any_name(self):
        self.copier("i16")
        for name, words in (("y.bin", "y=y.bin --control=-"),
                            ("y.sigmf-meta", "y=y.sigmf-data --control=y.sigmf-meta")):
            Path(name).write_text("# nothing yet\n")
            with open(name) as lines:
                self.fails(2, "would replace the input of '--control'", "./app", "x=1",
                           *words.split(), stdin=lines)

    def test_parameter_without_default(self):
        Path("g.adf").write_text("graph main(out y: u8[2], param p: u8[2]) { connect p -> y; }")
        self.passes(AIEC, "g.adf")
        self.fails(2, "the parameter 'p', u8[2], has no default", "./g", "y=-")
        self.assertEqual(self.passes("./g", "y=-", "p=3,4"), bytes([3, 4]))

    def test_named_pipes(self):
        self.copier("i16[3]")
        x = np.arange(60_000).astype(np.int16).reshape(-1, 3)
        np.save("x.npy", x)
        x.tofile("x.bin")
        for stored, suffix in (("x.bin", ""), ("x.bin", ".bin"), ("x.npy", ".npy")):
            source, sink = "in" + suffix, "out" + suffix
            os.mkfifo(source)
            os.mkfifo(sink)
            with Popen(["cp", stored, source]), Popen(["./app", f"x={source}", f"y={sink}"]) as app:
                received = Path(sink).read_bytes()
            self.assertEqual(app.returncode, 0)
            self.assertTrue(Path(sink).is_fifo())
            y = np.load(BytesIO(received)) if suffix == ".npy" else np.frombuffer(received, "i2")
            assert_array_equal(y.reshape(-1, 3), x)

    def test_live_pipe_then_kill(self):
        self.passes(AIEC, sample("threshold"), "-DWIDTH=1", "-DHEIGHT=1", "-o", "app")
        with Popen(["./app", "image=-", "mask=-"], stdin=PIPE, stdout=PIPE, bufsize=0) as app:
            app.stdin.write(bytes([200, 0, 200, 0]))
            self.assertEqual(list(app.stdout.read(4)), [255, 0, 255, 0])
        with Popen(["./app", "image=-", "mask=y.bin"], stdin=PIPE) as app:
            app.stdin.write(bytes(1 << 22))
            app.stdin.flush()
            app.kill()
        self.assertEqual(os.listdir(), ["app"])

    def test_colour_types(self):
        rgba = Image.fromarray(np.random.default_rng(1).integers(0, 256, (5, 7, 4), np.uint8))
        for channels, wanted in enumerate(("L", "LA", "RGB", "RGBA"), 1):
            self.copier(f"u8[5, 7, {channels}]")
            for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
                rgba.convert(mode).save("x.png")
                self.passes("./app", "x=x.png", "y=y.png")
                with Image.open("x.png") as x, Image.open("y.png") as y:
                    assert_array_equal(y, x.convert("RGBA").convert(wanted))
        os.truncate("x.png", 60)
        self.fails(1, "damaged PNG", "./app", "x=x.png")
        Path("x.png").write_bytes(b"GIF89a and more")
        self.fails(1, "is not a PNG file", "./app", "x=x.png")
        self.copier("u16[1, 2]")
        Image.fromarray(np.uint16([[258, 65000]])).save("x.png")
        self.assertEqual(self.passes("./app", "x=x.png", "y=-"), np.uint16([258, 65000]).tobytes())

    def test_photograph(self):
        self.passes(AIEC, sample("threshold"), "-o", "app")
        self.assertNotIn(b"LLVM", self.passes("ldd", "app"))
        self.passes(sys.executable, EXAMPLES / "photograph.py", "photo.png")
        with Image.open("photo.png") as file:
            photo = file.copy()
        self.passes("./app", "image=photo.png", "mask=mask.png", "red=100")
        with Image.open("mask.png") as mask:
            assert_array_equal(mask, (np.array(photo.convert("RGBA")) > [100, 128, 128, 0]) * 255)
        photo.resize((64, 48)).save("photo.png")
        self.fails(1, "u8[48, 64, 4], but 'image' is u8[720, 1280, 4]", "./app", "image=photo.png",
                   "mask=mask.png")


unittest.main()
