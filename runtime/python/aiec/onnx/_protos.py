"""ONNX's element types and stored tensors, as ours."""

import math
import os
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

import numpy as np
import onnx
from onnx import external_data_helper, numpy_helper

from .._elements import DTYPES
from ._tensor import Constant, Tensor, check_size, constant, held_dtype

_ELEMENTS = {1: "f32", 2: "u8", 3: "i8", 4: "u16", 5: "i16", 6: "i32", 7: "i64", 9: "bool",
             10: "f16", 11: "f64", 12: "u32", 13: "u64", 16: "bf16"}
_OTHERS = {8: "strings", 14: "complex64", 15: "complex128", 21: "uint4", 22: "int4",
           **dict.fromkeys(range(17, 21), "8-bit floats")}
NIBBLES = {21: 2, 22: 3}  # the types of bytes that hold them


def element_of(data_type: int) -> str:
    if data_type not in _ELEMENTS:
        kind = _OTHERS.get(data_type, f"type {data_type}")
        raise ValueError(f"tensors of {kind} are not supported")
    return _ELEMENTS[data_type]


def _read_external(proto: onnx.TensorProto, model: Path, size: int) -> bytes:
    """Only from a regular file that lies below the model's folder, whatever links lead there.

    If the model is itself a link, as in a cache of downloads, its target's folder is one too.
    """
    where = external_data_helper.ExternalDataInfo(proto)
    path = Path(os.path.realpath(model.parent / where.location))
    folders = {Path(os.path.realpath(model.parent)), Path(os.path.realpath(model)).parent}
    if folders.isdisjoint(path.parents):
        raise ValueError(f"its data is in {where.location!a}, which is outside the model's folder")
    if not path.is_file():
        raise ValueError(f"its data is in {where.location!a}, which is no file beside the model")
    start = where.offset or 0
    if where.length not in (None, 0, size) or not 0 <= start <= path.stat().st_size - size:
        raise ValueError(f"{where.location!a} doesn't hold its {size} bytes; the file is damaged")
    with open(path, "rb") as file:
        file.seek(start)
        return file.read(size)


def _nibbles(proto: onnx.TensorProto, element: str) -> Tensor:
    """Two to a byte, the low one first. Debian's onnx package doesn't know them."""
    packed = np.frombuffer(proto.raw_data or bytes(list(proto.int32_data)), held_dtype(element))
    values = np.stack([packed << 4 >> 4, packed >> 4], -1).ravel()
    tensor = constant(values[:math.prod(proto.dims)].reshape(proto.dims), element)
    tensor.node.operation = Constant(tensor.array(), limits=(-8, 7) if element == "i8" else (0, 15))
    return tensor


@contextmanager
def _naming(proto: onnx.TensorProto) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise ValueError(f"the tensor {proto.name!a}: {error}") from None


def with_data(proto: onnx.TensorProto, model: Path) -> onnx.TensorProto:
    """The same tensor, with nothing left in another file."""
    if not external_data_helper.uses_external_data(proto):
        return proto
    with _naming(proto):
        check_size(proto.dims)
        bits = (4 if proto.data_type in NIBBLES
                else 8 * DTYPES[element_of(proto.data_type)].itemsize)
        data = _read_external(proto, model, (math.prod(proto.dims) * bits + 7) // 8)
    return onnx.TensorProto(name=proto.name, dims=proto.dims, data_type=proto.data_type,
                            raw_data=data)


def tensor_of(proto: onnx.TensorProto) -> Tensor:
    with _naming(proto):
        check_size(proto.dims)
        if external_data_helper.uses_external_data(proto):
            raise ValueError("a function's default can't have external data")
        if proto.data_type in NIBBLES:
            tensor = _nibbles(proto, element_of(NIBBLES[proto.data_type]))
        else:
            element = element_of(proto.data_type)
            tensor = constant(numpy_helper.to_array(proto), element)
    tensor.node.label = proto.name
    return tensor
