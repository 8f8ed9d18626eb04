"""Quantised operators.

Each of the operator form is written as its QDQ form: dequantise, the float operator, quantise.
Layers see through that, so both forms take one path to the same integer code.
"""

from typing import Any, Callable, Optional

import numpy as np

from .._algebra import (LONGEST_ROW, WINDOW, add, apply, axis_of, cast, clip, divisor, mul,
                        pad_with, reduce, sub, uniform, where)
from .._indexing import take
from .._layers import centred, convolve, matmul
from .._protos import element_of
from .._quantised import dequantise, quantise
from .._tensor import Call, Constant, Tensor, constant, make
from .layers import conv, gemm, geometry_of, per_channel
from .table import OPERATORS, operator


def _spread(values: Optional[Tensor], x: Tensor, axis: int, block_size: int = 0) -> Any:
    """Scales or zero points, of the whole, of each entry of an axis or of each block along it."""
    if not values or values.size == 1:
        return values and values.reshape()
    axis = axis_of(axis, x.rank)
    if not block_size:
        return values.reshape(-1, *[1] * (x.rank - 1 - axis))
    shape = list(values.shape)
    blocks = values.unsqueeze(axis + 1).broadcast(
        [*shape[:axis + 1], block_size, *shape[axis + 1:]])
    return blocks.reshape(*shape[:axis], -1, *shape[axis + 1:]).slice(axis, 0, x.shape[axis])


@operator("DequantizeLinear", "com.microsoft.DequantizeLinear")
def _dequantize(x: Tensor, scale: Tensor, zero_point: Optional[Tensor] = None, *, axis: int = 1,
                block_size: int = 0, output_dtype: int = 0) -> Tensor:
    y = dequantise(x, _spread(scale, x, axis, block_size), _spread(zero_point, x, axis, block_size))
    return cast(y, element_of(output_dtype)) if output_dtype else y


@operator("QuantizeLinear", "com.microsoft.QuantizeLinear")
def _quantize(x: Tensor, scale: Tensor, zero_point: Optional[Tensor] = None, *, axis: int = 1,
              block_size: int = 0, output_dtype: int = 0, saturate: int = 1, precision: int = 0
              ) -> Tensor:
    zero_point = zero_point or constant(0, element_of(output_dtype) if output_dtype else "u8")
    y = quantise(x, *(_spread(each, x, axis, block_size) for each in (scale, zero_point)))
    limits = isinstance(zero_point.node.operation, Constant) and zero_point.node.operation.limits
    return clip(y, *limits) if limits else y


_EXTREMES = """<N>(in x: f32[N], out y: f32[2]) {
    y = stack(reduce_min(x), reduce_max(x));
}"""

_SCALE_AND_ZERO_POINT = """<N>(in x: f32[N], out y: f32[2]) {
    let low = min(0, reduce_min(x));
    let high = max(0, reduce_max(x));
    let scale = select(low == high, 1, (high - low) / 255);
    y = stack(scale, round(clamp(-low / scale, 0, 255)));
}"""


