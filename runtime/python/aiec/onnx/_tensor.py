"""What a model becomes on its way to source: nodes that store arrays, and tensors that view them.

A tensor is a strided view, as in NumPy, so a transpose, slice, broadcast, padding or reshape
computes nothing, and ends as the access pattern of a connection. That also settles layouts: a
convolution stores its result with the channels last and gives a transposed view of it, which the
next one transposes back, and elementwise work runs in the order in which its operands are stored.
"""

import math
from dataclasses import dataclass, field
from typing import Any, Iterable, Mapping, NamedTuple, Optional, Sequence, Union

import numpy as np

from .._elements import DTYPES, Array

MAX_AXES, MAX_ELEMENTS = 8, 2**31 - 1
Shape = tuple[int, ...]


class Input(NamedTuple):
    """A port of the model."""


class Constant(NamedTuple):
    value: Array  # of `held_dtype`
    # If it was dequantised: the integers less their zero point, and their scales, in its shape.
    quantised: Optional[tuple[Array, Array]] = None
    limits: Optional[tuple[int, int]] = None  # of 4-bit integers, which are held as bytes


class Copy(NamedTuple):
    """Its argument's elements in order, under the node's shape."""


class Concat(NamedTuple):
    axis: int


class Map(NamedTuple):
    """A function of `_functions.py`, on each element or else on each run of `row` elements."""

    function: str
    row: Optional[int] = None


class Call(NamedTuple):
    """An entry of the library, as in "nn.conv", or a kernel whose text follows its name."""

    name: str
    generics: Mapping[str, Any]
    ports: tuple[str, ...] = ("x",)  # one for each argument
    parameters: Mapping[str, Any] = {}
    result: str = "y"
    text: str = ""
    # If the kernel is called through a graph: what follows that graph's name, with {} for its own.
    graph_text: str = ""


Operation = Union[Input, Constant, Copy, Concat, Map, Call]


@dataclass(eq=False)
class Node:
    """An array in C order. Only the order of its arguments' elements matters, not their shapes."""

    operation: Operation
    element: str
    shape: Shape
    arguments: tuple["Tensor", ...] = field(default=(), repr=False)
    label: str = ""  # what the model calls it

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def applies(self, function: str) -> bool:
        return isinstance(self.operation, Map) and self.operation.function == function


class Loop(NamedTuple):
    trips: int
    axis: Optional[int]  # of the node; None repeats
    step: int


def held_dtype(element: str) -> "np.dtype[Any]":
    """NumPy has no bf16, so its values are held as float32."""
    return DTYPES["f32" if element == "bf16" else element]


def merged(loops: Iterable[Loop]) -> list[Loop]:
    """The same walk in the fewest loops."""
    result: list[Loop] = []
    for loop in loops:
        if result and result[-1][1:] == (loop.axis, loop.step * loop.trips):
            result[-1] = loop._replace(trips=result[-1].trips * loop.trips)
        elif loop.trips != 1:
            result.append(loop)
    return result


def _regrouped(loops: list[Loop], shape: Shape) -> Optional[tuple[tuple[Loop, ...], ...]]:
    """None if an axis would end part of the way through a trip."""
    axes = []
    for length in shape:
        taken = []
        while length > 1:
            loop = loops.pop(0)
            if loop.trips > length and loop.trips % length == 0:
                rest = loop.trips // length
                loops.insert(0, loop._replace(trips=rest))
                loop = Loop(length, loop.axis, loop.step * rest)
            if length % loop.trips:
                return None
            taken.append(loop)
            length //= loop.trips
        axes.append(tuple(taken))
    return tuple(axes)


def _replaced(items: Sequence[Any], at: int, *new: Any) -> tuple[Any, ...]:
    return (*items[:at], *new, *items[at + 1:])


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


