"""Exports to mlir-aie, runs each project's own Makefile and host program on the stand-ins in npu/,
and compares with NumPy. Parameters change between the iterations."""

import re
import subprocess
import unittest
from pathlib import Path

import numpy as np

from commands import CommandTest, plain_build_only
from export.npu import module
from export.npu.project import make
from runner.process import AIEC

LIB = Path(__file__).resolve().parent / "lib" / "npu"
PROJECT = Path("project")
FRAMES = 4
rng = np.random.default_rng(1)


def noise(kind, *shape):
    return rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, (FRAMES, *shape), kind, True)


def files(**arrays):
    for name, array in arrays.items():
        np.save(name, array)
    return [f"{name}={name}.npy" for name in arrays]


def state_results(x, turns):
    sums = x.reshape(-1, 3, 8).sum(1, np.int32)
    return (sums + np.arange(len(sums), dtype=np.int32)[:, None] % turns).reshape(FRAMES, 2, 8)


class ExportTest(CommandTest):
    def export(self, source, *words):
        self.passes(AIEC, "export", source, "--to", "mlir-aie", "-o", PROJECT, *words)
        return (PROJECT / "aie.mlir").read_text()

    def core_ports(self, flag):
        text = self.export(LIB / "streams.adf", "-O0", flag)
        return ["stream"] * ("aiec_get" in text) + ["cascade"] * ("aie.get_cascade" in text)

    def build(self, *words):
        done = make(PROJECT, *words)
        self.assertEqual(done.status, 0, done.stdout + done.stderr)

    def gives(self, inputs, **expected):
        self.build()
        self.passes(PROJECT / "build/host", *files(**inputs),
                    *(f"{name}={name}.npy" for name in expected))
        for name, array in expected.items():
            result = np.load(f"{name}.npy")
            np.testing.assert_array_equal(result, np.reshape(array, result.shape), name)


