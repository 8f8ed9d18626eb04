"""Resize and Upsample, one axis at a time. The importer works out each result's taps and their
weights."""

import functools
import math
from typing import Any, Optional

import numpy as np

from ..._elements import Array, is_float
from .._algebra import add, apply, axis_of, cast, integers, mul, where, working_element
from .._indexing import take
from .._quantised import as_quantised
from .._tensor import Tensor, check_size, constant
from .table import operator

# Where a scale gives no whole size, ONNX aligns the corners of the size before it is rounded. These
# tools mean the size after, as PyTorch and ONNX Runtime compute it.
_ALIGN_ROUNDED_SIZES = ("pytorch", "onnx.quantize", "onnxruntime")


def _positions(mode: str, length: int, count: int, scale: float, start: float, end: float,
               producer: str) -> Array:
    """Of each result, along the input."""
    at, last = np.arange(count, dtype=np.float64), length - 1
    centred = (at + 0.5) / scale - 0.5
    aligned = count if producer.startswith(_ALIGN_ROUNDED_SIZES) else length * scale
    positions: Array = {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + (length - count / scale) / 2,
        "pytorch_half_pixel": centred * (count > 1),
        "align_corners": at * last / (aligned - 1) if count > 1 else at,
        "asymmetric": at / scale,
        "tf_half_pixel_for_nn": (at + 0.5) / scale,
        "tf_crop_and_resize": last * (start + (end - start) * (at / (count - 1) if count > 1
                                                               else at + 0.5)),
    }[mode]
    return positions


def _nearest(x: Tensor, axis: int, positions: Array, rounding: str) -> Tensor:
    length = x.shape[axis]
    # A position that is whole, or half way, must not be tipped by the rounding of the scale.
    positions = np.round(positions, 6)
    places = {"floor": np.floor(positions), "ceil": np.ceil(positions),
              "round_prefer_floor": np.ceil(positions - 0.5),
              "round_prefer_ceil": np.floor(positions + 0.5)}[rounding].clip(0, length - 1)
    # As rows, each place repeated is a pattern.
    indices = constant(places, "i64").reshape(math.gcd(length, len(places)), -1)
    return take(x, indices, axis).reshape(*x.shape[:axis], -1, *x.shape[axis + 1:])


def _weights(distances: Array, cubic: Optional[float]) -> Array:
    d = abs(distances)
    if cubic is None:
        return np.asarray(np.maximum(1 - d, 0))
    return np.where(d <= 1, ((cubic + 2) * d - cubic - 3) * d * d + 1,
                    cubic * (((d - 5) * d + 8) * d - 4) * (d < 2))


def _interpolated(x: Tensor, axis: int, positions: Array, cubic: Optional[float], stretch: float,
                  excludes_outside: bool) -> Tensor:
    reach, length = math.ceil((1 if cubic is None else 2) * stretch), x.shape[axis]
    places = np.floor(positions) + np.arange(1 - reach, reach + 1)[:, None]
    weights = _weights((places - positions) / stretch, cubic)
    if excludes_outside:
        weights *= (places >= 0) & (places < length)
    weights /= np.where(weights.any(0), weights.sum(0), 1)
    return functools.reduce(add, (
        mul(take(x, constant(tap.clip(0, length - 1), "i64"), axis),
            constant(weight, x.element).reshape(-1, *[1] * (x.rank - 1 - axis)))
        for tap, weight in zip(places, weights) if weight.any()))


def _resize(x: Tensor, roi: Optional[Tensor] = None, scales: Optional[Tensor] = None,
            sizes: Optional[Tensor] = None, *, mode: str = "nearest", axes: Any = None,
            coordinate_transformation_mode: str = "half_pixel",
            nearest_mode: str = "round_prefer_floor", cubic_coeff_a: float = -0.75,
            exclude_outside: int = 0, extrapolation_value: float = 0, antialias: int = 0,
            keep_aspect_ratio_policy: str = "stretch", producer: str = "") -> Tensor:
    chosen = [axis_of(axis, x.rank) for axis in axes or range(x.rank)]
    lengths = np.array([x.shape[axis] for axis in chosen])
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    starts, ends = (roi.array() if crops and roi and roi.size
                    else np.repeat([0, 1], len(chosen))).reshape(2, -1)
    if scales and scales.size:
        factors = scales.array().astype(np.float64)
        counts = np.floor(scales.array() * lengths.astype(np.float32))
    else:
        counts = np.array(integers(sizes))
        factors = counts / lengths
        if keep_aspect_ratio_policy != "stretch":
            factors[:] = {"not_larger": min, "not_smaller": max}[keep_aspect_ratio_policy](factors)
            counts = np.floor(factors * lengths + 0.5)
    check_size([int(count) for count in counts])
    if (counts == lengths).all() and not crops:  # whatever the scales, in PyTorch and ONNX Runtime
        return x
    quantised = as_quantised(x) if mode == "nearest" and not crops else None
    y = quantised.values if quantised else x if mode == "nearest" else cast(
        x, working_element(x.element))
    inside = constant(True, "bool")
    for at in np.argsort(factors, kind="stable"):
        axis, length, factor = chosen[at], int(lengths[at]), float(factors[at])
        if factor == 1 and (starts[at], ends[at]) == (0, 1):
            continue
        positions = _positions(coordinate_transformation_mode, length, int(counts[at]), factor,
                               starts[at], ends[at], producer)
        if mode == "nearest":
            y = _nearest(y, axis, positions, nearest_mode or ("floor" if factor >= 1 else "ceil"))
        else:
            y = _interpolated(y, axis, positions,
                              {"linear": None, "bilinear": None, "cubic": cubic_coeff_a}[mode],
                              max(1 / factor, 1) if antialias else 1, bool(exclude_outside))
        if crops:
            within = constant((positions >= 0) & (positions <= length - 1), "bool")
            inside = apply("and", inside, within.reshape(-1, *[1] * (x.rank - 1 - axis)))
    if quantised:
        return quantised.with_values(y)
    y = where(inside, y, extrapolation_value)
    return cast(
        apply("round", y) if is_float(y.element) and not is_float(x.element) else y, x.element)


@operator("Upsample")
def _upsample(x: Tensor, scales: Any, *, mode: str = "nearest") -> Tensor:
    return _resize(x, None, scales if isinstance(scales, Tensor) else constant(scales, "f32"),
                   mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode="")


@operator("Resize")
def _resize_of_any_opset(*inputs: Any, opset: int, producer: str, **attributes: Any) -> Tensor:
    if opset < 11:
        return _upsample(*inputs, **attributes)
    return _resize(*inputs, producer=producer, **attributes)
