"""Products, convolutions, pools, normalisations and attention."""

import functools
import math
import string
from typing import Any, Optional, Sequence

import numpy as np

from .._algebra import (add, apply, apply_to_rows, axis_of, cast, concat, div, extremum, lowest,
                        mean, mul, pad_with, reduce, sub, where, working_element)
from .._indexing import element_index, ranking, take
from .._layers import Geometry, average_pool, convolve, matmul, max_pool, transposed_convolve
from .._tensor import Tensor, constant
from .arithmetic import in_steps, sqrt, tanh
from .table import OPERATORS, operator

OPERATORS["MatMul"] = matmul


@operator("Gemm")
def gemm(a: Tensor, b: Tensor, c: Optional[Tensor] = None, *, alpha: float = 1, beta: float = 1,
         transA: int = 0, transB: int = 0) -> Tensor:
    product = mul(matmul(a.move(0, transA), b.move(0, transB)), alpha)
    return add(product, mul(c, beta)) if c and beta else product


def _labelled(x: Tensor, term: str, spare: str) -> tuple[Tensor, str]:
    """An operand of Einsum with a letter for each axis, and its diagonals taken."""
    term = term.replace("...", spare[len(spare) - (x.rank - len(term) + 3):])
    if len(term) != x.rank:
        raise ValueError(f"{term!a} doesn't name the {x.rank} axes of its operand")
    for letter in sorted(set(term)):
        while term.count(letter) > 1:
            first, last = term.index(letter), term.rindex(letter)
            length = x.shape[first]
            x = x.move(last, -1).move(first, -2)
            x = x.reshape(*x.shape[:-2], -1).slice(-1, 0, length, length + 1)
            term = term[:first] + term[first + 1:last] + term[last + 1:] + letter
    return x, term


def _arranged(x: Tensor, term: str, groups: Sequence[str]) -> Tensor:
    """With the axes of each group as one, and summed over those that are in none."""
    kept = "".join(groups)
    x = reduce("sum", x, [axis for axis, letter in enumerate(term) if letter not in kept])
    order = sorted(range(x.rank), key=lambda axis: kept.find(term[axis]))
    return x.transpose(order).reshape(*(math.prod(x.shape[term.index(letter)] for letter in group)
                                        for group in groups))


@operator("Einsum")
def _einsum(*operands: Tensor, equation: str) -> Tensor:
    left, arrow, result = equation.replace(" ", "").partition("->")
    width = max(x.rank - len(term) + 3 if "..." in term else 0
                for x, term in zip(operands, left.split(",")))
    spare = string.digits[:width]
    if not arrow:
        single = [each for each in left if each.isalpha() and left.count(each) == 1]
        result = "..." + "".join(sorted(single))
    result = result.replace("...", spare)
    pending = [_labelled(x, term, spare) for x, term in zip(operands, left.split(","))]
    lengths = {letter: max(x.shape[term.index(letter)] for x, term in pending if letter in term)
               for _, term in pending for letter in term}
    pending = [(x.broadcast([lengths[letter] for letter in term]), term) for x, term in pending]
    x, term = pending.pop(0)
    while pending:
        y, other = pending.pop(0)
        needed = result + "".join(later for _, later in pending)
        batch, summed, rows, columns = ("".join(letters) for letters in (
            (each for each in term if each in other and each in needed),
            (each for each in term if each in other and each not in needed),
            (each for each in term if each not in other and each in needed),
            (each for each in other if each not in term and each in needed)))
        x = matmul(_arranged(x, term, [batch, rows, summed]),
                   _arranged(y, other, [batch, summed, columns]))
        term = batch + rows + columns
        x = x.reshape(*(lengths[letter] for letter in term))
    return _arranged(x, term, result)