@plain_build_only
class Runs(ExportTest):
    def test_vector_kernels_and_memory_tiles(self):
        text = self.export(LIB / "vectors.adf", "--device", "npu2")
        self.assertIn(" pad [", text)
        for name, call in ("clip", "aie::select"), ("filter", "_v<"), ("product", "aie::mmul"):
            self.assertIn(call, (PROJECT / f"kernels/{name}.cc").read_text())
        image, sound, grid = noise(np.uint8, 5, 128), noise(np.int16, 320), noise(np.int32, 6, 10)
        a, b, level = noise(np.int8, 72, 16), noise(np.int8, 8, 16), np.uint8([10, 200, 77, 77])
        products = (a.astype(int) @ b.swapaxes(1, 2)).reshape(FRAMES, 3, 3, 8, 8)
        self.gives(dict(image=image, sound=sound, a=a, grid=grid, level=level, b=b),
                   clipped=image * (image > level[:, None, None]),
                   again=image * (image > level[:, None, None] + 50),
                   filtered=np.convolve(sound.ravel(), [2, 7, -5, 3])[:-3],
                   c=np.einsum("fnkij,k->fnij", products, [1, 2, 3]),
                   framed=np.pad(grid, ((0, 0), (1, 1), (2, 1))), turned=grid.swapaxes(1, 2))
        self.fails(2, "'level' is outside its @range", PROJECT / "build/host", "level=9",
                   *files(image=image, sound=sound, a=a, grid=grid, b=b))

    def test_offsets_lengths_and_copies(self):
        self.export(LIB / "offsets.adf", "-O0", "--device", "npu2")
        x, image, row = noise(np.int32, 64, 8), noise(np.uint8, 9, 11), noise(np.int32, 8)
        table = noise(np.int32, 20, 8)
        n, top, token = np.int32([[64, 4, 36, 8], [-3, 0, 7, 100], [1, 2, 20, 3]])
        head = x * (np.arange(64) < n[:, None])[..., None]
        log, recent = np.zeros((32, 8), np.int32), []
        for each, at in zip(row, token):
            log[at + 1] = each
            recent.append(log[at - 1:at + 2].copy())
        inputs = dict(x=x, image=image, row=row, table=table, n=n, top=top, token=token)
        self.gives(inputs, sums=head.sum(1, np.int32), head=head, recent=recent,
                   reversed=[np.roll(each[::-1], count, 0) for each, count in zip(head, n)],
                   found=table[range(FRAMES), token - 1],
                   crop=[each[np.clip(at + np.arange(5), 0, 8)][:, np.clip(range(6, 13), 0, 10)]
                         for each, at in zip(image, top)])

        host = [PROJECT / "build/host", *files(**inputs), "sums=sums.npy"]
        np.save("wide.npy", x.astype(np.int64))
        np.save("short.npy", x[:2])
        np.save("turned.npy", x.swapaxes(1, 2).copy())
        np.save("fortran.npy", np.asfortranarray(x))
        np.save("swapped.npy", x.astype(">i4"))
        np.save("halves.npy", x.reshape(-1, 32, 8))
        Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-8])
        for word, message in [("token=21", "but it must be at most 20"),
                              ("n=1.5", "can't hold 1.5"),
                              ("x=wide.npy", "takes the type '<i4'"), ("x=cut.npy", "is damaged"),
                              ("x=short.npy", "'x' has 2 frames, but there are 4 iterations"),
                              ("x=turned.npy", "whole frames of the shape (64, 8, )"),
                              ("x=fortran.npy", "in C order"), ("x=swapped.npy", "takes the type"),
                              ("x=halves.npy", "has (8, 32, 8, )"),
                              ("z=1", "no port or parameter 'z'")]:
            self.fails(2, message, *host, word)

        # As other writers have them.
        header = b'{"shape" : (4L,9L,11L), "fortran_order" : False, "descr" : "<u1"}\n'
        Path("other.npy").write_bytes(b"\x93NUMPY\2\0" + len(header).to_bytes(4, "little") + header
                                      + image.tobytes())
        np.save("rows.npy", x.reshape(-1, 8))
        self.passes(*host, "image=other.npy", "x=rows.npy", "--expect", "crop=crop.npy",
                    "--expect", "head=head.npy")

    def test_delays_streams_and_c(self):
        x, gain = noise(np.int32, 48), np.int32([2, -3, 5, 7])
        summed = 5 + np.cumsum(3 * (x.ravel() + np.arange(x.size)))
        for lag, sign in (2004, "first polls"), (36500, "%work : "):
            self.assertIn(sign, self.export(LIB / "loops.adf", "-O0", f"-DLAG={lag}"))
            frames = np.resize(x, (lag // 48 + 9, 48))
            gains, echoed = np.resize(gain, len(frames)), frames.ravel().astype(object)
            for i in range(lag, len(echoed)):
                echoed[i] += echoed[i - lag] * int(gains[(i - lag) // 48])
            self.gives(dict(x=frames, gain=gains), echoed=echoed.astype(np.int64).astype(np.int32))
            self.gives(dict(x=x), summed=summed.astype(np.int32))

    def test_streams_that_a_core_could_not_serve_become_windows(self):
        x = noise(np.int32, 32)
        for late, ports in (8, ["stream", "cascade"]), (16, ["cascade"]):
            self.assertEqual(self.core_ports(f"-DLATE={late}"), ports)
            self.gives(dict(x=x), y=4 * x + 1)

    def test_a_context_that_is_loaded_again_gives_no_wrong_result(self):
        x = noise(np.int32, 6, 8)
        host = ["env", "NPU_SLEEPS=1", PROJECT / "build/host", *files(x=x), "y=y.npy"]
        self.export(LIB / "state.adf", "-O0")
        self.build()
        self.passes(*host)
        np.testing.assert_array_equal(np.load("y.npy"), state_results(x, 2))
        self.export(LIB / "state.adf", "-O0", "-DTURNS=3")
        self.gives(dict(x=x), y=state_results(x, 3))
        self.fails(2, "the graph's history is lost", *host)

    def test_state_margins_and_delays_outlast_phases(self):
        self.assertIn("@phase2", self.export(LIB / "phases.adf", "-O0"))
        x, step_by = noise(np.uint8, 96), np.uint8([1, 9, 200, 3])
        bias = (7 + np.cumsum([0, *step_by.repeat(3)])[:-1]).repeat(32)
        y = np.pad(x.ravel().astype(int), (40 + 4, 0))[:x.size]
        for _ in range(18):
            y = (y + np.pad(y, (3, 0))[:-3] + bias) % 256
        self.gives(dict(x=x, step_by=step_by), y=y)

    def test_names_stay_text(self):
        folder = Path("it's $(shell touch ran) #1")
        folder.mkdir()
        (folder / "step.h").write_text("#define STEP 3\n")
        Path("k $x.c").write_text("""#include "step.h"
            void up(const int *x, int *y) { *y = *x + STEP; }""")
        source = Path('a"\\\n}\n#error $(shell touch ran).adf')
        source.write_text("""
            extern kernel up(in x: i32[1], out y: i32[1]) @source("k $x.c");
            /// Ends in a backslash \\
            kernel host(in class: i32[1], out module: i32[1], param new: i32) {
                module = class * new; // "}\\
            }
            graph main(in inputs: i32[4], out work: i32[4], param design: i32 = 2) {
            node tile_0_0 = up(); node has_run = host(new = design + 1);
            connect inputs -> tile_0_0.x; connect tile_0_0.y -> has_run.class;
            connect has_run.module -> work; }""")
        x = noise(np.int16, 4).astype(np.int32)
        self.export(source, "-O0", "-I", folder)
        self.gives(dict(inputs=x), work=(x + 3) * 3)
        self.build()
        self.assertEqual(list(Path().rglob("ran")), [])
        self.fails(1, "which has a ';'", AIEC, "export", source, "--to", "mlir-aie", "-o", "other",
                   "-I", folder.rename("a;b"))

    def test_make_check_tells_right_from_wrong(self):
        x = noise(np.int32, 11, 24)
        text = self.export(LIB / "packets.adf", "-O0", *files(x=x))
        self.assertIn("aie.packet_rules", text)
        self.build("check")
        golden = np.load(PROJECT / "golden/y.npy")
        np.testing.assert_array_equal(golden, (3 ** np.arange(10, -1, -1) @ x).astype(np.int32))
        for old, new, message in [("offset = 0 len = 8", "offset = 1 len = 8", "elements differ"),
                                  ("{init = 2 : i32}", "{init = 0 : i32}", "deadlock")]:
            (PROJECT / "aie.mlir").write_text(text.replace(old, new, 1))
            done = make(PROJECT, "check")
            self.assertNotEqual(done.status, 0)
            self.assertIn(message, done.stdout + done.stderr)


class Layout(ExportTest):
    def test_every_sample_goes_out(self):
        for source in LIB.glob("*.adf"):
            self.assertIn("aie.runtime_sequence", self.export(source, "--device", "npu1"))

    def test_which_ports_a_core_keeps(self):
        self.assertEqual(self.core_ports("-DDELAY=8"), ["cascade"])
        self.assertEqual(self.core_ports("-DCASCADED=4"), ["stream"])

    def test_what_outlasts_an_iteration(self):
        """Each kernel fires six times, and has a window of its output for three of those."""
        for lasts, body in [
            (False, "n = (n + 1) % 2; y = x + n;"),
            (True, "n = (n + 1) % 4; y = x + n;"),
            (False, "n = following(n); y = x + n;"),
            (True, "if x[0] > 0 { n = (n + 1) % 2; } y = x + n;"),
            (True, "n = (n + p) % 2; y = x + n;"),
            (False, "n += 1; y = x;"),
            (False, "s = select(phase(y) == 0, x, s + x); y = s;"),
            (True, "s = select(phase(y) == 1, x, s + x); y = s;"),
            (False, "s = select(phase(y) == 1, x, s + x); if phase(y) == 2 { y = s; }"),
            (False, "s = restarted(s, phase(y) == 0) + x; y = s;"),
            (True, "s = restarted(s, x[0] == 0) + x; y = s;"),
            (True, "if phase(y) == 0 { s[0:7] = 0; } s += x; y = s;"),
            (True, "for i in 0..p { s = 0; } s += x; y = s;"),
            (False, "s += x; if phase(y) == 2 { y = s; s = 0; }"),
            (True, "s += x; if phase(y) == 2 { y = s; s = 1; }"),
            (True, "y = x; if s[0] > 0 { y = 0; } s = x;"),
            (True, "y[n] = 1; n = x[0] & 7;"),
            (True, "y = x[n]; n = x[0] & 7;"),
            (True, "var a = x; var b = x; for i in 0..3 { y = a; a = b; b = s; } s = x;"),
            (True, "y = s; s = n; n = x[0];"),
        ]:
            Path("g.adf").write_text(f"""
                fn following(n) {{ return select(n == 2, 0, n + 1); }}
                fn restarted(s, now) {{ return select(now, 0, s); }}
                kernel k(in x: i32[8], out y: i32[8] @every(3), param p: i32) {{
                state n: i32; state s: i32[8]; {body} }}
                graph main(in x: i32[48], out y: i32[16], param p: i32 = 1) {{
                node k = k(p = p); connect x -> k.x; connect k.y -> y; }}""")
            self.assertEqual("%has_run" in self.export("g.adf"), lasts, body)
        for source in ("loops.adf", "vectors.adf"):
            self.assertIn("%has_run", self.export(LIB / source))

    def test_windows_make_way_for_a_large_stack(self):
        """The mapper doesn't count a stream's items, which a core gathers on its stack."""
        Path("g.adf").write_text("""
            kernel k(in x: i32 @stream(10240), in w: i32[2048], out y: i32[2048]) {
            y = w; for i in 0..5 { y += read(x, 2048); } }
            graph main(in x: i32[4, 10240], in w: i32[4, 2048], out y: i32[4, 2048]) {
            node n = k(); connect x -> n.x; connect w -> n.w; connect n.y -> y; }""")
        stacks = []
        for name in re.findall(r"aie.device\(npu1\) @(\w+)", self.export("g.adf")):
            device = module.read_device(PROJECT / "aie.mlir", name)
            for line in device.declarations:
                if "aie.buffer" in line and (core := device.cores.get(module.tile_of(line))):
                    stacks.append(module.attributes_of(core[-1])["stack_size"])
                    start = module.attributes_of(line)["address"]
                    self.assertTrue(stacks[-1] <= start <= 65536 - module.memref_bytes(line), line)
        self.assertGreater(max(stacks), 40960)


class Refusals(ExportTest):
    def refuses(self, line, message, program):
        Path("g.adf").write_text(program)
        done = subprocess.run([AIEC, "export", "g.adf", "--to", "mlir-aie", "-o", PROJECT],
                              capture_output=True, text=True)
        self.assertRegex(done.stderr, rf"g\.adf:{line}:\d+: error: .*{message}")
        self.assertFalse(PROJECT.exists())

    def test_a_stream_with_no_count(self):
        self.refuses(4, "fixed beforehand.*'x' is a stream of any length", """
            kernel k(in x: i32 @stream, out y: i32 @stream) { if read(x) > 0 { write(y, 1); } }
            graph main(in x: i32 @stream, out y: i32 @stream) {
            node n = k(); connect x -> n.x; connect n.y -> y; }""")

    def test_a_pinned_buffers_margin_between_phases(self):
        text = (LIB / "phases.adf").read_text().replace("u8[32];", "u8[32] @at(0, 1);")
        self.refuses(10, "can't be saved between them", text)

    def test_two_copies_of_a_file_on_one_core(self):
        self.refuses(4, "share a core", f"""
            extern kernel count_up(in x: i32[16], out y: i32[16]) @source("{LIB}/count_up.c");
            graph main(in x: i32[16], out y: i32[16]) {{
            node n = count_up() @ratio(0.4) @at(0, 2) for i in 0..2;
            connect x -> n[0].x; connect n[0].y -> n[1].x; connect n[1].y -> y; }}""")


if __name__ == "__main__":
    unittest.main()
