"""Kernels in C: their variables, their prototypes, what they print and write, and the cache."""

import ctypes
import os
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
from kernels import KernelTest, one_node, write

from commands import AIEC, plain_build_only

X = np.arange(1, 13, dtype=np.float32).reshape(3, 4)
SUM = """static float s;
void f(const float *x, float *y) { for (int i = 0; i < 4; i++) y[i] = s += x[i]; }"""
# The same running sum from 100, by way of every kind of variable that holds an address.
ADDRESSES = """#include <stdint.h>
#include <stdlib.h>
static float sums[3] = {0, 0, 60};
static struct node { char pad; float *sum; struct node *next; } ring[2] =
    {{1, &sums[2], &ring[1]}, {2, &sums[2], &ring[0]}};
static struct node *const starts[] = {&ring[0], &ring[1]};
static uintptr_t as_number = (uintptr_t)&sums[2];
_Alignas(256) static char aligned[4] = {1};
_Thread_local int calls;
static int compared;
static int compare(const void *a, const void *b) { compared = 1; return 0; }
__attribute__((constructor)) static void start(void) { sums[2] += 40 + (rand() < 0); }
void f(const float *x, float *y) {
    static struct node *at;
    volatile uintptr_t address = (uintptr_t)aligned;
    if (!calls++)
        at = starts[x[0] > 5];
    compared = 0;
    qsort(y, 4, sizeof *y, compare);
    for (int i = 0; i < 4; i++, at = at->next) {
        *at->sum += x[i];
        y[i] = *(float *)as_number * compared + address % 256;
    }
    as_number += calls < 0;
}"""


class Variables(KernelTest):
    def test_a_benchmark_leaves_no_trace(self):
        write({"g.adf": one_node(), "k.c": SUM})
        self.gives(X, np.cumsum(X), "--bench")

    def test_initial_values_may_hold_addresses(self):
        write({"g.adf": one_node(), "k.c": ADDRESSES})
        for options in [], ["-O0", "-g"], ["--dma=literal", "--device=npu1"]:
            self.gives(X, 100 + np.cumsum(X), *options)

    @plain_build_only
    def test_each_handle_has_its_own_and_reset_restores_them(self):
        write({"g.adf": one_node(), "k.c": ADDRESSES})
        self.passes(AIEC, "g.adf", "--emit=shared")
        library = ctypes.CDLL("./libg.so")
        library.g_open.restype = ctypes.c_void_p
        first, second = (ctypes.c_void_p(library.g_open(2)) for _ in range(2))

        def run(handle):
            y = np.zeros_like(X)
            self.assertEqual(library.g_run(handle, ctypes.c_size_t(3), X.ctypes, y.ctypes), 0)
            return y.ravel().tolist()

        fresh = (100 + np.cumsum(X)).tolist()
        self.assertEqual(run(first), fresh)
        self.assertEqual(run(second), fresh)
        self.assertEqual(run(first), (100 + X.sum() + np.cumsum(X)).tolist())
        library.g_reset(first)
        self.assertEqual(run(first), fresh)
        library.g_close(first)
        library.g_close(second)

    def test_threads_of_a_stateless_kernel_share_no_variable(self):
        write({"g.adf": one_node("in x: i32[512], out y: i32[512]", attributes="@stateless"),
               "k.c": """static volatile int work[512];
               void f(const int *x, int *y) {
                   for (int i = 0; i < 512; i++) work[i] = x[i];
                   for (int i = 0; i < 512; i++) y[i] = work[511 - i];
               }"""})
        x = np.arange(512 * 4000, dtype=np.int32).reshape(-1, 512)
        self.gives(x, x[:, ::-1], "--threads", "4")

    def test_a_thread_of_its_own_could_not_reach_them(self):
        write({"g.adf": one_node(), "k.c": """#include <pthread.h>
               static float s;
               static void *work(void *y) { *(float *)y = s++; return 0; }
               void f(const float *x, float *y) {
                   pthread_t t; pthread_create(&t, 0, work, y); pthread_join(t, 0);
               }"""})
        self.fails(1, "cannot call pthread_create", AIEC, "check", "g.adf")


