"""PLIO text and CSV, and tables as spreadsheets save them."""

import resource
import unittest
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
from numpy.testing import assert_array_equal

from commands import plain_build_only
from formats.copier import FormatTest, compiled, copier

INTEGERS = "i16[2]"
FLOATS = "f32[1]"


class TextTest(FormatTest):
    def gives(self, port, contents, expected, *options, name="x.csv", says=""):
        with self.subTest(contents[:200]):
            Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
            actual = self.read(port, name, *options)
            assert_array_equal(actual, np.asarray(expected, actual.dtype).ravel())
            self.assertIn(says, self.said)
            self.assertEqual(bool(says), bool(self.said), self.said)

    def rejects(self, port, contents, text, *options, name="x.csv"):
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        self.refuses(port, name, text, *options)


class Plio(TextTest):
    def test_text(self):
        for contents in ("1 2 3 -4\nTLAST\n5 6 7 8\n", "1\t2  3 -4 \r\n\r\n5 6\n7 8 ",
                         "T 996800 ps\n1 2 3 -4 \nT 1 us\nTLAST\n5 6 7 8 \n",
                         "T;5;ns;\n1;2;3;-4\ntlast;;;\n5;6;7;8\n",
                         "0x1 0X2 3.0 0xfffc 5e0 0.6e1 700e-2 +8", "1+2j 3-4j (5+6j) 7+8i"):
            self.gives("ci16[2]", contents, [1, 2, 3, -4, 5, 6, 7, 8], name="x.txt")
        for word in ("1.5", "32768", "-32769", "0x10000", "1e5", "abc", "nan", "1e", "--1", "0x",
                     "1.00000000000000000000001", "1e99999999999", "TLAST", "1.2.3"):
            self.rejects(INTEGERS, f"1 2\n\r\n3 {word}\n", "x.txt:3: expected a whole number from "
                         f"-32768 to 32767 for 'x', which is i16[2], not '{word}'", name="x.txt")
        for line in ("T 5", "T 5 ns 6", "TLAST 1", "Total"):
            self.rejects(INTEGERS, f"1 2\n{line}\n3 4\n", "x.txt:2: expected", name="x.txt")
        self.rejects(INTEGERS, "1 2 3", "holds 3 values, but 'x' is i16[2], which is 2 values")
        self.rejects("ci16[2]", "1 2 3 4 5", "holds 5 values")
        self.gives(INTEGERS, "1 2 3", [1, 2, 3, 0], "--tail=pad")
        self.rejects(FLOATS, "1\n1e39", "x.csv:2: expected a number within the range of f32")
        self.rejects(FLOATS, b"1\n2\0", "x.csv:2: expected text, not a zero byte")

    def test_csv(self):
        expected = [1, 2, 1, 2, 1, 2, -5, 6]
        rows = 'CMD, D, D, TLAST, TKEEP\nCOMMENT, a "note\nDATA:3, 1, 2, 0, -1\nSTALL:20\n' \
               "STALL, 0, 0,,\nDATA, -5, 6, 1, -1\n"
        for contents in (rows, rows.replace(",", ";"), rows.replace(", ", "\t").lower(),
                         "CMD,D,D\nDATA:3,1,2\nDATA,-5,6",
                         "CMD,TKEEP,TLAST,D,D,TIME_NS\nDATA:3,0,0,1,2,3.2\nDATA:1,0xF,1,-5,6,6.4"):
            self.gives(INTEGERS, contents, expected)
        self.gives(INTEGERS, "Stimulus\n\n" + rows, expected, says="x.csv:1: 'Stimulus' is taken")
        header = "CMD,D,D,D,D,TLAST,TKEEP\n"
        self.gives(INTEGERS, header + "DATA,1,2,9,9,1,0x0F\nDATA,3,4,,,1,15\nDATA,5,6,7,8,0,0x0F",
                   range(1, 9))
        self.gives(INTEGERS, header + "DATA:4000000000000,1,2,3,4", [1, 2, 3, 4, 1, 2],
                   "--iterations=3")
        for row, text in (("DATA,1,2,3", "an empty cell"), ("DATA:0,1,2,3,4", "n from 1 up"),
                          ("DAT,1,2,3,4", "not 'DAT'"), ("1,2,3,4", "not '1'"),
                          ("DATA,1,2,3,4,5", "0 or 1 for TLAST"), ("DATA,1,2,3,4,1,x", "TKEEP"),
                          ("DATA,1,2,3,4,0,-1,5", "7 cells")):
            self.rejects(INTEGERS, header + row, "x.csv:2: expected")
            self.refuses(INTEGERS, "x.csv", text)
        self.rejects(INTEGERS, "CMD,D,E\n", "not 'E'")
        self.rejects(INTEGERS, "D,D,TLAST,TKEEP\n1,2,0,-1\n", "a column CMD")

    def test_outputs(self):
        x = np.int16([1, -2, 3, 4, 5, 6])
        for name, options, expected in (
            ("y.txt", (), "1 -2\n3 4\n5 6\n"),
            ("y.txt", ("--plio-width=64",), "1 -2 3 4\nTLAST\n5 6\n"),
            ("y.csv", ("--plio-width", "64"), "CMD, D, D, D, D, TLAST, TKEEP\n"
             "DATA:1, 1, -2, 3, 4, 0, -1\nDATA:1, 5, 6, , , 1, 0x0F\n"),
            ("y.tsv", (), "1\n-2\n3\n4\n5\n6\n"),
        ):
            self.write(INTEGERS, x, name, *options)
            self.assertEqual(Path(name).read_text(), expected)
            assert_array_equal(self.read(INTEGERS, name), x)
        self.write("cf32[1]", np.complex64([0.1 - 58j, 1e-5 + 1.5e20j]), "y.txt")
        self.assertEqual(Path("y.txt").read_text(), "0.1 -58.0\n1.0e-05 1.5e+20\n")
        self.fails(2, "--plio-width of 64", copier("cf32[1]"), "x=1", "y=y.txt", "--plio-width=32")
        self.fails(2, "32, 64 or 128", copier(INTEGERS), "x=1,2", "--plio-width=16")
        Path("full.txt").symlink_to("/dev/full")
        self.fails(1, "No space left", copier(INTEGERS), "x=1,2", "y=full.txt")

    def test_bits(self):
        bits = "1056964608\n-1073741824\n0\n"
        self.gives(FLOATS, bits + "3221225472 0x3f000000", [0.5, -2, 0, -2, 0.5], "--bits", "x")
        self.gives(FLOATS, bits, [1056964608, -1073741824, 0], "--no-bits=x")
        for port, contents in ((FLOATS, bits), (FLOATS, "7 1056964609"), ("bf16[1]", "12 4579"),
                               ("bf16[1]", "16128 -16384"), ("f16[1]", "3 15361"),
                               ("f64[1]", "4602678819172646912"), ("cf32[1]", "1056964608 0")):
            self.rejects(port, contents, "give --bits x if they are the bits of floats")
        self.gives("f16[1]", "0.5 4579", [0.5, 4580])
        self.gives(FLOATS, bits + "1080", [1056964608, -1073741824, 0, 1080])
        self.gives("bf16[1]", "16128 -16384", [0x3f00, 0xc000], "--bits=x")
        self.gives("bf16[1]", "0.5 -2", [0x3f00, 0xc000])
        self.rejects(FLOATS, "0.5", "x.csv:1: expected the 32 bits of a float", "--bits=x")
        self.write(FLOATS, np.float32([0.5, -2, 0]), "y.txt", "--bits=y")
        self.assertEqual(Path("y.txt").read_text(), bits)
        self.fails(2, "--bits is for floats", copier(INTEGERS), "x=1,2", "--bits=x")

    def test_every_value_reads_back(self):
        rng = np.random.default_rng(1)
        for element, kind in (("f32", "f4"), ("f64", "f8"), ("f16", "f2"), ("bf16", "u2"),
                              ("i64", "i8"), ("u64", "u8"), ("i8", "i1")):
            size = int(kind[1])
            edges = [sign << 8 * size - 1 | bits for sign in (0, 1) for shift in range(8 * size - 1)
                     for bits in (1 << shift, (2 << shift) - 1, (1 << 8 * size - 1) - (1 << shift))]
            x = np.arange(1 << 16, dtype="u2") if size == 2 else np.concatenate(
                [np.array([0, *edges], f"u{size}"), np.frombuffer(rng.bytes(200_000), f"u{size}")])
            self.write(f"{element}[1]", x, "y.txt", "--plio-width=128")
            assert_array_equal(self.read(f"{element}[1]", "y.txt").view(x.dtype), x)
            if element != "bf16":
                words = np.array(Path("y.txt").read_text().replace("TLAST", "").split())
                plain = ~np.isnan(x.view(kind))
                parse = float if kind[0] == "f" else int
                assert_array_equal(np.array(list(map(parse, words[plain])), kind),
                                   x.view(kind)[plain])

    def test_floats_round_once(self):
        rng = np.random.default_rng(1)
        below = np.abs(rng.standard_normal(3000) * 10.0 ** rng.integers(-30, 30, 3000)).astype("f4")
        above = np.nextafter(below, np.float32(np.inf))
        words = []
        for half in (below.astype(float) + above) / 2:
            digits, exponent = f"{half:.150e}".replace(".", "").split("e")
            words += [f"{int(digits) + step}e{int(exponent) - 150}" for step in (-1, 1)]
        self.gives(FLOATS, "\n".join(words), np.stack([below, above], 1))
        self.gives(FLOATS, "\n".join(f"{x:.18e}" for x in below), below)

    def test_halves_round_once(self):
        for element, bits, decode in (
            ("f16", np.arange(0, 0x7bff, 61, "u2"), lambda bits: bits.view("f2")),
            ("bf16", np.arange(0, 0x7f7f, 61, "u2"),
             lambda bits: (np.uint32(bits) << 16).view("f4")),
        ):
            words = []
            for half in (decode(bits).astype(float) + decode(bits + 1)) / 2:
                digits, exponent = f"{half:.150e}".replace(".", "").split("e")
                words += [f"{int(digits) + step}e{int(exponent) - 150}" for step in (-1, 0, 1)]
            Path("x.txt").write_text("\n".join(words))
            assert_array_equal(self.read(f"{element}[1]", "x.txt").view("u2"),
                               np.stack([bits, bits + bits % 2, bits + 1], 1).ravel())

    def test_files_and_the_command_line_agree(self):
        for port, words, expected in (
            ("i64[1]", "+7 0b101 0x7f 1.0 1e18 -9223372036854775808 9.223372036854775807e18",
             [7, 5, 127, 1, 10**18, -2**63, 2**63 - 1]),
            ("u64[1]", "18446744073709551615.000 -0", np.uint64([2**64 - 1, 0])),
            ("ci16[1]", "1+2j -3i 4.0-5e0J", [1, 2, 0, -3, 4, -5]),
            (FLOATS, ".5 5. -Infinity 1e-50", [0.5, 5, -np.inf, 0]),
        ):
            self.gives(port, words, expected, name="x.txt")
            assert_array_equal(self.read(port, words), expected)
        for word in ("1.00000000000000000000001", "1e-9999", "9223372036854775808", "0b2", "+-1"):
            self.rejects("i64[1]", f"1 {word}", "expected a whole number", name="x.txt")
            self.fails(2, word, copier("i64[1]"), f"x={word}")


