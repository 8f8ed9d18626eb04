"""Programs whose offsets, lengths or persistent buffers can't work, and what is said of them."""

import unittest
from pathlib import Path

from commands import CommandTest
from runner.process import AIEC

KERNELS = """
kernel copy<N, M = 0>(in x: i32[N] @margin(M), out y: i32[N]) { y = x[M:]; }
kernel total(in a: i32, in b: i32 @every, out y: i32 @every) { y += a + b; }
kernel bytes(in x: u8, out y: u8) { y = x; }
kernel pass(in x: i32 @stream, out y: i32 @stream) { write(y, read(x)); }
"""
PORTS = "in x: i32[64], out y: i32[64], param n: i32, param m: i32"


class Mistakes(CommandTest):
    def refused(self, text, body, *flags, ports=PORTS):
        Path("g.adf").write_text(f"{KERNELS} graph main({ports}) {{ {body} }}")
        self.fails(1, text, AIEC, "check", "g.adf", *flags)

    def test_ranges(self):
        self.refused("no value of 'n' works", "connect x[n : n + 65] -> y[0:65] @pad(drop);")
        self.refused("no value of 'n' works", "connect x[n] -> y[0];",
                     ports="in x: i32[64], out y: i32[1], param n: i32 @range(64, 70)")
        self.refused("no buffer gives 'n' one",
                     "shared s: i32; connect x -> y; connect x[0] for i in 0..n -> s;")
        self.refused("by default 'n' is 64, but it must be at most 63", "connect x[n] -> y[0];",
                     ports="in x: i32[64], out y: i32[1], param n: i32 = 64")

    def test_writes_that_may_meet(self):
        for writes in ("y[n], y[m]", "y[n], y[63]", "y[n], y[2 * n]", "y[n + 1], y[1 + n]"):
            self.refused("may be written twice", f"connect x[0] -> {writes};")
        self.refused("visit each element once",
                     "connect x[0:4] -> y[n + i - 9 : n + i - 7] for i in 0..2 @pad(drop);")

    def test_lengths(self):
        copy = "node c = copy<1>(); connect x[0:n] -> c.x;"
        self.refused("this end always moves the same amount", f"{copy} connect c.y -> y;")
        self.refused("but also on 'm'", f"{copy} connect c.y -> y[0:m];")
        self.refused("@margin or @delay needs", f"{copy} connect c.y -> y[0:n] @delay(1);")
        self.refused("@margin or @delay needs",
                     "node c = copy<1, 1>(); connect x[0:n] -> c.x; connect c.y -> y[0:n];")
        self.refused("windows are whole only at the greatest length",
                     "node c = copy<64>(); connect x[0:n] -> c.x; connect c.y -> y[0:n];")
        self.refused("rounds are whole only at the greatest length",
                     "shared s: i32[64]; connect x[0:n] -> s; connect s -> y;")
        self.refused("it has 2 rounds in each iteration",
                     "shared s: i32[32]; connect x -> s; connect s[0:n] -> y[0 : 2 * n];")
        self.refused("is on a cycle", "node t = total(); connect x[0:n] -> t.a; "
                     "connect t.y -> t.b @delay(1), y[0:64:64];")
        self.refused("runs on FIFOs", "connect x[0:n] -> y[0:n]; node p = pass(); "
                     "connect a -> p.x; connect p.y -> b;",
                     ports=f"{PORTS}, in a: i32 @stream, out b: i32 @stream")

    def test_bare_every(self):
        self.refused("with a bare @every, 't.b' has one window in each iteration",
                     "node t = total(); connect x -> t.a, t.b; connect t.y -> y[0];")

    def test_persistent_rounds(self):
        self.refused("its traffic makes 2 rounds",
                     "external e: i32[32] @persistent; connect x -> e; connect e -> y;")

    def test_what_a_part_cannot_do(self):
        """The stream keeps the graph in one phase, so the host can't copy what is read."""
        ports = "in x: u8[64], out y: u8[8], param n: i32, in a: i32 @stream, out b: i32 @stream"
        for text, buffer, read in [
            ("in steps of 1 byte", "external e: u8[64]", "[n : n + 8]"),
            ("not its padding", "external e: u8[64]", "[4 * n : 4 * n + 8] @pad(zero)"),
            ("leave out its @at", "shared e: u8[64] @at(0, 1)", "[4 * n : 4 * n + 8]"),
        ]:
            self.refused(text, f"{buffer}; connect x -> e; connect e{read} -> y; node p = pass(); "
                         "connect a -> p.x; connect p.y -> b;", "--device=npu1", ports=ports)
            self.passes(AIEC, "check", "g.adf")
        self.refused("after any 1 byte", "shared e: u8[64] @depth(1); node c = bytes(); "
                     "connect x[0:n] -> c.x; connect c.y -> e[0:n]; connect e[0:8] -> y;",
                     "--device=ve2802", ports="in x: u8[64], out y: u8[8], param n: i32")


unittest.main()
