"""Operators that make, arrange and choose elements. Most are views, and compute nothing."""

import math
from typing import Any, Optional

import numpy as np

from .._algebra import (Operand, add, apply, axis_of, cast, concat, converted, integers, pad_with,
                        sub, uniform, where)
from .._indexing import element_index, flat_index, scatter, take
from .._protos import element_of
from .._tensor import Call, Tensor, check_size, constant, make
from .table import OPERATORS, operator

OPERATORS.update({
    "Identity": lambda x: x,
    "Size": lambda x: constant(x.size, "i64"),
    "Shape": lambda x, start=0, end=None: constant(x.shape[start:end], "i64"),
    "Concat": lambda *parts, axis: concat(parts, axis),
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:])),
    "Expand": lambda x, shape: x.broadcast(np.broadcast_shapes(x.shape, tuple(integers(shape)))),
    "Transpose": lambda x, perm=None: x.transpose(perm or range(x.rank)[::-1]),
    "Gather": lambda x, indices, axis=0: take(x, indices, axis_of(axis, x.rank)),
})


@operator("Constant")
def _constant(*, value: Optional[Tensor] = None, value_float: Any = None, value_floats: Any = None,
              value_int: Any = None, value_ints: Any = None) -> Tensor:
    if value:
        return value
    if value_float is not None or value_floats is not None:
        return constant(value_floats if value_float is None else value_float, "f32")
    return constant(value_ints if value_int is None else value_int, "i64")


@operator("ConstantOfShape")
def _constant_of_shape(shape: Tensor, *, value: Optional[Tensor] = None) -> Tensor:
    return (value or constant(0, "f32")).reshape().broadcast(integers(shape))