def _split_padding(totals: Sequence[int], auto_pad: str) -> dict[str, Any]:
    halves = [total // 2 for total in totals]
    rests = [total - half for total, half in zip(totals, halves)]
    before, after = (halves, rests) if auto_pad == "SAME_UPPER" else (rests, halves)
    return {"before": before, "after": after}


def geometry_of(x: Tensor, kernel_shape: Sequence[int], *, auto_pad: str = "NOTSET",
                strides: Sequence[int] = (), dilations: Sequence[int] = (),
                pads: Sequence[int] = (), ceil_mode: int = 0) -> Geometry:
    rank, auto_pad = x.rank - 2, auto_pad or "NOTSET"
    if auto_pad not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise ValueError(f"there is no auto_pad {auto_pad!a}")
    pads = pads if pads and auto_pad == "NOTSET" else [0] * (2 * rank)
    geometry = Geometry(list(kernel_shape), strides or [1] * rank, dilations or [1] * rank,
                        pads[:rank], pads[rank:], bool(ceil_mode) and auto_pad == "NOTSET")
    sizes = (geometry.kernel, geometry.strides, geometry.dilations)
    if (rank < 1 or {len(each) for each in (*sizes, geometry.after)} != {rank} or min(pads) < 0
            or any(min(each) < 1 for each in sizes)):
        raise ValueError(
            f"its kernel, strides, dilations or pads don't suit an input of {list(x.shape)}")
    if auto_pad in ("NOTSET", "VALID"):
        return geometry
    return geometry._replace(**_split_padding(
        [max((length - 1) // stride * stride + span - length, 0)
         for length, stride, span in zip(x.shape[2:], geometry.strides, geometry.spans)], auto_pad))


def per_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.reshape(-1, *[1] * (x.rank - 2))


@operator("Conv")
def conv(x: Tensor, w: Tensor, bias: Optional[Tensor] = None, *, group: int = 1,
         kernel_shape: Sequence[int] = (), **attributes: Any) -> Tensor:
    y = convolve(x, w, geometry_of(x, w.shape[2:], **attributes), group)
    return add(y, per_channel(bias, y)) if bias else y


@operator("ConvTranspose")
def _conv_transpose(x: Tensor, w: Tensor, bias: Optional[Tensor] = None, *, group: int = 1,
                    kernel_shape: Sequence[int] = (), auto_pad: str = "NOTSET",
                    output_padding: Sequence[int] = (), output_shape: Sequence[int] = (),
                    **attributes: Any) -> Tensor:
    geometry = geometry_of(x, w.shape[2:], **attributes)
    more = output_padding or [0] * (x.rank - 2)
    if not output_shape and auto_pad.startswith("SAME"):
        output_shape = [length * stride for length, stride in zip(x.shape[2:], geometry.strides)]
    if output_shape:
        totals = [
            (length - 1) * stride + span + extra - wanted
            for length, stride, span, extra, wanted in zip(
                x.shape[2:], geometry.strides, geometry.spans, more, output_shape[2 - x.rank:])
        ]
        before = _split_padding([max(total, 0) for total in totals], auto_pad)["before"]
        geometry = geometry._replace(before=before, after=[a - b for a, b in zip(totals, before)])
    geometry = geometry._replace(
        after=[after - extra for after, extra in zip(geometry.after, more)])
    y = transposed_convolve(x, w, geometry, group)
    return add(y, per_channel(bias, y)) if bias else y


@operator("MaxPool")
def _max_pool(x: Tensor, *, storage_order: int = 0, outputs: int,
              **attributes: Any) -> list[Tensor]:
    geometry = geometry_of(x, **attributes)
    y = max_pool(x, geometry)
    if outputs == 1:
        return [y]
    picture = x.shape[2:]
    places = np.arange(x.size).reshape(*x.shape[:2], *picture[::-1 if storage_order else 1])
    if storage_order:
        places = places.transpose(0, 1, *range(x.rank - 1, 1, -1))
    values, indices = (geometry.windows(each, fill).reshape(*y.shape, -1)
                       for each, fill in ((x, lowest(x.element)), (constant(places, "i64"), -1)))
    is_best = apply("and", apply("equal", values, y.unsqueeze(-1)), apply("at_most", 0, indices))
    first = ranking("max", cast(is_best, "u8"), y.rank, 1)
    chosen = take(indices.reshape(-1), element_index(indices, first, y.rank), 0)
    return [y, chosen.reshape(*y.shape)]


@operator("AveragePool")
def _average_pool(x: Tensor, *, count_include_pad: int = 0, **attributes: Any) -> Tensor:
    return average_pool(x, geometry_of(x, **attributes), bool(count_include_pad))


OPERATORS.update({"GlobalAveragePool": lambda x: mean(x, range(2, x.rank)),
                  "GlobalMaxPool": lambda x: reduce("max", x, range(2, x.rank))})


def _moments(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, what differs from it, and the variance."""
    centre = mean(x, axes)
    deviation = sub(x, centre)
    return centre, deviation, mean(mul(deviation, deviation), axes)


@operator("BatchNormalization")
def _batch_normalization(x: Tensor, *statistics: Tensor, epsilon: float = 1e-5,
                         momentum: float = 0.9, spatial: int = 1,
                         training_mode: int = 0) -> list[Tensor]:
    wide = cast(x, working_element(x.element))
    scale, bias, centre, variance = (cast(per_channel(each, x) if spatial else each, wide.element)
                                     for each in statistics)
    running = []
    if training_mode:
        before = (centre, variance)
        centre, _, variance = _moments(wide, [0, *range(2, x.rank)])
        running = [
            cast(add(mul(old, momentum), mul(new, 1 - momentum)), statistics[2].element).reshape(-1)
            for old, new in zip(before, (centre, variance))
        ]
    factor = div(scale, sqrt(add(variance, epsilon)))
    return [cast(add(mul(sub(wide, centre), factor), bias), x.element), *running]


def _tamed(x: Tensor, axes: Sequence[int], least: float) -> tuple[Tensor, Tensor]:
    """`x`, scaled exactly where its squares would overflow; and `least`, which keeps a divisor from
    0, or there one that is too small to matter."""
    limit, factor, tiny = np.exp2([480, -544, -1022] if x.element == "f64" else [44, -84, -126])
    is_large = apply("less", limit, reduce("max", apply("abs", x), axes))
    return (mul(x, where(is_large, constant(factor, x.element), 1)),
            where(is_large, constant(tiny, x.element), least))


@in_steps
def _standardised(x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    x, least = _tamed(x, axes, epsilon)
    _, deviation, variance = _moments(x, axes)
    return mul(deviation, div(1, sqrt(add(variance, least))))


@operator("InstanceNormalization")
def _instance_normalization(x: Tensor, scale: Tensor, bias: Tensor, *,
                            epsilon: float = 1e-5) -> Tensor:
    return add(mul(_standardised(x, range(2, x.rank), epsilon), per_channel(scale, x)),
               per_channel(bias, x))


@operator("GroupNormalization")
def _group_normalization(x: Tensor, scale: Tensor, bias: Tensor, *, num_groups: int,
                         epsilon: float = 1e-5, stash_type: int = 1) -> Tensor:
    """Before opset 21 there was a scale for each group, and not for each channel."""
    y = x.reshape(x.shape[0], num_groups, -1, *x.shape[2:])
    scale, bias = (each.reshape(num_groups, -1, *[1] * (x.rank - 2)) for each in (scale, bias))
    return add(mul(_standardised(y, range(2, y.rank), epsilon), scale), bias).reshape(*x.shape)


@operator("MeanVarianceNormalization")
@in_steps
def _mean_variance_normalization(x: Tensor, *, axes: Sequence[int] = (0, 2, 3)) -> Tensor:
    x, least = _tamed(x, axes, 1e-9)
    _, deviation, variance = _moments(x, axes)
    return div(deviation, add(sqrt(variance), least))


@operator("LayerNormalization")
def _layer_normalization(x: Tensor, scale: Tensor, bias: Optional[Tensor] = None, *, axis: int = -1,
                         epsilon: float = 1e-5, stash_type: int = 1) -> list[Tensor]:
    axis, wide = axis_of(axis, x.rank), working_element(x.element)
    y = apply_to_rows("layer_norm", x, axis, scale, bias or constant(0, x.element),
                      constant(epsilon, wide))
    centre, _, variance = _moments(cast(x, "f32"), range(axis, x.rank))
    return [y, centre, div(1, sqrt(add(variance, epsilon)))]


@operator("RMSNormalization")
def _rms_normalization(x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5,
                       stash_type: int = 1) -> Tensor:
    eps = constant(epsilon, working_element(x.element))
    return cast(apply_to_rows("rms_norm", x, axis_of(axis, x.rank), scale, eps), scale.element)


@operator("LpNormalization")
@in_steps
def _lp_normalization(x: Tensor, *, axis: int = -1, p: int = 2) -> Tensor:
    size = reduce("max", apply("abs", x), [axis])
    x = div(x, size)  # so that its powers neither overflow nor vanish
    norm = OPERATORS[{1: "ReduceL1", 2: "ReduceL2"}[p]](x, [axis])
    return where(apply("equal", size, 0), 0, div(x, norm))


@operator("LRN")
@in_steps
def _lrn(x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75,
         bias: float = 1) -> Tensor:
    squares = mul(x, x).pad(1, (size - 1) // 2, size // 2)
    total = functools.reduce(add, (squares.slice(1, at, x.shape[1]) for at in range(size)))
    return mul(x, apply("pow", add(mul(total, alpha / size), bias), -beta))


def _over_rows(function: Any) -> Any:
    """Before opset 13, a row was all of the axes from `axis` on."""
    def over_rows(x: Tensor, *, axis: Optional[int] = None, opset: int) -> Tensor:
        axis = axis_of((1 if opset < 13 else -1) if axis is None else axis, x.rank)
        rows = x.reshape(*x.shape[:axis], -1) if opset < 13 else x
        result: Tensor = function(rows.move(axis, -1))
        return result.move(-1, axis).reshape(*x.shape)
    return over_rows


def _softmax(x: Tensor) -> Tensor:
    return apply_to_rows("softmax", x, x.rank - 1)


def _hardmax(x: Tensor) -> Tensor:
    places = constant(np.arange(x.shape[-1]), "i64")
    return cast(apply("equal", ranking("max", x, x.rank - 1, 1), places), x.element)


@in_steps
def _log_softmax(x: Tensor) -> Tensor:
    below = sub(x, reduce("max", x, [-1]))
    return sub(below, apply("log", reduce("sum", apply("exp", below), [-1])))


OPERATORS.update({"Softmax": _over_rows(_softmax), "Hardmax": _over_rows(_hardmax),
                  "LogSoftmax": _over_rows(_log_softmax)})


def _heads(x: Tensor, count: int) -> Tensor:
    """[batch, heads, tokens, size], from that or from [batch, tokens, heads * size]."""
    return x if x.rank == 4 else x.reshape(*x.shape[:2], count, -1).move(2, 1)


def _like(x: Tensor, heads: Tensor) -> Tensor:
    return heads if x.rank == 4 else heads.move(1, 2).reshape(*x.shape[:2], -1)


@operator("Attention")
def _attention(q: Tensor, k: Tensor, v: Tensor, mask: Optional[Tensor] = None,
               past_key: Optional[Tensor] = None, past_value: Optional[Tensor] = None,
               key_counts: Optional[Tensor] = None, *, is_causal: int = 0, q_num_heads: int = 0,
               kv_num_heads: int = 0, scale: Optional[float] = None, softcap: float = 0,
               softmax_precision: int = 0, qk_matmul_output_mode: int = 0) -> list[Tensor]:
    queries, keys, values = _heads(q, q_num_heads), _heads(k, kv_num_heads), _heads(v, kv_num_heads)
    if past_key and past_value:
        keys, values = concat([past_key, keys], 2), concat([past_value, values], 2)
    (batch, heads, count, size), shared, seen = queries.shape, keys.shape[1], keys.shape[2]
    scores = matmul(queries.reshape(batch, shared, -1, size), keys.move(3, 2))
    scores = mul(scores, size**-0.5 if scale is None else scale).reshape(batch, heads, count, seen)
    if softcap:
        scores = mul(tanh(div(scores, softcap)), softcap)
    if mask:
        bias = where(mask, constant(0, q.element), -math.inf) if mask.element == "bool" else mask
        scores = add(scores, pad_with(bias, bias.rank - 1, 0, seen - bias.shape[-1], -math.inf))
    if key_counts:
        exists = apply("less", constant(np.arange(seen), "i64"), key_counts.reshape(-1, 1, 1, 1))
        scores = where(exists, scores, -math.inf)
    if is_causal:
        earlier = past_key.shape[2] if past_key else 0
        scores = where(constant(np.tri(count, seen, earlier), "bool"), scores, -math.inf)
    if mask or key_counts:  # a padding token may see no key, and its NaN would spread to the others
        scores = extremum("max", scores, -65504 if q.element == "f16" else -3.38e38)
    y = matmul(_softmax(scores).reshape(batch, shared, -1, seen), values)
    return [_like(q, y.reshape(batch, heads, count, -1)), keys, values]


@operator("RotaryEmbedding")
def _rotary_embedding(x: Tensor, cos: Tensor, sin: Tensor, positions: Optional[Tensor] = None, *,
                      interleaved: int = 0, num_heads: int = 0,
                      rotary_embedding_dim: int = 0) -> Tensor:
    heads = _heads(x, num_heads)
    half = (rotary_embedding_dim or heads.shape[3]) // 2
    cos, sin = ((take(each, positions, 0) if positions else each).slice(2, 0, half).unsqueeze(1)
                for each in (cos, sin))
    a, b = (heads.slice(3, at, half, 2) if interleaved else heads.slice(3, at * half, half)
            for at in (0, 1))
    pair = [sub(mul(a, cos), mul(b, sin)), add(mul(a, sin), mul(b, cos))]
    if interleaved:
        pair = [concat([each.unsqueeze(4) for each in pair], 4).reshape(*a.shape[:3], -1)]
    return _like(x, concat([*pair, heads.slice(3, 2 * half, heads.shape[3] - 2 * half)], 3))
