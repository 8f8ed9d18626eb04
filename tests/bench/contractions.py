"""The spellings in lib/contractions.adf, with their inputs and their answers from NumPy."""

import json
import re
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from runner.process import AIEC, run_well

SOURCE = Path(__file__).parent / "lib" / "contractions.adf"
KERNELS = {"product": "multiply", "filter": "slide", "convolution": "convolve",
           "depthwise": "weigh", "decimator": "thin", "border": "extend"}
INTEGERS = {"product": "i8", "filter": "i16", "convolution": "i8", "depthwise": "i8",
            "decimator": "i16", "border": "i8"}
SHAPES = {"product": [(96, 128), (128, 128)], "filter": [(1087,), (64,)],
          "convolution": [(10, 16, 32), (3, 3, 32, 64)], "depthwise": [(10, 16, 64), (3, 3, 64)],
          "decimator": [(1087,), (64,)], "border": [(8, 14, 32), (3, 3, 32, 64)]}


def forms(work):
    kernel = SOURCE.read_text().split(f"kernel {KERNELS[work]}<")[1].split("\ngraph ")[0]
    return list(dict.fromkeys(re.findall(r'FORM == "(.*?)"', kernel)))


def options(work, element, form):
    return ["--top", work, f"-DFORM={form}", f"-DT={element}",
            f"-DACC={'f32' if element == 'f32' else 'i32'}"]


def data(work, element, form):
    """Both inputs, and the output. They are small whole numbers, so floats are exact too."""
    rng, stored = np.random.default_rng(1), {"i8": "i1", "i16": "i2", "f32": "f4"}[element]
    a, b = (rng.integers(-128, 128, shape) for shape in SHAPES[work])
    offset = form == "zero points"
    if work == "product":
        y = (a - 3 * offset) @ (b + 5 * offset)
    elif work in ("filter", "decimator"):
        y = np.correlate(a, b)[::1 if work == "filter" else 3] >> 15 * (element != "f32")
    elif work == "depthwise":
        y = np.einsum("ijcuv,uvc->ijc", sliding_window_view(a - 3 * offset, (3, 3), (0, 1)), b)
    else:
        x = np.pad(a, [(1, 1), (1, 1), (0, 0)]) if work == "border" else a
        y = np.einsum("ijcuv,uvco", sliding_window_view(x - 3 * offset, (3, 3), (0, 1)), b)
    return a.astype(stored), b.astype(stored), y.astype("i4" if element == "i8" else stored)


def estimated_cycles(work, element, form):
    """Of one firing."""
    text = run_well(AIEC, SOURCE, *options(work, element, form), "--emit=schedule").stdout
    return json.loads(text)["nodes"][0]["cycles_per_firing"]