@dataclass(frozen=True)
class Tensor:
    node: Node
    axes: tuple[tuple[Loop, ...], ...]  # the loops of each axis, slowest first
    start: Shape  # the index of its first element in the node
    padding: Optional[str] = None  # "zero" or "edge", if it may leave the node

    @property
    def element(self) -> str:
        return self.node.element

    @property
    def shape(self) -> Shape:
        return tuple(math.prod(loop.trips for loop in axis) for axis in self.axes)

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def loops(self) -> list[Loop]:
        return merged(loop for axis in self.axes for loop in axis)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.node.operation, Constant)

    def _stride(self, loop: Loop) -> int:
        return 0 if loop.axis is None else loop.step * math.prod(self.node.shape[loop.axis + 1:])

    @property
    def strides(self) -> list[tuple[int, int]]:
        """The count of each loop, and how many elements it steps, as if the node were flat."""
        flat = merged(Loop(loop.trips, 0, self._stride(loop)) for loop in self.loops)
        return [(loop.trips, loop.step) for loop in flat]

    def repeats_each(self, times: int) -> bool:
        """Whether it is all of the node in order, with each element `times` over."""
        expected = [loop for loop in ((self.node.size, 1), (times, 0)) if loop[0] > 1]
        return not self.padding and not any(self.start) and self.strides == expected

    @property
    def is_whole(self) -> bool:
        return self.repeats_each(1)

    def memory_order(self) -> list[int]:
        """The axes from the longest stride to the shortest. One that repeats keeps its place."""
        strides = [min((abs(self._stride(loop)) for loop in merged(axis) if loop.step), default=0)
                   for axis in self.axes]
        moving = iter(sorted((axis for axis in range(self.rank) if strides[axis]),
                             key=lambda axis: -strides[axis]))
        return [next(moving) if strides[axis] else axis for axis in range(self.rank)]

    def view_of(self, array: Array) -> Array:
        """The same view of an array that has the node's shape."""
        if not self.size:
            return np.zeros(self.shape, array.dtype)
        loops, start = self.loops, self.start
        if self.padding:
            reach = [[loop.step * (loop.trips - 1) for loop in loops if loop.axis == axis]
                     for axis in range(array.ndim)]
            widths = [(max(0, -first - sum(min(0, move) for move in moves)),
                       max(0, first + sum(max(0, move) for move in moves) + 1 - length))
                      for first, moves, length in zip(start, reach, array.shape)]
            array = (np.pad(array, widths, "edge") if self.padding == "edge"
                     else np.pad(array, widths))
            start = tuple(first + before for first, (before, _) in zip(start, widths))
        strides = [0 if loop.axis is None else loop.step * array.strides[loop.axis]
                   for loop in loops]
        corner: Any = (*(slice(index, None) for index in start), ...)
        return np.lib.stride_tricks.as_strided(array[corner], [loop.trips for loop in loops],
                                               strides, writeable=False).reshape(self.shape)

    def array(self) -> Array:
        if not isinstance(self.node.operation, Constant):
            raise ValueError("a shape depends on the data, but every size must be known when the "
                             "model is compiled")
        return self.view_of(self.node.operation.value)

    def stored(self, shape: Shape) -> "Tensor":
        """Its elements as the whole of a node of this shape."""
        operation = self.node.operation
        if self.is_whole and self.node.shape == shape:
            return whole(self.node)
        if not isinstance(operation, Constant):
            return make(Copy(), self.element, shape, self)
        parts = operation.quantised and (self.view_of(operation.quantised[0]).reshape(shape),
                                         self.view_of(operation.quantised[1]).reshape(shape))
        return whole(Node(Constant(self.array().reshape(shape), parts), self.element, shape,
                          label=self.node.label))

    def _simplified(self) -> "Tensor":
        """The same elements, with one loop over all of an axis of the node for each axis."""
        order = self.memory_order()
        ordered = self.transpose(order)
        return ordered.stored(ordered.shape).transpose(inverse(order))

    def transpose(self, order: Sequence[int]) -> "Tensor":
        if sorted(order) != list(range(self.rank)):
            raise ValueError(f"{list(order)} is no order of {self.rank} axes")
        return Tensor(self.node, tuple(self.axes[axis] for axis in order), self.start, self.padding)

    def move(self, axis: int, to: int) -> "Tensor":
        order = [other for other in range(self.rank) if other != axis % self.rank]
        order.insert(to % self.rank, axis % self.rank)
        return self.transpose(order)

    def reshape(self, *shape: int) -> "Tensor":
        if shape.count(-1) == 1 and math.prod(shape):
            shape = _replaced(shape, shape.index(-1), self.size // -math.prod(shape))
        if math.prod(shape) != self.size or min(shape, default=0) < 0:
            raise ValueError(f"cannot reshape {list(self.shape)} to {list(shape)}")
        if not self.size:
            return constant(np.zeros(shape), self.element)
        axes = _regrouped(self.loops, shape)
        if axes is None:
            return self.stored(shape)
        return Tensor(self.node, axes, self.start, self.padding)

    def unsqueeze(self, axis: int) -> "Tensor":
        axis %= self.rank + 1
        return self.reshape(*self.shape[:axis], 1, *self.shape[axis:])

    def broadcast(self, shape: Sequence[int]) -> "Tensor":
        if np.broadcast_shapes(self.shape, tuple(shape)) != tuple(shape):
            raise ValueError(f"cannot broadcast {list(self.shape)} to {list(shape)}")
        check_size(shape)
        if 0 in shape:
            return constant(np.zeros(shape), self.element)
        own = self.reshape(*[1] * (len(shape) - self.rank), *self.shape)
        axes = tuple(axis if has == wanted else (Loop(wanted, None, 0),)
                     for axis, has, wanted in zip(own.axes, own.shape, shape))
        return Tensor(own.node, axes, own.start, own.padding)

    def walk(self, axis: int, first: int, *steps: tuple[int, int]) -> "Tensor":
        """In place of `axis`, an axis for each count and step, from the index `first`."""
        axis %= self.rank
        counts = [count for count, _ in steps]
        if min(counts, default=1) < 1:
            return constant(np.zeros(_replaced(self.shape, axis, *counts)), self.element)
        if first == 0 and steps == ((self.shape[axis], 1),):
            return self
        loops = merged(self.axes[axis])
        if len(loops) > 1:
            return self._simplified().walk(axis, first, *steps)
        along, step = loops[0][1:] if loops else (None, 0)
        new = [(Loop(count, along, step * times),) for count, times in steps]
        start = self.start if along is None else _replaced(self.start, along,
                                                           self.start[along] + first * step)
        return Tensor(self.node, _replaced(self.axes, axis, *new), start, self.padding)

    def slice(self, axis: int, first: int, count: int, step: int = 1) -> "Tensor":
        return self.walk(axis, first, (count, step))

    def pad(self, axis: int, before: int, after: int, padding: str = "zero") -> "Tensor":
        """A negative width cuts."""
        axis %= self.rank
        length = self.shape[axis]
        if before <= 0 and after <= 0:
            return self.slice(axis, -before, length + before + after)
        check_size(_replaced(self.shape, axis, before + length + after))
        loops = merged(self.axes[axis]) or self.axes[axis]
        along = loops[0].axis if len(loops) == 1 else None
        # Padding lies outside the node, so this axis must be all that moves along one of the node.
        if (along is None or loops[0] != (self.node.shape[along], along, 1) or self.start[along]
                or any(loop.axis == along for other in _replaced(self.axes, axis)
                       for loop in merged(other))
                or self.padding not in (None, padding)):
            return self._simplified().pad(axis, before, after, padding)
        axes = _replaced(self.axes, axis, (Loop(before + length + after, along, 1),))
        return Tensor(self.node, axes, _replaced(self.start, along, -before), padding)

    def once(self) -> "Tensor":
        """Without its repeats, as one axis for each loop."""
        axes = tuple((loop,) for loop in self.loops if loop.step)
        return Tensor(self.node, axes, self.start, self.padding)


@dataclass(frozen=True)
class TensorSequence:
    """ONNX's sequence. It exists only while the model is translated."""

    items: Sequence[Tensor]


def check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise ValueError(f"an array of {list(shape)} has more than {MAX_ELEMENTS} elements")


def whole(node: Node) -> Tensor:
    axes = tuple((Loop(length, axis, 1),) for axis, length in enumerate(node.shape))
    return Tensor(node, axes, (0,) * len(node.shape))


def constant(value: Any, element: str) -> Tensor:
    array = np.asarray(value, held_dtype(element))
    return whole(Node(Constant(array), element, array.shape))


def origin(tensor: Tensor) -> Tensor:
    """The same elements in order, without copies that only give them another shape."""
    while isinstance(tensor.node.operation, Copy) and tensor.is_whole:
        tensor = tensor.node.arguments[0]
    return tensor


def make(operation: Operation, element: str, shape: Sequence[int], *arguments: Tensor) -> Tensor:
    check_size(shape)
    if 0 in shape:
        return constant(np.zeros(shape), element)
    if not all(argument.size for argument in arguments):
        raise ValueError("an operand has no elements")
    return whole(Node(operation, element, tuple(shape), tuple(map(origin, arguments))))


def in_order(results: Iterable[Tensor]) -> list[Node]:
    """The nodes that these need, each after its arguments."""
    done: dict[Node, None] = {}
    pending = [result.node for result in results][::-1]
    while pending:
        missing = [used.node for used in pending[-1].arguments if used.node not in done]
        if missing:
            pending += missing[::-1]
        else:
            done[pending.pop()] = None
    return list(done)