class Prototypes(KernelTest):
    def test_a_mismatch_shows_both(self):
        Path("g.adf").write_text(one_node("in x: f32[4], out y: u8[4], param k: i32 = 1"))
        for found in ["void f(const double *, unsigned char *, int)",
                      "void f(const int *, unsigned char *, int)",
                      "void f(const float *, signed char *, int)",
                      "void f(float * *, unsigned char *, int)",
                      "void f(const float *, unsigned char *, float)",
                      "void f(const float *, unsigned char *, long)",
                      "void f(const float *, unsigned char *, int *)",
                      "void f(const float *, unsigned char *)",
                      "int f(const float *, unsigned char *, int)"]:
            Path("k.c").write_text(found + " {}")
            self.fails(1, f"void f(const float *x, uint8_t *y, int32_t k), but is {found}",
                       AIEC, "check", "g.adf")

    def test_other_spellings_of_the_same_data(self):
        write({"g.adf": """extern kernel f(in x: i64[2, 2], out y: i64[2, 2], param a: i8 = -3,
                   param b: f16 = 0.5, param c: bool = true, param d: cf32 = complex(1.0, 2.0),
                   param e: u8[2] = [4, 5], param g: bf16 = 2) @source("k.c");
               graph main(in x: i64[2, 2], out y: i64[2, 2]) {
                   node n = f(); connect x -> n.x; connect n.y -> y;
               }""",
               "k.c": """typedef long long big;
               struct pair { char low, high; };
               static inline void f(const big x[restrict][2], void *y, signed char a, _Float16 b,
                       _Bool c, float _Complex *d, struct pair *e, unsigned short g) {
                   big sum = a + (big)(b * 8) + c + (big)__imag__ *d + e->high + g;
                   for (int i = 0; i < 4; i++) ((big *)y)[i] = x[i % 2][i / 2] + sum;
               }"""})
        x = np.arange(4).reshape(2, 2)
        self.gives(x, x.T + (-3 + 4 + 1 + 2 + 5 + 0x4000))


class Effects(KernelTest):
    def test_what_it_prints_stays_out_of_the_data(self):
        write({"g.adf": one_node(), "k.c": r"""#include <stdio.h>
               #include <unistd.h>
               void f(const float *x, float *y) {
                   printf("a%g", x[0]); printf("b\n"); puts("c"); putchar('d');
                   fprintf(stdout, "e"); fputs("f", stdout); write(1, "g", 1); dprintf(1, "h");
                   for (int i = 0; i < 4; i++) y[i] = x[i];
               }"""})
        for level in "-O0", "-O2":
            y, said = self.output(X, level)
            np.testing.assert_array_equal(y, X.ravel())
            self.assertEqual(said, "".join(f"a{first}b\nc\ndefgh" for first in (1, 5, 9)))

    def test_writes_to_an_input_reach_no_other_reader(self):
        write({"g.adf": """
               extern kernel f(in x: f32[4] @margin(1), out y: f32[4], param k: f32[2] = [1, 2])
                   @source("k.c");
               kernel add(in a: f32[4], in b: f32[4], out c: f32[4]) { c = a + b; }
               graph main(in x: f32[4], out y: f32[4]) {
                   node n = f(); node s = add();
                   connect x -> n.x, s.b; connect n.y -> s.a; connect s.c -> y;
               }""",
               "k.c": """__attribute__((noinline)) static void twice(float *p) { *p *= 2; }
               void f(float *x, float *y, float *k) {
                   for (int i = 0; i < 5; i++) twice(x + i);
                   k[1] += 1;
                   for (int i = 0; i < 4; i++) y[i] = x[i] + k[1];
               }"""})
        for options in [], ["--dma=literal"]:
            self.gives(X, 2 * np.append(np.float32(0), X)[:-1] + 3 + X.ravel(), *options)

    def test_an_input_that_is_only_read_is_not_copied(self):
        ports = "in x: f32[4096], out y: f32"
        for body, copies in ("*y = x[7];", False), ("*y = x[7]++;", True):
            write({"g.adf": one_node(ports), "k.c": f"void f(float *x, float *y) {{ {body} }}"})
            self.assertEqual(b"memcpy" in self.passes(AIEC, "g.adf", "--emit=llvm"), copies)

    def test_a_failed_assertion_names_the_line_and_the_iteration(self):
        write({"g.adf": one_node(), "k.c": """#include <assert.h>
               void f(const float *x, float *y) { assert(x[0] < 2); }"""})
        self.fails(1, "error: assertion failed: x[0] < 2 (node 'n', iteration 1)",
                   AIEC, "run", "g.adf", "x=1,1,1,1,2,2,2,2", "y=/dev/null")

    def test_a_rounding_mode_ends_with_the_firing(self):
        write({"g.adf": one_node(), "k.c": """#include <fenv.h>
               void f(const float *x, float *y) {
                   for (int i = 0; i < 4; i++) y[i] = fegetround() == FE_TONEAREST ? x[i] : 0;
                   fesetround(FE_UPWARD);
               }"""})
        self.gives(X, X)

    def test_exit_stops_the_run_and_not_the_process(self):
        for call in ("exit(0)", "abort()"):
            write({"g.adf": one_node(), "k.c": f"""#include <stdlib.h>
                   void f(const float *x, float *y) {{ if (x[0] > 1) {call}; }}"""})
            self.fails(1, "error: the kernel called exit or abort (node 'n', iteration 1)",
                       AIEC, "run", "g.adf", "x=1,1,1,1,2,2,2,2", "y=/dev/null")


