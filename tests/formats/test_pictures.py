"""JPEG against Pillow, and damaged pictures."""

import struct
import unittest
import zlib
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from formats.copier import FormatTest, copier

RGB = "u8[16, 24, 3]"
PICTURE = Image.fromarray(np.random.default_rng(1).integers(0, 256, (16, 24, 3), np.uint8))


class Pictures(FormatTest):
    def test_jpeg_in(self):
        for mode in ("L", "RGB", "CMYK"):
            for progressive in (False, True):
                PICTURE.convert(mode).save("x.JPEG", progressive=progressive)
                for wanted, port in (("L", "u8[16, 24]"), ("RGB", RGB), ("RGBA", "u8[16, 24, 4]")):
                    with Image.open("x.JPEG") as file:
                        expected = np.ravel(file.convert("RGB").convert(wanted))
                    assert_allclose(self.read(port, "x.JPEG"), expected.astype(int),
                                    atol=mode == "CMYK")

    def test_orientation(self):
        exif = Image.Exif()
        for exif[0x112] in range(10):
            turned = 5 <= exif[0x112] <= 8
            (PICTURE.transpose(Image.TRANSPOSE) if turned else PICTURE).save("x.jpg", exif=exif)
            with Image.open("x.jpg") as file:
                assert_array_equal(self.read(RGB, "x.jpg"), np.ravel(ImageOps.exif_transpose(file)))
        exif[0x112] = 6
        PICTURE.save("x.jpg", exif=exif)
        self.refuses(RGB, "x.jpg", "16 x 24 (turned as its EXIF orientation says)")

    def test_jpeg_out(self):
        for mode, port, stored in (("L", "u8[16, 24]", "L"), ("RGBA", "u8[16, 24, 4]", "RGB")):
            self.write(port, PICTURE.convert(mode), "y.jpg")
            PICTURE.convert(stored).save("expected.jpg", quality=95, subsampling=0)
            with Image.open("y.jpg") as actual, Image.open("expected.jpg") as expected:
                assert_array_equal(actual, expected)
        np.zeros((2, 16, 24, 3), np.uint8).tofile("two.bin")
        self.fails(1, "holds one frame", copier(RGB), "x=two.bin", "y=y.jpg")
        self.fails(2, "a JPEG holds u8", copier("f32[2, 2]"), "x=1,2,3,4", "y=y.jpg")
        Path("full.jpg").symlink_to("/dev/full")
        self.fails(1, "No space left", copier(RGB), "x=expected.jpg", "y=full.jpg")

    def test_a_batch_of_one(self):
        for mode, port in (("RGB", "u8[1, 16, 24, 3]"), ("L", "u8[1, 1, 16, 24]")):
            for name in ("y.png", "y.jpg"):
                self.write(port, PICTURE.convert(mode), name)
                with Image.open(name) as file:
                    self.assertEqual((file.size, file.mode), ((24, 16), mode))
                    assert_array_equal(self.read(port, name), np.ravel(file))

    def test_another_kind_is_named(self):
        PICTURE.save("x.png", "JPEG")
        self.refuses(RGB, "x.png", "it begins like a JPEG file, so name it .jpg")

    def test_damage(self):
        for name in ("x.jpg", "x.png"):
            PICTURE.save(name)
            whole = Path(name).read_bytes()
            for length in (30, len(whole) - 100, len(whole) - 2):
                Path(name).write_bytes(whole[:length])
                self.refuses(RGB, name, "it is cut short")
            Path(name).write_bytes(whole[:-100] + b"\xff\xd9" + whole[-98:])
            self.refuses(RGB, name, "is a damaged")
            for other in (b"", b"GIF89a and more"):
                Path(name).write_bytes(other)
                self.refuses(RGB, name, "whatever its name says")

    def test_jpeg_whose_pixels_are_whole(self):
        for progressive in (False, True):
            PICTURE.save("x.jpg", progressive=progressive)
            whole = Path("x.jpg").read_bytes()
            with Image.open("x.jpg") as file:
                expected = np.ravel(file)
            for contents in (
                whole.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0"), whole + b"a trailer",
                whole.replace(b"\xff\xdb", b"\x9a\x01\xff\xdb", 1),
                *(whole[:-2] + filler + whole[-2:]
                  for filler in (bytes(16), b"\xaa" * 999, b"filler" * 9, b"\xff" * 9)),
            ):
                Path("x.jpg").write_bytes(contents)
                assert_array_equal(self.read(RGB, "x.jpg"), expected)
        # The scan of a taller picture ends early, as one does that has lost its way.
        PICTURE.resize((24, 32)).save("x.jpg")
        Path("x.jpg").write_bytes(Path("x.jpg").read_bytes().replace(b"\x08\0\x20\0\x18",
                                                                     b"\x08\0\x10\0\x18"))
        self.refuses(RGB, "x.jpg", "extraneous bytes")

    def test_several_pictures(self):
        other = ImageOps.invert(PICTURE)
        PICTURE.save("x.png", save_all=True, append_images=[other])
        self.refuses(RGB, "x.png", "is animated")
        PICTURE.save("x.jpg", "MPO", save_all=True, append_images=[other])
        self.refuses(RGB, "x.jpg", "holds several pictures")
        for name in ("x.png", "x.jpg"):
            PICTURE.save(name)
            expected = self.read(RGB, name)
            Path(name).write_bytes(Path(name).read_bytes() * 2)
            self.refuses(RGB, name, "holds several pictures")
        PICTURE.save("x.jpg", "MPO", save_all=True, append_images=[other.resize((6, 4))])
        assert_array_equal(self.read(RGB, "x.jpg"), expected)

    def test_huge_headers(self):
        PICTURE.save("x.png")
        whole = Path("x.png").read_bytes()
        header = b"IHDR" + struct.pack(">II", 2_000_000, 2_000_000) + whole[24:29]
        Path("x.png").write_bytes(whole[:12] + header + zlib.crc32(header).to_bytes(4, "big") +
                                  whole[33:])
        self.refuses(RGB, "x.png", "2000000 x 2000000")
        PICTURE.save("x.jpg", progressive=True)
        Path("x.jpg").write_bytes(Path("x.jpg").read_bytes().replace(
            b"\x08\0\x10\0\x18", b"\x08" + struct.pack(">HH", 65000, 65000)))
        self.refuses(RGB, "x.jpg", "65000 x 65000")
        for fortran in (False, True):
            with open("x.npy", "wb") as file:
                np.lib.format.write_array_header_1_0(
                    file, {"descr": "|u1", "fortran_order": fortran, "shape": (10**10, 16, 24, 3)})
            self.refuses(RGB, "x.npy", "is cut short")

    def test_no_library_is_linked(self):
        linked = self.passes("ldd", copier(RGB)).decode()
        self.assertNotRegex(linked, "png|jpeg|exif|sndfile|csv|jansson")


unittest.main()
