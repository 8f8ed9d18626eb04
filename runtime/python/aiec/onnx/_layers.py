"""Matrix products, convolutions and pools, on the standard library.

With constant weights a layer is one entry of std.nn, which packs them once and can take an
epilogue. Otherwise it is written with sliding views, `linalg.matmul` and reductions.
"""

import math
from typing import Any, NamedTuple, Optional, Sequence

import numpy as np

from .._elements import Array, is_float
from ._algebra import cast, converted, div, lowest, mul, pad_with, reduce, sub, working_element
from ._quantised import Quantised, as_quantised
from ._tensor import Call, Constant, Tensor, constant, held_dtype, make

_WIDEST_BYTE = 255  # less its zero point


class Geometry(NamedTuple):
    """Of the windows of a convolution or a pool. Each has a number for each axis of the picture."""

    kernel: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    before: Sequence[int]
    after: Sequence[int]
    ceil: bool = False

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * dilation + 1 for size, dilation in zip(self.kernel, self.dilations)]

    def counts(self, x: Tensor) -> list[int]:
        counts = []
        for length, span, stride, before, after in zip(x.shape[2:], self.spans, self.strides,
                                                       self.before, self.after):
            count = (before + length + after - span + (stride - 1) * self.ceil) // stride + 1
            counts.append(count - (self.ceil and (count - 1) * stride >= before + length))
        if min(counts) < 1:
            raise ValueError(f"a kernel of {list(self.kernel)} doesn't fit {list(x.shape)}")
        return counts

    def generics(self, x: Tensor) -> dict[str, Any]:
        """For std.nn, where one axis is a picture of one row."""
        def pair(values: Sequence[int], missing: int = 1) -> list[int]:
            return [missing, *values][-2:]

        height, width = pair(x.shape[2:])
        return {"BATCH": x.shape[0], "HEIGHT": height, "WIDTH": width, "KERNEL": pair(self.kernel),
                "STRIDE": pair(self.strides), "PADDING": pair(self.before, 0) + pair(self.after, 0),
                **({"DILATION": pair(self.dilations)} if max(self.dilations) > 1 else {}),
                **({"CEIL": True} if self.ceil else {})}

    def windows(self, x: Tensor, fill: float, beyond: Optional[float] = None) -> Tensor:
        """[batch, channels, *counts, *kernel]. `beyond` fills what `ceil` adds to the padding."""
        counts, rank = self.counts(x), len(self.kernel)
        for each in range(rank):
            x = pad_with(x, 2 + each, self.before[each], self.after[each], fill)
            more = (counts[each] - 1) * self.strides[each] + self.spans[each] - x.shape[2 + each]
            x = pad_with(x, 2 + each, 0, max(more, 0), fill if beyond is None else beyond)
        for each in range(rank):
            x = x.walk(2 + each, 0, (counts[each], self.strides[each]),
                       (self.kernel[each], self.dilations[each])).move(3 + each, -1)
        return x


def _integer_weights(w: Tensor) -> Optional[tuple[Array, Array]]:
    """Of weights that were dequantised with a scale for each entry of the last axis.

    None if their sums might not leave room in i32 for a bias.
    """
    if not isinstance(w.node.operation, Constant) or not w.node.operation.quantised:
        return None
    values, scales = map(w.view_of, w.node.operation.quantised)
    scale = scales.max(tuple(range(w.rank - 1)))
    is_per_channel = ((scales == scale) | (values == 0)).all()
    largest = abs(values).sum(tuple(range(w.rank - 1)), np.int64).max() * _WIDEST_BYTE
    return (values, scale) if is_per_channel and scale.min() > 0 and largest < 2**30 else None


def _integer_layer(name: str, generics: dict[str, Any], x: Quantised, w: Array, scale: Array,
                   element: str, shape: Sequence[int]) -> Tensor:
    weight = "i8" if -128 <= w.min() and w.max() <= 127 else "i16"
    # ONNX's integer operators may wrap. Other sums are known to fit, so need no second check.
    generics = {"T": x.values.element, "Y": element, **generics, "WRAP": True}
    if weight != "i8":
        generics["W"] = weight
    if name == "conv" and not x.zero_point:
        generics["HAS_ZERO_POINT"] = False
    parameters = {"w": constant(w, weight), "x_zero_point": x.zero_point}
    if element == "f32":
        parameters["scale"] = constant(np.float32(x.scale) * scale, "f32")
    return make(Call(f"nn.q{name}", generics, parameters=parameters), element, shape, x.values)