class Tools(KernelTest):
    def test_without_clang_only_these_kernels_fail(self):
        os.mkdir("bin")
        for tool in "cc", "ld", "ld.gold", "as":
            os.symlink(shutil.which(tool), f"bin/{tool}")
        environment = os.environ | {"PATH": os.path.abspath("bin")}
        write({"g.adf": one_node(), "k.c": SUM,
               "plain.adf": "graph main(in x: u8, out y: u8) { connect x -> y; }"})
        self.fails(1, "install the package clang-19", AIEC, "g.adf", env=environment)
        self.passes(AIEC, "plain.adf", env=environment)

    def test_clang_runs_again_only_when_a_file_changes(self):
        write({"g.adf": one_node(), "late/gain.h": "#define GAIN 2",
               "k.c": '#include "gain.h"\nvoid f(const float *x, float *y) { *y = GAIN * *x; }',
               "bin/clang-19": f'#!/bin/sh\necho >> runs\nexec {shutil.which("clang-19")} "$@"'})
        os.chmod("bin/clang-19", 0o755)
        environment = os.environ | {"PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}",
                                    "AIEC_CACHE_DIR": "cache"}

        def check(gain, runs):
            said = subprocess.run(
                [AIEC, "run", "g.adf", "-Iearly", "-Ilate", "x=1,0,0,0", "y=-"],
                env=environment, capture_output=True, check=True).stdout
            self.assertEqual(np.frombuffer(said, np.float32)[0], gain)
            self.assertEqual(len(Path("runs").read_text()), runs)

        check(2, 1)
        Path("k.c").touch()
        write({"g.adf": "// An edit that moves the declaration.\n" + one_node()})
        check(2, 1)
        write({"late/gain.h": "#define GAIN 3"})
        check(3, 2)
        write({"early/gain.h": "#define GAIN 4"})
        check(4, 3)
        for entry in Path("cache/kernels").iterdir():
            entry.write_bytes(entry.read_bytes()[:-9])
        check(4, 4)
        check(4, 4)

    def test_kernels_that_look_alike_stay_apart(self):
        write({"g.adf": """import "a/m.adf" as a; import "b/m.adf" as b;
               graph main(in x: f32[4], out y: f32[4]) {
                   node m = a.main(); node n = b.main();
                   connect x -> m.x; connect m.y -> n.x; connect n.y -> y;
               }""", "a/m.adf": one_node(), "b/m.adf": one_node(),
               "a/k.c": "void f(float *x, float *y) { for (int i = 4; i--;) y[i] = x[i] + 1; }",
               "b/k.c": "void f(float *x, float *y) { for (int i = 4; i--;) y[i] = x[i] * 3; }"})
        self.gives(X, (X + 1) * 3)
        write({"a/k.c": "mistake;;(", "b/k.c": "void g(void) {}"})
        for text in "'a/k.c' does not compile", "'b/k.c' does not define":
            self.fails(1, text, AIEC, "check", "g.adf")

    def test_macros_and_the_name_of_the_function(self):
        write({"g.adf": one_node(attributes='@function("g") @define("A=10", "B")'),
               "k.c": "void g(const float *x, float *y) { *y = *x + A + B + EXTRA; }"})
        self.gives(X[:1], np.float32([112, 0, 0, 0]), "-DEXTRA=100")
        self.fails(2, "-D EXTRAS: 'g.adf' declares no such 'const', and no extern kernel uses",
                   AIEC, "check", "g.adf", "-DEXTRA=1", "-DEXTRAS=1")
        for attribute, text in {'@define("1A")': "a macro is written",
                                '@object("A()")': "is for C++",
                                '@function("a::b")': "takes the name of a function"}.items():
            Path("g.adf").write_text(one_node(attributes=attribute))
            self.fails(1, text, AIEC, "check", "g.adf")


if __name__ == "__main__":
    unittest.main()
