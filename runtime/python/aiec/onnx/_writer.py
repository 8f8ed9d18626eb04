"""Writes the fused nodes of a model as an ADF graph, and collects the weights that it loads."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple, Sequence

import numpy as np

from .._elements import DTYPES, Array, convert
from ._source import WIDTH, Names, array_type, comment, identifier, literal, pattern, signature
from ._tensor import MAX_AXES, Call, Concat, Input, Node, Tensor, in_order

_LONGEST_LIST = 8  # of numbers that stand in the source
_LONGEST_NAME = 32
_MODULES = ("dsp", "linalg", "nn", "target")


class Program(NamedTuple):
    text: str
    weights: dict[str, tuple[str, Array]]  # each one's element, and its bits
    empty: dict[str, Array]  # the inputs and outputs that have no elements, and so no port


def _generic(name: str, value: Any) -> str:
    text = json.dumps(value) if name == "ACTIVATION" or not isinstance(value, str) else value
    return f"{name} = {text}"


def _wrapped(first: str, items: Sequence[str], indent: str) -> str:
    lines = [first]
    for index, item in enumerate(items):
        item += "," * (index + 1 < len(items))
        if len(lines[-1]) + len(item) + 3 > WIDTH:
            lines.append(indent + item)
        else:
            lines[-1] += " " * (index > 0) + item
    return "\n".join(lines)


def port_names(given: Sequence[str]) -> list[str]:
    """A name that the language allows is kept, whatever the others turn into."""
    names = Names()
    order = sorted(range(len(given)), key=lambda at: identifier(given[at]) != given[at])
    chosen = {at: names.new(given[at]) for at in order}
    return [chosen[at] for at in range(len(given))]


def _splits_words(tensor: Tensor) -> bool:
    """Whether a pattern may take less than the whole 32-bit words that a DMA moves."""
    return not tensor.is_whole and tensor.element in ("bool", "i8", "u8", "i16", "u16", "f16",
                                                      "bf16")


class _Writer:
    def __init__(self, inputs: Sequence[Node], outputs: Sequence[tuple[str, Tensor]],
                 weights_file: str) -> None:
        self.inputs, self.weights_file = inputs, weights_file
        given = [node.label for node in inputs] + [name for name, _ in outputs]
        self.ports = list(zip(given, port_names(given)))
        self.results = {name: tensor for (_, name), (_, tensor)
                        in zip(self.ports[len(inputs):], outputs)}
        self.ends: list[Any] = [*inputs, *self.results.values()]
        self.names = Names(name for _, name in self.ports)
        self.modules = {name: self.names.new(name) for name in _MODULES}
        self.names.new("main")
        self.counters = [self.names.new(name) for name in "ijklmnopqrstuv"]
        self.sources = {node: name for node, (_, name) in zip(inputs, self.ports)}
        self.declarations: dict[tuple[str, str], str] = {}
        self.constants: list[str] = []
        self.weights: dict[str, tuple[str, Array]] = {}
        self.body: list[str] = []

    def _name(self, node: Node, otherwise: str) -> str:
        """Exporters name a node by its whole path, of which the end says the most."""
        label = re.sub(r"_output_0(?![0-9])|:0$", "", node.label)
        words = re.findall(r"[A-Za-z0-9]+", label)[-_LONGEST_NAME:]
        while len("_".join(words)) > _LONGEST_NAME and len(words) > 1:
            words.pop(0)
        label = "_".join(words)
        if not label[:1].isalpha():
            label = f"{otherwise.split('_')[0]}_{label}".rstrip("_")
        return self.names.new(label)

    def _constant(self, tensor: Tensor, label: str) -> str:
        name, values = self.names.new(label), tensor.array()
        numbers = [literal(value) for value in values.flat[:_LONGEST_LIST + 1]]
        if values.ndim == 1 and len(numbers) <= _LONGEST_LIST and all(numbers):
            value = f"[{', '.join(filter(None, numbers))}]"
        else:
            self.weights[name] = tensor.element, convert(values, name, tensor.element)
            value = f'load(WEIGHTS, "{name}")'
        self.constants.append(
            f"const {name}: {array_type(tensor.element, values.shape)} = {value};")
        return name

    def _source(self, tensor: Tensor, label: str) -> str:
        if not tensor.is_constant:
            return pattern(self.sources[tensor.node], tensor, self.counters)
        counts = [loop.trips if loop.step else 1 for loop in tensor.loops]
        once = tensor.once().stored(tuple(count for count in counts if count > 1) or (1,))
        repeated = once.reshape(*counts).broadcast([loop.trips for loop in tensor.loops])
        return pattern(self._constant(once, label), repeated, self.counters)

    def _connect(self, tensor: Tensor, destination: str) -> None:
        label = re.sub(r"\[.*", "_part", destination).replace(".", "_") + "_value"
        self._wire(self._source(tensor, label), destination)

    def _wire(self, source: str, destination: str) -> None:
        separator = " " if len(source) + len(destination) + 17 <= WIDTH else "\n        "
        self.body.append(f"    connect {source}{separator}-> {destination};")

    def _buffer(self, node: Node, name: str) -> str:
        if len(node.shape) > MAX_AXES:
            raise ValueError(f"{comment(node.label)} needs {len(node.shape)} axes, but an array "
                             f"has at most {MAX_AXES}")
        self.body.append(f"    external {name}: {array_type(node.element, node.shape)};")
        self.sources[node] = name
        return name

    def _callee(self, call: Call) -> str:
        if not call.text:
            module, entry = call.name.split(".")
            return f"{self.modules[module]}.{entry}"
        kernel = self._declared("kernel", call.name, call.text)
        if not call.graph_text:
            return kernel
        return self._declared("graph", f"tiled_{kernel}", call.graph_text.format(kernel))

    def _declared(self, keyword: str, name: str, text: str) -> str:
        text = re.sub(rf"\b({'|'.join(_MODULES)})\.", lambda used: f"{self.modules[used[1]]}.",
                      text)
        if (keyword, text) not in self.declarations:
            self.declarations[keyword, text] = self.names.new(name)
        return self.declarations[keyword, text]

    def _argument(self, value: Any, label: str) -> str:
        if not isinstance(value, Tensor):
            return str(literal(np.float32(value) if isinstance(value, float) else value))
        return self._constant(value, label) if value.rank else str(literal(value.array()[()]))

    def _call(self, node: Node, call: Call, is_wired: bool) -> None:
        callee, name = self._callee(call), self._name(node, call.name.split(".")[-1])
        generics = [_generic(*item) for item in call.generics.items()]
        head = _wrapped(f"    node {name} = {callee}<", generics, " " * 8) + ">"
        arguments = [f"{key} = {self._argument(value, f'{name}_{key}')}"
                     for key, value in call.parameters.items()]
        self.body.append(f"{head}{signature(arguments, len(head.splitlines()[-1]), '    ')};")
        for port, used in zip(call.ports, node.arguments):
            self._connect(used, f"{name}.{port}")
        self.sources[node] = result = f"{name}.{call.result}"
        if not is_wired:
            self._wire(result, self._buffer(node, self.names.new(f"{name}_{call.result}")))

    def _gather(self, node: Node) -> None:
        """A copy, or a concatenation."""
        name = self._buffer(node, self._name(node, type(node.operation).__name__.lower()))
        if not isinstance(node.operation, Concat):
            self._connect(node.arguments[0], name)
            return
        axis, start = node.operation.axis, 0
        for part in node.arguments:
            end = start + part.size * node.shape[axis] // node.size
            self._connect(part, f"{name}[{':, ' * axis}{start}:{end}]")
            start = end

    def _graph(self) -> str:
        results = [tensor for tensor in self.results.values() if tensor.size]
        nodes = in_order(results)
        used = [*results, *(argument for node in nodes for argument in node.arguments)]
        # What goes whole to one place needs no buffer.
        cost = Counter(tensor.node for tensor in used) + Counter(
            tensor.node for tensor in used if not tensor.is_whole)
        picked = {tensor.node for tensor in used if _splits_words(tensor)}
        for node in nodes:
            if isinstance(node.operation, Call):
                self._call(node, node.operation, cost[node] == 1)
            elif node.arguments:
                self._gather(node)
            elif node in picked and isinstance(node.operation, Input):
                # On a device the CPU does such a pattern for a buffer, but not for a port.
                port = self.sources[node]
                self._wire(port, self._buffer(node, self.names.new(f"{port}_held")))
            else:
                continue
            self.body.append("")
        for name, tensor in self.results.items():
            if tensor.size:
                self._connect(tensor, name)
        lines = ["graph main("]
        for (given, name), end in zip(self.ports, self.ends):
            if not end.size:
                lines.append(f"    // The model's {comment(given)} has no elements.")
                continue
            role = "out" if name in self.results else "in"
            lines += [f"    /// The model's {comment(given)}."] * (given != name)
            lines.append(f"    {role} {name}: {array_type(end.element, end.shape)},")
        return "\n".join([*lines, ") {", *self.body, "}"])

    def write(self) -> Program:
        graph = self._graph()
        kernels = [f"{keyword} {name}{text}" for (keyword, text), name in self.declarations.items()]
        code = "\n".join([*kernels, *self.body])
        imports = [f"import std.{module}{f' as {name}' * (name != module)};"
                   for module, name in self.modules.items() if re.search(rf"\b{name}\.", code)]
        quoted = self.weights_file.translate({ord(key): f"\\{letter}" for key, letter
                                              in zip('\\"\n\r\t', '\\"nrt')})
        constants = [line.replace("load(WEIGHTS,", f'load("{quoted}",') for line in self.constants]
        sections = ["\n".join(imports), "\n".join(constants), *kernels, graph]
        empty = {name: np.empty(end.shape, DTYPES[end.element])
                 for (_, name), end in zip(self.ports, self.ends) if not end.size}
        return Program("\n\n".join(filter(None, sections)) + "\n", self.weights, empty)


def write_program(inputs: Sequence[Node], outputs: Sequence[tuple[str, Tensor]],
                  weights_file: str) -> Program:
    return _Writer(inputs, outputs, weights_file).write()
