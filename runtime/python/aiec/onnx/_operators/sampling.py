"""Pictures that are read or written at computed places: GridSample, AffineGrid and Col2Im."""

import functools
import itertools
import math
from typing import Any, Optional

import numpy as np

from .._algebra import add, apply, cast, clip, integers, mul, sub, where, working_element
from .._indexing import flat_index, scatter, take
from .._layers import matmul
from .._tensor import Tensor, check_size, constant
from .layers import geometry_of
from .table import OPERATORS, operator

_CUBIC = -0.75


def _taps(position: Tensor, mode: str) -> list[tuple[Tensor, Optional[Tensor]]]:
    """Whole places around a position, with their weights."""
    if mode == "nearest":
        return [(apply("round", position), None)]
    below = apply("floor", position)
    past = sub(position, below)
    short = sub(1, past)
    if mode in ("linear", "bilinear"):
        return [(below, short), (add(below, 1), past)]
    if mode not in ("cubic", "bicubic"):
        raise ValueError(f"there is no mode {mode!a}")

    def near(d: Tensor) -> Tensor:
        return add(mul(mul(sub(mul(d, _CUBIC + 2), _CUBIC + 3), d), d), 1)

    both = mul(mul(past, short), _CUBIC)
    weights = (mul(both, short), near(past), near(short), mul(both, past))
    return [(add(below, step), weight) for step, weight in enumerate(weights, -1)]


def _coordinate(place: Tensor, length: int, padding: str, align_corners: int) -> Tensor:
    """`length` stands for a place that holds zero."""
    at = cast(place, "i64")
    if padding == "zeros":
        return where(apply("less", at, 0), length, at)
    if padding == "border":
        return clip(at, 0, length - 1)
    if padding != "reflection":
        raise ValueError(f"there is no padding_mode {padding!a}")
    period = max(2 * (length - align_corners), 1)
    at = OPERATORS["Mod"](at, constant(period, "i64"))
    return where(apply("less", at, length), at, sub(period - 1 + align_corners, at))


@operator("GridSample")
def _grid_sample(x: Tensor, grid: Tensor, *, mode: str = "linear", padding_mode: str = "zeros",
                 align_corners: int = 0) -> Tensor:
    (batch, channels, *lengths), wide = x.shape, working_element(x.element)
    if (grid.rank, grid.shape[0], grid.shape[-1]) != (x.rank, batch, len(lengths)):
        raise ValueError(f"a grid of {list(grid.shape)} doesn't suit an input of {list(x.shape)}")
    pixels = cast(x, wide).move(1, -1).reshape(-1, channels).pad(0, 0, 1)
    pixels = pixels.stored(pixels.shape)
    axes = []
    for axis, length in enumerate(lengths):
        given = cast(grid.walk(-1, len(lengths) - 1 - axis), wide)
        position = sub(mul(add(given, 1), (length - align_corners) / 2), (1 - align_corners) / 2)
        axes.append([(_coordinate(place, length, padding_mode, align_corners), weight)
                     for place, weight in _taps(position, mode)])
    picture = constant(np.arange(batch), "i64").reshape(-1, *[1] * len(lengths))
    terms = []
    for corner in itertools.product(*axes):
        at = flat_index([picture, *(place for place, _ in corner)], (batch, *lengths))
        weights = [weight.unsqueeze(-1) for _, weight in corner if weight]
        terms.append(functools.reduce(mul, [*weights, take(pixels, at, 0)]))
    return cast(functools.reduce(add, terms), x.element).move(-1, 1)


@operator("AffineGrid")
def _affine_grid(theta: Tensor, size: Tensor, *, align_corners: int = 0) -> Tensor:
    batch, _, *lengths = integers(size)
    check_size([*lengths, len(lengths) + 1])
    ramps = [np.linspace(-1, 1, length) * (1 if align_corners else 1 - 1 / length)
             for length in lengths]
    points = np.stack([*np.meshgrid(*ramps, indexing="ij")[::-1], np.ones(lengths)], -1)
    rows = constant(points, theta.element).reshape(math.prod(lengths), -1)
    return matmul(rows, theta.move(1, 2)).reshape(batch, *lengths, len(lengths))


@operator("Col2Im")
def _columns_to_picture(x: Tensor, image_shape: Tensor, block_shape: Tensor,
                        **attributes: Any) -> Tensor:
    """What falls on the padding is added to one more row, which is then left out."""
    lengths, block = integers(image_shape), integers(block_shape)
    check_size(lengths)
    count = math.prod(lengths)
    places = constant(np.arange(count), "i64").reshape(1, 1, *lengths)
    at = geometry_of(places, block, **attributes).windows(places, count)
    columns = x.reshape(-1, math.prod(block), x.shape[2]).transpose([2, 1, 0])
    zeros = constant(0, x.element).broadcast((count + 1, columns.shape[2]))
    sums = scatter(zeros, count + 1, at, columns, "add")
    return sums.slice(0, 0, count).move(0, 1).reshape(x.shape[0], -1, *lengths)
