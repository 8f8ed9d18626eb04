"""The scale, the silence and the rates of sound, from inputs to outputs."""

import unittest
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from scipy.io import wavfile

from formats.copier import FormatTest, compiled, copier

RAMP = np.arange(-20_000, 20_000, dtype=np.int16)
UNIT = RAMP / np.float32(32768)
BYTES = np.arange(256, dtype=np.uint8)
PAIR = """graph main(in a: f32[4], in b: f32[2], out y: f32[4], out z: f32[2]) {
    connect a -> y; connect b -> z;
}"""
NORMALISER = """
kernel scale(in x: f32[4], out y: f32[4]) { y = x / 32768.0; }
graph main(in x: f32[4], out y: f32[4]) { node s = scale(); connect x -> s.x; connect s.y -> y; }
"""


class Levels(FormatTest):
    def gives(self, app, expected, *options):
        self.passes(app, "x=x.wav", "y=y.wav", *options)
        actual = wavfile.read("y.wav")[1]
        self.assertEqual(actual.dtype, expected.dtype)
        assert_array_equal(actual, expected)

    def test_integers_into_a_float_file(self):
        app, faint = copier("f32[4]"), np.int16([0, 1, -1, 0])
        for stored, unit in ((RAMP, UNIT), (faint, np.float32(faint) / 32768),
                             (np.int32(RAMP) << 16, UNIT),
                             (BYTES, (np.float32(BYTES) - 128) / 128)):
            wavfile.write("x.wav", 8000, stored)
            self.fails(1, "give --full-scale x=1 to scale", app, "x=x.wav", "y=y.wav")
            self.gives(app, unit, "--full-scale", "x=1")
            self.gives(app, np.float32(stored), "--full-scale=y=1")
        wavfile.write("x.wav", 8000, faint)
        self.gives(compiled(NORMALISER), np.float32(faint) / 32768)
        wavfile.write("x.wav", 8000, RAMP)
        self.gives(app, UNIT, "--full-scale=y=32768")
        self.gives(compiled(NORMALISER), UNIT)
        np.save("x.npy", RAMP)
        self.fails(1, "give --full-scale y=32768 to scale", app, "x=x.npy", "y=y.wav")

    def test_into_wider_integers(self):
        for stored, port, scale, expected in (
            (RAMP, "i32[4]", 2**31, np.int32(RAMP) << 16),
            (BYTES, "i16[4]", 2**15, (np.int16(BYTES) - 128) << 8),
        ):
            wavfile.write("x.wav", 8000, stored)
            self.fails(1, "far too quiet", copier(port), "x=x.wav", "y=y.wav")
            self.gives(copier(port), expected, f"--full-scale=x={scale}")

    def test_floats_into_integers(self):
        wavfile.write("x.wav", 8000, np.float32([-1, 0.25001, 1, 3]))
        self.refuses("i16[4]", "x.wav", "or give --full-scale x=32768")
        self.gives(copier("i16[4]"), np.int16([-32768, 8192, 32767, 32767]), "--full-scale=x=32768")
        self.gives(copier("u8[4]"), np.uint8([0, 160, 255, 255]), "--full-scale=x=128")
        for option, text in (("x=0", "above 0"), ("x", "takes PORT=N"), ("y=1", "is for WAV")):
            self.fails(2, text, copier("i16[4]"), "x=x.wav", "y=y.npy", "--full-scale", option)

    def test_two_inputs(self):
        command = (compiled(PAIR), "a=a.wav", "b=b.wav", "y=y.npy", "z=z.npy")
        wavfile.write("a.wav", 11025, RAMP)
        for rate in (11025, 5514):
            wavfile.write("b.wav", rate, RAMP[::2])
            self.fails(1, "resample the file of 'b' to 5512.5 Hz", *command)
        wavfile.write("b.wav", 5513, RAMP[::2])
        self.passes(*command)
        wavfile.write("b.wav", 5513, UNIT[::2])
        self.fails(1, "give --full-scale a=1 --full-scale b=1", *command)
        self.passes(*command, "--full-scale=a=1")
        assert_array_equal(np.load("y.npy")[:, ::2], np.load("z.npy"))

    def test_padding_is_silence(self):
        wavfile.write("x.wav", 8000, np.uint8([1, 192]))
        for port in ("u8[4]", "i16[4]", "f32[4]"):
            assert_array_equal(self.read(port, "x.wav", "--tail=pad"), [1, 192, 128, 128])
        assert_array_equal(self.read("f32[4]", "x.wav", "--tail=pad", "--full-scale=x=2"),
                           [-127 / 64, 1, 0, 0])
        Path("x.cu8").write_bytes(b"\1\2")
        assert_array_equal(self.read("u8[4]", "x.cu8", "--tail=pad"), [1, 2, 128, 128])
        assert_array_equal(self.read("f32[4]", "x.cu8", "--tail=pad"), [-126.5, -125.5, 0, 0])
        Path("x.sigmf-data").write_bytes(b"\1\0")
        Path("x.sigmf-meta").write_text('{"global": {"core:datatype": "ru16_le"}}')
        assert_array_equal(self.read("f32[4]", "x.sigmf-data", "--tail=pad"), [1, *[32768] * 3])


unittest.main()