@operator("Range")
def _range(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    first, end, step = (each.array().item() for each in (start, limit, delta))
    count = max(-int((first - end) // step), 0)
    check_size([count])
    return constant(converted(first + np.arange(count) * step, start.element), start.element)


@operator("EyeLike")
def _eye_like(x: Tensor, *, dtype: Optional[int] = None, k: int = 0) -> Tensor:
    return constant(np.eye(x.shape[0], x.shape[1], k), element_of(dtype) if dtype else x.element)


_INFERENCE_ONLY = """<T, N>(in x: T[N], in drops: bool, out y: T[N]) {
    assert(!drops, "Dropout is in training mode; only inference is supported");
    y = x;
}"""


@operator("Dropout")
def _dropout(x: Tensor, ratio: Operand = 0.5, training_mode: Optional[Tensor] = None, *,
             seed: int = 0, opset: int) -> tuple[Tensor, Tensor]:
    mask = constant(1, x.element if opset < 10 else "bool").broadcast(x.shape)
    if not training_mode or uniform(training_mode) == 0:
        return x, mask
    drops = (apply("and", training_mode, apply("unequal", ratio, 0)) if isinstance(ratio, Tensor)
             else training_mode)
    if drops.is_constant and drops.array().any():
        raise ValueError("it is in training mode; export the model for inference")
    kernel = Call("inference_only", {"T": x.element, "N": x.size}, ("x", "drops"),
                  text=_INFERENCE_ONLY)
    return make(kernel, x.element, x.shape, x, drops), mask


@operator("Reshape")
def _reshape(x: Tensor, shape: Any, *, allowzero: int = 0) -> Tensor:
    return x.reshape(*(length if length or allowzero else x.shape[axis]
                       for axis, length in enumerate(integers(shape))))


@operator("Squeeze")
def _squeeze(x: Tensor, axes: Any = None) -> Tensor:
    chosen = ({axis_of(axis, x.rank) for axis in integers(axes or [])}
              or {axis for axis, length in enumerate(x.shape) if length == 1})
    return x.reshape(*(length for axis, length in enumerate(x.shape) if axis not in chosen))


@operator("Unsqueeze")
def _unsqueeze(x: Tensor, axes: Any) -> Tensor:
    rank = x.rank + len(integers(axes))
    for axis in sorted(axis_of(axis, rank) for axis in integers(axes)):
        x = x.unsqueeze(axis)
    return x


@operator("Slice")
def _slice(x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    count = len(integers(starts))
    settings = (starts, ends, axes or range(count), steps or [1] * count)
    for start, end, axis, step in zip(*map(integers, settings)):
        length = x.shape[axis_of(axis, x.rank)]
        taken = range(length)[max(start, -length):end:step]
        x = x.slice(axis, taken.start, len(taken), step if len(taken) > 1 else 1)
    return x


@operator("Split")
def _split(x: Tensor, split: Any = None, *, axis: int = 0, num_outputs: int = 0, outputs: int
           ) -> list[Tensor]:
    length = x.shape[axis_of(axis, x.rank)]
    even = -(-length // outputs)
    lengths = integers(split or []) or [min(even, length - even * at) for at in range(outputs)]
    if sum(lengths) != length or min(lengths) < 0:
        raise ValueError(f"parts of {lengths} don't make {length}")
    return [x.slice(axis, sum(lengths[:at]), count) for at, count in enumerate(lengths)]


@operator("Tile")
def _tile(x: Tensor, repeats: Tensor) -> Tensor:
    pairs = list(zip(integers(repeats), x.shape))
    spread = x.reshape(*(each for _, length in pairs for each in (1, length)))
    repeated = spread.broadcast([each for pair in pairs for each in pair])
    return repeated.reshape(*map(math.prod, pairs))


def _pad_from_inside(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    """As runs of the axis itself, forwards or backwards."""
    x = x.pad(axis, min(before, 0), min(after, 0))
    places = np.arange(x.shape[axis])
    widths = (max(before, 0), max(after, 0))
    places = np.pad(places, widths, "wrap") if mode == "wrap" else np.pad(places, widths, "reflect")
    runs = np.split(places, [widths[0], len(places) - widths[1]])
    return concat([take(x, constant(run, "i64"), axis) for run in runs], axis)


@operator("Pad")
def _pad(x: Tensor, pads: Any, value: Optional[Operand] = None, axes: Any = None, *,
         mode: str = "constant") -> Tensor:
    chosen, widths = integers(axes or range(x.rank)), integers(pads)
    if len(widths) != 2 * len(chosen) or mode not in ("constant", "edge", "reflect", "wrap"):
        raise ValueError(f"cannot pad {len(chosen)} axes by {widths} in the mode {mode!a}")
    for axis, before, after in zip(chosen, widths, widths[len(chosen):]):
        axis = axis_of(axis, x.rank)
        if mode == "constant":
            x = pad_with(x, axis, before, after, value or 0)
        elif mode == "edge":
            x = x.pad(axis, min(before, 0), min(after, 0))
            x = x.pad(axis, max(before, 0), max(after, 0), "edge")
        else:
            x = _pad_from_inside(x, axis, before, after, mode)
    return x


@operator("DepthToSpace")
def _depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    batch, _, height, width = x.shape
    blocks = (x.reshape(batch, blocksize, blocksize, -1, height, width).move(3, 1) if mode == "DCR"
              else x.reshape(batch, -1, blocksize, blocksize, height, width))
    return blocks.transpose([0, 1, 4, 2, 5, 3]).reshape(batch, -1, height * blocksize,
                                                        width * blocksize)


@operator("SpaceToDepth")
def _space_to_depth(x: Tensor, *, blocksize: int) -> Tensor:
    batch, channels, height, width = x.shape[:2] + tuple(each // blocksize for each in x.shape[2:])
    blocks = x.reshape(batch, channels, height, blocksize, width, blocksize)
    return blocks.transpose([0, 3, 5, 1, 2, 4]).reshape(batch, -1, height, width)


@operator("ReverseSequence")
def _reverse_sequence(x: Tensor, lengths: Tensor, *, batch_axis: int = 1,
                      time_axis: int = 0) -> Tensor:
    x = x.move(batch_axis, 0)
    steps, lengths = constant(np.arange(x.shape[1])[:, None], "i64"), lengths.reshape(-1, 1, 1)
    at = where(apply("less", steps, lengths), sub(sub(lengths, 1), steps), steps)
    return _gather_nd(x, at, batch_dims=1).move(0, batch_axis)


@operator("Trilu")
def _trilu(x: Tensor, k: Optional[Tensor] = None, *, upper: int = 1) -> Tensor:
    rows, columns = np.indices(x.shape[-2:])
    pair = [constant(columns - rows, "i64"), k.reshape() if k else constant(0, "i64")]
    return where(apply("at_most", *pair[::-1 if upper else 1]), x, 0)


@operator("OneHot")
def _one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, axis: int = -1) -> Tensor:
    count = integers(depth)[0]
    at = cast(indices, "i64").unsqueeze(-1)
    at = where(apply("less", at, 0), add(at, count), at)
    is_on = apply("equal", at, constant(np.arange(count), "i64"))
    return where(is_on, values.walk(0, 1), values.walk(0, 0)).move(-1, axis_of(axis, at.rank))


@operator("GatherElements")
def _gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return take(x.reshape(-1), element_index(x, indices, axis_of(axis, x.rank)), 0)


def _row_index(x: Tensor, indices: Tensor, batch_dims: int) -> tuple[int, Tensor]:
    """How many rows the coordinates in the last axis of `indices` can address, and theirs."""
    grid = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    coordinates = [*(constant(each, "i64") for each in grid),
                   *(indices.walk(-1, at) for at in range(indices.shape[-1]))]
    rows = x.shape[:len(coordinates)]
    return math.prod(rows), flat_index(coordinates, rows)


@operator("GatherND")
def _gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    rows, at = _row_index(x, indices, batch_dims)
    return take(x.reshape(rows, *x.shape[batch_dims + indices.shape[-1]:]), at, 0)


@operator("ScatterND")
def _scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    return scatter(x, *_row_index(x, indices, 0), updates, reduction)


@operator("ScatterElements", "Scatter")
def _scatter_elements(x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0,
                      reduction: str = "none") -> Tensor:
    return scatter(x, x.size, element_index(x, indices, axis_of(axis, x.rank)), updates, reduction)
