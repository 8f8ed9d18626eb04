"""What a workload declares: a program of ours, its data, its answer by NumPy, and its peers."""

from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple, Optional, Union

import numpy as np

from bench.native import Graph, defines
from bench.timing import aligned

LIBRARY, PLAIN, MODELS = "Library entries", "Plain programs", "Models"
CI16 = np.dtype([("real", "i2"), ("imag", "i2")])
ELEMENTS = {np.dtype(code): name for code, name in {
    "i1": "i8", "u1": "u8", "i2": "i16", "i4": "i32", "f4": "f32", "f8": "f64", "c8": "cf32",
    "u2": "bf16", CI16: "ci16"}.items()}


class Program(NamedTuple):
    source: Union[Path, str, Callable]  # A file, its text, or what makes one for a machine.
    options: list
    ports: list  # The inputs, and then the output.
    parameters: dict

    def build(self, machine):
        source = self.source(machine) if callable(self.source) else self.source
        if isinstance(source, str):
            source = machine.cached("entry.adf", source, lambda path: path.write_text(self.source))
        return Graph(machine, source, *self.options, **self.parameters)


class Work(NamedTuple):
    program: Program
    reference: Callable  # Gives what the output must be.
    peers: list  # Each takes the machine and a number of threads, and gives its forms.
    tolerance: float = 0  # As a share of the greatest value.
    misses: float = 0  # The share of the values that may be out by more.
    peak: Optional[tuple] = None  # A type and a number of multiply-adds, if they are the limit.
    recurrence: bool = False  # Each result needs the one before, so a second thread is no use.


class Workload(NamedTuple):
    title: str
    group: str
    make: Callable


WORKLOADS: dict[str, Workload] = {}


def workload(name, title, *arguments):
    """Declares the row `name`, whose Work the function makes from the arguments."""
    def declare(function):
        module = function.__module__.rpartition(".")[2].partition("_")[0]
        group = {"plain": PLAIN, "models": MODELS}.get(module, LIBRARY)
        WORKLOADS[name] = Workload(title, group, partial(function, *arguments))
        return function

    return declare


def program(source, *ports, sizes={}, top="main", **parameters):
    return Program(source, ["--top", top, *defines(sizes)], list(ports), parameters)


def entry(name, generics, ports, **parameters):
    """A graph around one entry of the library. The last of the named `ports` is its output."""
    def declared(kind, port, array):
        shape = list(array.shape) if array.shape else ""
        return f"{kind} {port}: {ELEMENTS[array.dtype]}{shape}"

    *inputs, output = ports
    signature = [*(declared("in", port, ports[port]) for port in inputs),
                 declared("out", output, ports[output]),
                 *(declared("param", *item) for item in parameters.items())]
    lines = [f"import std.{name.partition('.')[0]};",
             f"graph main({', '.join(signature)}) {{",
             f"    node n = {name}<{', '.join(map(str, generics))}>"
             f"({', '.join(f'{key} = {key}' for key in parameters)});",
             *(f"    connect {port} -> n.{port};" for port in inputs),
             f"    connect n.{output} -> {output};", "}\n"]
    return Program("\n".join(lines), [], list(ports.values()), parameters)


def random(shape, element, seed=0):
    """Integers over their whole range, or normal floats."""
    rng, element = np.random.default_rng([seed, np.prod(shape)]), np.dtype(element)
    if element.kind in "iu":
        bounds = np.iinfo(element)
        return aligned(rng.integers(bounds.min, bounds.max, shape, element, endpoint=True))
    values = rng.standard_normal(shape, "f4")
    if element.kind == "c":
        values = values + 1j * rng.standard_normal(shape, "f4")
    return aligned(values.astype(element))


def uniform(shape, low, high, seed=0):
    return aligned(np.random.default_rng(seed).uniform(low, high, shape).astype("f4"))


def with_history(array, count):
    """The array after `count` items of zeros, and an aligned view of the array within that."""
    padding = 1024
    whole = aligned(np.concatenate([np.zeros((padding, *array.shape[1:]), array.dtype), array]))
    return whole[padding - count:], whole[padding:]


def neighbours(image, size, mode="edge"):
    """Views of a padded image, one for each place in a square, in C order."""
    padded = np.pad(image, [(size // 2, size // 2)] * 2 + [(0, 0)] * (image.ndim - 2), mode)
    return [padded[u:u + image.shape[0], v:v + image.shape[1]]
            for u in range(size) for v in range(size)]


def correlate(image, taps, mode="edge"):
    """Sums in the type of the image. Each tap of the square is a number, or one for a channel."""
    flat = [tap for row in taps for tap in row]
    return sum(tap * view for tap, view in zip(flat, neighbours(image, len(taps), mode)))
