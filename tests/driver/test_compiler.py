"""The compiler's command line."""

import os
import pty
import shutil
import subprocess
import unittest
from pathlib import Path

from commands import AIEC, BARE_ENVIRONMENT, CommandTest, sample

COPY = "graph main(in x: u32, out y: u32) { connect x -> y; }"
SCALE = """extern kernel scale<N>(in x: u8[N], out y: u8[N], param k: u8) @source("k.c");
graph main(in x: u8[2], out y: u8[2]) {
    node a = scale<1>(k = 2); node b = scale<2>(k = 3);
    connect x -> a.x; connect a.y -> b.x; connect b.y -> y;
}"""


class Compiler(CommandTest):
    def test_bad_commands(self):
        shutil.copy(sample("echo"), "g.adf")
        for words, text in {
            "": "no source file", "g.adf --fast": "unknown option '--fast'",
            "chekc g.adf": "unknown command 'chekc'", "g.adf h.adf": "give one source file",
            "g.adf -o": "-o needs a value", "g.adf --emit=x": "--emit takes", "g.adf -O4": "0 to 3",
            "g.adf -D LAG": "-D takes NAME=VALUE", "g.adf -DNOPE=1": "NOPE",
            "g.adf --top nope": "nope", "g.adf --device npu9": "unknown device 'npu9'",
            "g.adf --cpu z80": "unknown CPU 'z80'", "g.adf --target mips": "unknown target 'mips'",
            "g.adf --target x86_64 --cpu cortex-a53": "is an AArch64 CPU",
            "g.adf --dma=fast": "--dma takes fused or literal", "devices x": "takes no arguments",
            "g.adf LAG=3": "NAME=VALUE is for -D or aiec run",
            "check g.adf -o x": "takes no -o", "g.adf -o ./g.adf": "would replace the input",
            "check m.onnx": "python3 -m aiec.onnx", "run m.onnx x=1": "python3 -m aiec.onnx",
        }.items():
            self.fails(2, text, AIEC, *words.split())
        self.fails(1, "cannot read 'h.adf'", AIEC, "h.adf")
        self.fails(1, "cannot write 'no/app'", AIEC, "g.adf", "-o", "no/app")
        self.fails(1, "No space left", AIEC, "g.adf", "--emit=ir", "-o", "/dev/full")
        self.fails(1, "cannot run 'cc'", AIEC, "g.adf", env=os.environ | {"PATH": os.getcwd()})
        self.fails(1, "cannot make a temporary folder in 'no'", AIEC, "g.adf",
                   env=os.environ | {"TMPDIR": "no"})
        os.truncate("g.adf", (64 << 20) + 1)
        self.fails(1, "longer than a source file may be, 64 MiB", AIEC, "g.adf")

    def test_a_clash_of_files_names_the_option_to_change(self):
        Path("g.adf").write_text(COPY)
        for words, option in {
            "-o g.adf": "-o", "--interface g.adf": "--interface", "-o a -MD -MF g.adf": "-MF",
            "--interface -": "--interface", "-o a --interface ./a": "--interface",
            "-o a -MD -MF ./a": "-MF", "-o a --interface b -MD -MF b": "-MF",
        }.items():
            self.fails(2, f"give {option} another name", AIEC, "g.adf", "--emit=ir", *words.split())

    def test_no_source_is_replaced(self):
        Path("g.adf").write_text(COPY)
        sources = ["other.adf", "OTHER.ADF", "k.c", "k.C", "k.cpp", "k.h", "k.hpp"]
        for name in sources:
            Path(name).write_text("precious")
        os.symlink("other.adf", "link")
        Path("plain").write_text("precious")
        os.symlink("plain", "alias.adf")
        for name in (*sources, "link", "alias.adf"):
            for words in (["-o"], ["-o", "a", "--interface"], ["-o", "a", "-MD", "-MF"]):
                self.fails(2, f"replace the source file '{name}'", AIEC, "g.adf", "--emit=ir",
                           *words, name)
        self.fails(2, "replace the source file", AIEC, "-o", "other.adf", "g.adf")
        self.fails(2, "replace the source file", AIEC, "report", "g.adf", "-o", "other.adf")
        self.fails(2, "a graph's source", AIEC, "run", "g.adf", "x=-", "y=link", "--format=y=bin",
                   input=b"")
        os.symlink("other.adf", "linked.h")
        for words in ("--emit=object -o k.o", "--emit=shared -o libk.so",
                      "--emit=object -o linked.o"):
            self.fails(2, "which aiec did not write", AIEC, "g.adf", *words.split())
        # Its own header, as the first release began it.
        Path("g.h").write_text("/* The graph 'older', compiled by aiec.\n */")
        for _ in range(2):
            self.passes(AIEC, "g.adf", "--emit=object")
        self.assertIn("g_run", Path("g.h").read_text())

    def test_only_a_debug_build_holds_source_or_folders(self):
        os.makedirs("private/parts")
        Path("private/parts/pick.adf").write_text("""// A trade secret.
            kernel pick(in x: u32, out y: u32) { let table: u32[2] = [5, 9]; y = table[x]; }""")
        Path("private/g.adf").write_text("""import "parts/pick.adf"; // A trade secret.
            graph main(in x: u32, out y: u32) {
                node n = pick.pick(); connect x -> n.x; connect n.y -> y;
            }
            graph fifos(in x: u32 @stream, out y: u32 @stream) { connect x -> y; }""")
        source = Path("private/g.adf").absolute()
        for words in ("-o out", "--emit=object -o out.o", "--emit=shared -o libout.so",
                      "--overflow=trap --dma=literal --emit=llvm -o out.ll",
                      "--top=fifos --emit=llvm -o out.ll"):
            self.passes(AIEC, source, *words.split())
            made = Path(words.split()[-1]).read_bytes()
            self.assertFalse(b"trade secret" in made or bytes(source.parent) in made, words)
            if not os.environ.get("AIEC_SANITIZE"):
                self.assertFalse(bytes(Path(AIEC).resolve().parent) in made, words)
        self.fails(1, "parts/pick.adf:2:", "./out", "x=2")
        self.fails(1, "build it with -g", "./out", "x=1", "--probe", "n.y=p.npy")
        self.fails(1, "build it with -g", AIEC, "probe", "out", "x=1", "--probe", "n.y=p.npy")
        self.fails(2, "option of a run or of a library", AIEC, source, "--probe", "n.y=p.npy")

    def test_output_that_is_lost_is_an_error(self):
        for word in ("--help", "--version", "devices"):
            self.fails(1, "No space left", "sh", "-c", f'"$0" {word} > /dev/full', AIEC)

    def test_unknown_device_in_the_file(self):
        Path("g.adf").write_text("device npu9;\n" + COPY)
        self.fails(1, "g.adf:1:8: error: unknown device 'npu9'; the devices are", AIEC, "g.adf")
        self.passes(AIEC, "check", "g.adf", "--device", "npu1")

    def test_warnings_as_errors(self):
        for source, text in {
            "const HALF: f32 = 1 / 2;" + COPY: "'1 / 2' divides integers",
            "graph main(out y: u8) { }": "the output 'y' is never written",
        }.items():
            Path("g.adf").write_text(source)
            self.fails(0, "warning: " + text, AIEC, "check", "g.adf")
            for command in (["check"], ["run"], ["-o", "app"], ["--emit=ir", "-o", "g.ir"]):
                self.fails(1, "error: " + text, AIEC, *command, "g.adf", "-Werror")
        Path("g.adf").write_text(COPY)
        self.passes(AIEC, "check", "g.adf", "-Werror")

    def test_colour_only_on_a_terminal(self):
        Path("g.adf").write_text("const A = B;" + COPY)
        usual = BARE_ENVIRONMENT | {"TERM": "xterm"}
        piped = subprocess.run([AIEC, "g.adf"], capture_output=True, env=usual).stderr
        self.assertIn(b"g.adf:1:11: error: unknown name 'B'", piped)
        self.assertNotIn(b"\033", piped)
        for settings, coloured in (({}, True), ({"NO_COLOR": "1"}, False), ({"NO_COLOR": ""}, True),
                                   ({"TERM": "dumb"}, False)):
            screen, terminal = pty.openpty()
            subprocess.run([AIEC, "g.adf"], stderr=terminal, env=usual | settings)
            self.assertEqual(b"\033[" in os.read(screen, 4096), coloured, settings)
            os.close(screen)
            os.close(terminal)

    def test_source_from_a_pipe(self):
        self.passes(AIEC, "check", "/dev/stdin", input=COPY.encode())
        for command in ("check -", "- -o app", "report - -o page.html"):
            self.passes(AIEC, *command.split(), input=COPY.encode())
        self.assertEqual(self.passes(AIEC, "run", "-", "x=7", "y=-", input=COPY.encode()),
                         bytes([7, 0, 0, 0]))

    def test_c_kernels(self):
        Path("g.adf").write_text(SCALE)
        head = "void scale(const char *x, char *y, char k)"
        self.fails(1, "k.c", AIEC, "g.adf")
        for source, text in {
            head + ";": "does not define 'scale'", "int other;": "does not define 'scale'",
            "void scale(char *x) {}": "void scale(const uint8_t *x, uint8_t *y, uint8_t k)",
            head + "{ oops }": "does not compile", "void f(void);" + head + "{ f(); }": "not link",
        }.items():
            Path("k.c").write_text(source)
            self.fails(1, text, AIEC, "g.adf")
        Path("k.c").write_text("int i;" + head + "{ for (i = 0; i < N; i++) y[i] = k * x[i]; }")
        self.fails(2, "would replace the input", AIEC, "g.adf", "-o", "k.c")
        self.assertEqual(self.passes(AIEC, "run", "--threads", "1", "g.adf", "x=1,2", "-O1", "y=-"),
                         bytes([6, 12]))


unittest.main()