class Tables(TextTest):
    def test_saved_again(self):
        expected = [1.5, -2, 1234.25, 0.125, 5e-3, 6]
        rows = "1.5,-2,1234.25\n0.125,5e-3,6\n"
        german = rows.replace(",", ";").replace(".", ",")
        for contents in (
            rows, rows.replace("\n", "\r\n"), rows.replace("\n", "\r"), rows.strip() + "\n\x1a",
            *(rows.replace(",", other) for other in (";", "\t", "|", " ", " , ", ",\t")),
            *(("\ufeff" + rows).encode(code) for code in
              ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")),
            german, german.replace(";", "\t"), german.replace(";", " "), "sep=;\n" + german,
            german.replace("1234", "1.234"),
            german.replace("1234", "1\u202f234").replace("-2", "\u22122"),
            '"1,5","-2","1234,25"\n"0,125","5e-3","6"', '1.5,-2,"1,234.25"\n0.125,5e-3,6',
            ",,\n\n" + rows.replace("\n", ",\n,,,\n \n"), ",1.5,-2,1234.25\n,0.125,5e-3,6",
            "a,b,c\n" + rows, "# a b c\n" + rows, 'Channel 1,"Left, right",Other\n' + rows,
            "Größe;b;c\n".encode("cp1252") + german.encode(),
        ):
            for name in ("x.csv", "x.TXT"):
                self.gives("f32[3]", contents, expected, name=name)
        for title in ("Samples\n", "Run 3\n", "Report, 2024; final\n\n", "2024 test results,,\n",
                      "Samples\n-----\na,b,c\n"):
            self.gives("f32[3]", title + rows, expected, says="x.csv:1: '")
        self.gives("bool[2]", "TRUE,FALSE\n0,1", [1, 0, 0, 1])

    def test_ambiguous_marks(self):
        self.gives(FLOATS, "1,250\t2\n3,5\t4", [1.25, 2, 3.5, 4])
        self.gives(FLOATS, "1,250\t2\n3.5\t4", [1250, 2, 3.5, 4])
        self.gives(FLOATS, "1.250;2\n3,5;4", [1250, 2, 3.5, 4])
        self.gives(FLOATS, "1,250;2", [1.25, 2])
        self.gives(INTEGERS, '"1,250",2', [1250, 2])
        self.rejects(FLOATS, "1,250\t2", "x.csv:1: '1,250' is ambiguous")
        self.rejects(INTEGERS, "1;2\n1.000;2", "x.csv:2: '1.000' is ambiguous")
        self.rejects(FLOATS, "1.5;2,5", "a decimal point, like the others")
        self.rejects(FLOATS, "1,5\n2,25\n", "x.csv:1: '1,5' is ambiguous; add a first line sep=")
        self.gives(FLOATS, "sep=;\n1,5\n2,25\n", [1.5, 2.25])
        self.gives(FLOATS, "1,5\n2\n3,5\n", [1.5, 2, 3.5], says="one column with decimal commas")
        self.gives(FLOATS, "1,5\n2,05\n", [1.5, 2.05])
        for contents in ("sep=,\n1,5\n2,25\n", "a,b\n1,5\n2,25\n"):
            self.gives("f32[2]", contents, [1, 5, 2, 25])
        self.gives(FLOATS, "1,5\n2,-25\n", [1, 5, 2, -25])
        self.gives("cf32[1]", "1,5\n2,25\n", [1 + 5j, 2 + 25j])

    def test_no_line_is_lost(self):
        for contents, line in (
            ("x,2\n3,4\n", 1), ("1,x\n3,4\n", 1), ("O 2 3 4\n5 6\n", 1), ("#N/A\n1\n2\n", 1),
            ("1\n#DIV/0!\n2\n", 2), ("1,2\n,4\n", 2), ("1,,3\n", 1), ("1,2\n3\n4,5\n6\n", 2),
            ("1,2\n3,4,5\n", 2), ("1,2\na,b\n3,4\n", 2), ("a,1\nb,2\n", 1), ("only words\n", 1),
            (",value\n0,7\n1,8\n", 1), ("1\t\t3\n", 1), ("1\n2\n" + "3" * 70_000, 3),
            ("1\n2\n3".encode("utf-16")[:-1], 3), ("a,b,c\n7,2,\n3,4,\n", 2),
            ('1\r\n""\r\n2\r\n', 2),
        ):
            self.rejects(INTEGERS, contents, f"x.csv:{line}: expected")

    def test_columns(self):
        self.rejects("i16[2, 3]", "1,2\n3,4\n5,6", "has 2 columns, unlike 'x'")
        self.rejects("i16[6]", "time,value\n7,2\n3,4\n5,6", "has 2 columns, unlike 'x'")
        self.gives("i16[2, 3]", "sep=,\n1,2\n3,4\n5,6", range(1, 7))
        self.write("i16[2, 3]", np.int16(range(6)), "y.tsv")
        self.assertEqual(Path("y.tsv").read_text(), "0\t1\t2\n3\t4\t5\n")

    def test_labels_of_pandas(self):
        for port, contents, text in (
            ("f32[4]", "0,1\n5.5,6.5\n7.5,8.5\n", "header=False"),
            ("f32[2]", "0\t1\r\n5.5\t6.0\r\n", "header=False"),
            (INTEGERS, "0,1\n0,1\n2,3\n", "header=False"),
            ("f32[3]", '"0";"1";"2"\n0,5;1,5;2,5\n', "header=False"),
            (FLOATS, "0\n5.5\n6.5\n", "header=False"),
            ("f32[2]", ",0,1\n0,5.5,6.5\n1,7.5,8.5\n", "header=False and index=False"),
            ("f32[2]", "0,5.5,6.5\n1,7.5,8.5\n", "index=False"),
            (FLOATS, "index,value\n0,5.5\n1,7.5\n", "index=False"),
            ("i16[6]", "1,9\n2,4\n3,7\n", "index=False"),
        ):
            self.rejects(port, contents, text)
        self.gives("f32[4]", "# 0,1\n5.5,6.5\n7.5,8.5\n", [5.5, 6.5, 7.5, 8.5])
        for port, contents, expected in (
            (INTEGERS, "sep=,\n0,1\n5,6\n", [0, 1, 5, 6]), (INTEGERS, "0,1\n2,3\n", range(4)),
            (INTEGERS, "0,1", [0, 1]), (INTEGERS, "a,b\n0,1\n1,6\n2,0", [0, 1, 1, 6, 2, 0]),
            ("f32[4]", "0,1\n1,0\n", [0, 1, 1, 0]),
            ("f32[2]", "0.0,1.0\n5.5,6.5", [0, 1, 5.5, 6.5]),
            ("f32[3]", "0\n0.5\n0.25\n", [0, 0.5, 0.25]),
        ):
            self.gives(port, contents, expected)

    def test_parameter(self):
        app = compiled("graph main(out y: i16[3], param p: i16[3]) { connect p -> y; }")
        Path("p.csv").write_text("a;b;c\r\n1;2;3\r\n")
        self.assertEqual(self.passes(app, "p=p.csv", "y=-"), np.int16([1, 2, 3]).tobytes())
        for contents, text in (("1 2", "holds 2 values"), ("1 2 3\n4", "more than the 3 values")):
            Path("p.txt").write_text(contents)
            self.fails(1, text, app, "p=p.txt")


class Streams(TextTest):
    def test_lines_across_the_window(self):
        x = np.arange(60_000) % 30_000
        for between in (" ", ",", '","', "\r\n"):
            quote = '"' * ('"' in between)
            contents = quote + between.join(map(str, x)) + quote + "\r\n"
            for code in ("utf-8", "utf-16"):
                self.gives(INTEGERS, contents.encode(code), x)
        self.rejects(INTEGERS, "1\r\n" * 100_000 + "x", "x.csv:100001: expected")

    @plain_build_only
    def test_constant_memory(self):
        Path("x.txt").write_bytes(b"1                              " * 2_000_000)
        self.passes(copier(INTEGERS), "x=x.txt", "y=y.bin", "--threads=1",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (48 << 20,) * 2))
        self.assertEqual(Path("y.bin").read_bytes(), b"\1\0" * 2_000_000)

    def test_live_pipe(self):
        Path("in.txt").symlink_to("/dev/stdin")
        Path("out.txt").symlink_to("/dev/stdout")
        with Popen([copier(INTEGERS), "x=in.txt", "y=out.txt"], stdin=PIPE, stdout=PIPE,
                   bufsize=0) as app:
            for sent, received in ((b"1 2\r", b"1 2\n"), (b"\n3 4\n5", b"3 4\n"),
                                   (b"0 6\n", b"50 6\n")):
                app.stdin.write(sent)
                self.assertEqual(app.stdout.readline(), received)
            app.stdin.close()
            self.assertEqual(app.wait(), 0)


unittest.main()