@operator("DynamicQuantizeLinear")
def _dynamic_quantize(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One pass finds both extremes."""
    values = x.transpose(x.memory_order())
    while values.size > LONGEST_ROW and (part := divisor(values.size, WINDOW)) > 2:
        values = make(Call("extremes", {"N": part}, text=_EXTREMES), "f32",
                      (values.size // part, 2), values)
    kernel = Call("scale_and_zero_point", {"N": values.size}, text=_SCALE_AND_ZERO_POINT)
    both = make(kernel, "f32", (2,), values)
    scale, zero_point = both.walk(0, 0), both.walk(0, 1)
    return apply("quantise", x, scale, zero_point, element="u8"), scale, cast(zero_point, "u8")


def _less_zero_point(sums: Tensor, zero_point: Optional[Tensor], of_ones: Tensor) -> Tensor:
    """From the sums of `x * w`, and those of `1 * w`, gives those of `(x - zero_point) * w`.

    That way `x` stays bytes.
    """
    if not zero_point or uniform(zero_point) == 0:
        return sums
    return sub(sums, mul(of_ones, cast(zero_point, "i32")))


@operator("MatMulInteger")
def _matmul_integer(a: Tensor, b: Tensor, a_zero_point: Optional[Tensor] = None,
                    b_zero_point: Optional[Tensor] = None) -> Tensor:
    if a_zero_point and a_zero_point.rank == 1:
        a_zero_point = _spread(a_zero_point, a, -2)
    b = centred(b, b_zero_point)
    if not b.is_constant:
        return matmul(centred(a, a_zero_point), b)
    ones = constant(1, a.element).broadcast([1, a.shape[-1]][-a.rank:])
    return _less_zero_point(matmul(a, b), a_zero_point, matmul(ones, b))


@operator("ConvInteger")
def _conv_integer(x: Tensor, w: Tensor, x_zero_point: Optional[Tensor] = None,
                  w_zero_point: Optional[Tensor] = None, *, group: int = 1, kernel_shape: Any = (),
                  **attributes: Any) -> Tensor:
    geometry = geometry_of(x, w.shape[2:], **attributes)
    w, zero_point = centred(w, _spread(w_zero_point, w, 0)), _spread(x_zero_point, x, 1)
    if not w.is_constant:
        return convolve(centred(x, zero_point), w, geometry, group)
    if zero_point and uniform(zero_point) != 0:
        for axis, widths in enumerate(zip(geometry.before, geometry.after), 2):
            x = pad_with(x, axis, *widths, zero_point)
        geometry = geometry._replace(before=[0] * (x.rank - 2), after=[0] * (x.rank - 2))
    of_ones = per_channel(reduce("sum", cast(w, "i32"), range(1, w.rank)), x)
    return _less_zero_point(convolve(x, w, geometry, group), zero_point, of_ones)


@operator("QLinearConv")
def _qlinear_conv(x: Tensor, x_scale: Tensor, x_zero_point: Tensor, w: Tensor, w_scale: Tensor,
                  w_zero_point: Tensor, y_scale: Tensor, y_zero_point: Tensor,
                  bias: Optional[Tensor] = None, **attributes: Any) -> Tensor:
    y = conv(_dequantize(x, x_scale, x_zero_point), _dequantize(w, w_scale, w_zero_point, axis=0),
             **attributes)
    if bias:
        y = add(y, per_channel(mul(cast(bias, "f32"), mul(x_scale, w_scale)), y))
    return _quantize(y, y_scale, y_zero_point)


@operator("QLinearMatMul")
def _qlinear_matmul(a: Tensor, a_scale: Tensor, a_zero_point: Tensor, b: Tensor, b_scale: Tensor,
                    b_zero_point: Tensor, y_scale: Tensor, y_zero_point: Tensor) -> Tensor:
    y = matmul(_dequantize(a, cast(a_scale, "f32"), a_zero_point, axis=-2),
               _dequantize(b, cast(b_scale, "f32"), b_zero_point, axis=-1))
    return _quantize(y, y_scale, y_zero_point, axis=-2)


@operator("com.microsoft.QGemm")
def _qgemm(a: Tensor, a_scale: Tensor, a_zero_point: Tensor, b: Tensor, b_scale: Tensor,
           b_zero_point: Tensor, c: Optional[Tensor] = None, y_scale: Optional[Tensor] = None,
           y_zero_point: Optional[Tensor] = None, *, alpha: float = 1, transA: int = 0,
           transB: int = 0) -> Tensor:
    a = _dequantize(a, a_scale, a_zero_point)
    b = _dequantize(b, b_scale, b_zero_point, axis=1 - transB)
    bias = c and mul(cast(c, "f32"), mul(a_scale, b_scale))
    y = mul(gemm(a, b, bias, transA=transA, transB=transB), alpha)
    return _quantize(y, y_scale, y_zero_point) if y_scale else y


@operator("com.microsoft.MatMulNBits")
def _matmul_n_bits(a: Tensor, b: Tensor, scales: Tensor, zero_points: Optional[Tensor] = None,
                   groups: Optional[Tensor] = None, bias: Optional[Tensor] = None, *, K: int,
                   N: int, block_size: int, bits: int = 4, accuracy_level: int = 0) -> Tensor:
    """Weights in blocks along K, packed from the low bits up. They are dequantised beforehand."""
    def unpacked(packed: Tensor) -> Tensor:
        fields = packed.array().reshape(N, -1, 1) >> np.arange(0, 8, bits, dtype="u1")
        return constant(fields & (2**bits - 1), "u8").reshape(N, -1)

    def of_each_weight(values: Tensor) -> Tensor:
        return take(values.reshape(N, -1), groups or constant(np.arange(K) // block_size, "i64"), 1)

    if bits not in (2, 4, 8):
        raise ValueError(f"weights of {bits} bits are not supported")
    weights = unpacked(b).slice(1, 0, K)
    zero_points = (of_each_weight(unpacked(zero_points) if zero_points.element == "u8"
                                  else zero_points) if zero_points
                   else constant(2**(bits - 1), "u8"))
    w = mul(sub(cast(weights, a.element), cast(zero_points, a.element)), of_each_weight(scales))
    return add(matmul(a, w.move(0, 1)), bias or 0)


def _around(name: str, count: int) -> Callable[..., Tensor]:
    """An operator of ONNX Runtime's, with a scale and a zero point after each operand."""
    def quantised(*inputs: Any, channels_last: int = 0, **attributes: Any) -> Tensor:
        operands = [_dequantize(*inputs[at:at + 3]) for at in range(0, 3 * count, 3)]
        y = OPERATORS[name](*(x.move(-1, 1) if channels_last else x for x in operands),
                            **attributes)
        scale, zero_point, *_ = *inputs[3 * count:], None
        return _quantize(y.move(1, -1) if channels_last else y, scale,
                         zero_point or constant(0, inputs[0].element))
    return quantised


OPERATORS.update({f"com.microsoft.QLinear{name}": _around(name, count) for name, count in dict(
    Add=2, Mul=2, Sigmoid=1, LeakyRelu=1, AveragePool=1, GlobalAveragePool=1).items()})


@operator("com.microsoft.QLinearSoftmax")
def _qlinear_softmax(*inputs: Tensor, axis: int = -1, opset: int) -> Tensor:
    """Here `opset` is an attribute."""
    return _around("Softmax", 1)(*inputs, axis=axis, opset=opset)


@operator("com.microsoft.QLinearWhere")
def _qlinear_where(condition: Tensor, *inputs: Tensor) -> Tensor:
    return _quantize(where(condition, _dequantize(*inputs[:3]), _dequantize(*inputs[3:6])),
                     *inputs[6:])


@operator("com.microsoft.QLinearConcat")
def _qlinear_concat(scale: Tensor, zero_point: Tensor, *inputs: Tensor, axis: int) -> Any:
    return OPERATORS["Concat"](*(_quantize(_dequantize(*inputs[at:at + 3]), scale, zero_point)
                                 for at in range(0, len(inputs), 3)), axis=axis)


@operator("com.microsoft.DynamicQuantizeLSTM")
def _quantised_lstm(x: Tensor, w: Tensor, r: Tensor, *inputs: Any, **attributes: Any) -> Any:
    """Only its weights are quantised. ONNX Runtime also rounds the state to bytes at each step."""
    def weights(values: Tensor, *quantisation: Tensor) -> Tensor:
        scale, zero_point = (each.reshape(values.shape[0], 1, -1) for each in quantisation)
        return dequantise(values, scale, zero_point).move(1, 2)

    return OPERATORS["LSTM"](x, weights(w, *inputs[5:7]), weights(r, *inputs[7:9]), *inputs[:5],
                             **attributes)