def _layer(name: str, generics: dict[str, Any], x: Tensor, w: Tensor,
           shape: Sequence[int]) -> Tensor:
    """nn.conv or nn.linear, or their quantised forms, on operands in the layouts of those."""
    if not is_float(x.element):
        return _integer_layer(name, generics, Quantised(x, 1, 0), w.array(), np.ones(1), "i32",
                              shape)
    quantised, weights = as_quantised(x), _integer_weights(w)
    if quantised and weights:
        return _integer_layer(name, generics, quantised, *weights, "f32", shape)
    return make(Call(f"nn.{name}", {"T": x.element, **generics}, parameters={"w": w}), x.element,
                shape, x)


def _takes_layer(x: Tensor, w: Tensor) -> bool:
    return w.is_constant and (is_float(x.element) or x.element in ("u8", "i8"))


def centred(values: Tensor, zero_point: Optional[Tensor]) -> Tensor:
    return sub(cast(values, "i16"), cast(zero_point, "i16") if zero_point else 0)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`numpy.matmul`, but integers of 8 and 16 bits give i32."""
    if a.rank == 1 or b.rank == 1:
        result = matmul(a.unsqueeze(0) if a.rank == 1 else a, b.unsqueeze(1) if b.rank == 1 else b)
        return result.reshape(*result.shape[:-2], *a.shape[-2:-1], *b.shape[1:][-1:])
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    if b.shape[-2] != depth:
        raise ValueError(f"cannot multiply {list(a.shape)} by {list(b.shape)}")
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, rows, columns)
    element = "i32" if a.element in ("u8", "i8", "i16") else a.element
    if a.is_constant and b.is_constant:
        wide = held_dtype(working_element(element) if is_float(element) else element)
        return constant(converted(a.array().astype(wide) @ b.array().astype(wide), element),
                        element)
    if b.size == depth * columns and _takes_layer(a, b):
        sizes = {"ROWS": a.size // depth, "IN": depth, "OUT": columns}
        return _layer("linear", sizes, a, b.reshape(depth, columns), shape)
    if not is_float(element) and element == a.element:
        return reduce("sum", mul(a.unsqueeze(-1), b.unsqueeze(-3)), [-2]).reshape(*shape)
    left, right = as_quantised(a), as_quantised(b)
    if left and right and depth * _WIDEST_BYTE**2 < 2**31:
        sums = matmul(*(centred(each.values, constant(each.zero_point, "i16"))
                        for each in (left, right)))
        return mul(cast(sums, "f32"), left.scale * right.scale)
    if b.size == depth * columns:
        batch, rows, a, b = (), a.size // depth, a.reshape(-1, depth), b.reshape(depth, columns)
    total = working_element(element) if is_float(element) else element
    generics = {"T": b.element, "ACC": total, "M": rows, "K": depth, "N": columns}
    return cast(make(Call("linalg.matmul", generics, ("a", "b"), result="c"), total, shape,
                     cast(a, b.element).broadcast((*batch, rows, depth)),
                     b.broadcast((*batch, depth, columns))), element)


def convolve(x: Tensor, w: Tensor, geometry: Geometry, groups: int) -> Tensor:
    """ONNX's Conv, with no bias. Integers give i32."""
    (batch, channels), filters, rank = x.shape[:2], w.shape[0], len(geometry.kernel)
    if groups < 1 or channels != w.shape[1] * groups or filters % groups:
        raise ValueError(f"weights of {list(w.shape)} in {groups} groups don't match an input of "
                         f"{list(x.shape)}")
    counts = geometry.counts(x)
    if rank <= 2 and _takes_layer(x, w) and not x.is_constant:
        generics = geometry.generics(x)
        generics.update(IN=channels, OUT=filters, **({"GROUPS": groups} if groups > 1 else {}))
        w = w.move(1, -1).move(0, -1).reshape(*generics["KERNEL"], -1, filters)
        return _layer("conv", generics, x.move(1, -1), w, (batch, *counts, filters)).move(-1, 1)
    patches = geometry.windows(x, 0).reshape(batch, groups, -1, math.prod(counts),
                                             math.prod(geometry.kernel))
    rows = patches.move(3, 2).reshape(batch, groups, math.prod(counts), -1)
    result = matmul(rows, w.reshape(groups, filters // groups, -1).move(1, 2))
    return result.move(3, 2).reshape(batch, filters, *counts)


def _pool(name: str, x: Tensor, geometry: Geometry, **more: Any) -> Tensor:
    generics = {"T": x.element, **geometry.generics(x), "CHANNELS": x.shape[1], **more}
    return make(Call(name, generics), x.element, (x.shape[0], *geometry.counts(x), x.shape[1]),
                x.move(1, -1)).move(-1, 1)


def _over_windows(kind: str, windows: Tensor, rank: int) -> Tensor:
    shape = windows.shape[:-rank]
    return reduce(kind, windows.reshape(*shape, -1), [-1]).reshape(*shape)


def max_pool(x: Tensor, geometry: Geometry) -> Tensor:
    quantised, rank = as_quantised(x), len(geometry.kernel)
    if quantised:
        return quantised.with_values(max_pool(quantised.values, geometry))
    if rank <= 2:
        return _pool("nn.max_pool", x, geometry)
    return _over_windows("max", geometry.windows(x, lowest(x.element)), rank)


def average_pool(x: Tensor, geometry: Geometry, counts_padding: bool) -> Tensor:
    rank = len(geometry.kernel)
    if rank <= 2:
        return _pool("nn.avg_pool", x, geometry,
                     **({"COUNT_PADDING": True} if counts_padding else {}))
    ones = constant(1, x.element).broadcast((1, 1, *x.shape[2:]))
    return div(_over_windows("sum", geometry.windows(x, 0), rank),
               _over_windows("sum", geometry.windows(ones, counts_padding, 0), rank))


def transposed_convolve(x: Tensor, w: Tensor, geometry: Geometry, groups: int) -> Tensor:
    """ONNX's ConvTranspose, with no bias. The geometry's padding is cut from the result.

    Result `i * stride + r` is the sum over `t` of `x[i - t] * w[t * stride + r]`. So each `r` is a
    plain convolution with its own taps, and the results are interleaved. No zeros are multiplied.
    """
    rank, strides, spans = len(geometry.kernel), geometry.strides, geometry.spans
    taps = [-(-span // stride) for span, stride in zip(spans, strides)]
    w = w.reshape(groups, -1, *w.shape[1:]).move(2, 1)  # [group, filter, channel, *kernel]
    for each in range(rank):
        axis = 3 + each
        if geometry.dilations[each] > 1:
            spaced = w.unsqueeze(axis + 1).pad(axis + 1, 0, geometry.dilations[each] - 1)
            w = spaced.reshape(*w.shape[:axis], -1, *w.shape[axis + 1:])
        w = w.pad(axis, 0, taps[each] * strides[each] - w.shape[axis])
        w = w.walk(axis, (taps[each] - 1) * strides[each], (taps[each], -strides[each]),
                   (strides[each], 1)).move(axis + 1, 1)
        w = w.reshape(groups, -1, *w.shape[3:])
    border = [count - 1 for count in taps]
    plain = Geometry(taps, [1] * rank, [1] * rank, border, border)
    y = convolve(x, w.reshape(-1, *w.shape[2:]), plain, groups)
    counts = y.shape[2:]
    y = y.reshape(y.shape[0], groups, *strides[::-1], -1, *counts)
    places = [axis for each in range(rank) for axis in (3 + rank + each, 1 + rank - each)]
    y = y.transpose([0, 1, 2 + rank, *places]).reshape(
        y.shape[0], -1, *(count * stride for count, stride in zip(counts, strides)))
    for each in range(rank):
        end = (x.shape[2 + each] - 1) * strides[each] + spans[each] - geometry.after[each]
        y = y.pad(2 + each, -geometry.before[each], end - y.shape[2 + each])
    return y
