"""Reads and checks a model, and gives its inputs their shapes."""

import graphlib
import re
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, NamedTuple, Union

import onnx
from google.protobuf.message import DecodeError, Message
from onnx import checker, helper, shape_inference, version_converter

from ._protos import NIBBLES, element_of, tensor_of, with_data
from ._source import identifier
from ._tensor import Constant, Node, Tensor, whole

_NUMPY_BROADCASTING = 7  # the opset from which operands broadcast as NumPy's do
_DAMAGED = "the file is damaged, or is no ONNX model"
_LARGEST_SHAPE = 64  # elements of an initialiser that shape inference may need


class ModelInput(NamedTuple):
    name: str
    element: str
    shape: tuple[Union[int, str], ...]  # a string is a symbolic dimension

    def sizes(self, dimensions: Mapping[str, int]) -> list[Union[int, str]]:
        """A size for one axis wins over that for its symbol. A symbol with neither stays."""
        return [dimensions.get(axis_name(self.name, axis), dimensions.get(each, each))
                if isinstance(each, str) else each for axis, each in enumerate(self.shape)]

    def sized(self, dimensions: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(map(int, self.sizes(dimensions)))


def axis_name(port: str, axis: int) -> str:
    return identifier(f"{port}_{axis}")


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """With those of their branches and loops."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g.node)


def _sort(graph: onnx.GraphProto) -> None:
    """Converters to f16 and quantisers add their nodes at the end, and runtimes allow that."""
    givers = {name: at for at, node in enumerate(graph.node) for name in node.output if name}
    needs = {at: {givers[name] for inner in all_nodes([node]) for name in inner.input
                  if name in givers} for at, node in enumerate(graph.node)}
    if all(giver < at for at, earlier in needs.items() for giver in earlier):
        return
    try:
        nodes = [graph.node[at] for at in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError:
        raise ValueError("the model is not valid: its nodes form a cycle") from None
    graph.node.extend(nodes)
    del graph.node[:len(nodes)]


def opset_of(imports: "list[onnx.OperatorSetIdProto]") -> int:
    return max((each.version for each in imports if each.domain in ("", "ai.onnx")), default=0)


def _input(value: onnx.ValueInfoProto) -> ModelInput:
    tensor = value.type.tensor_type
    try:
        if not tensor.HasField("shape"):
            raise ValueError("only tensors with a known number of axes are supported")
        shape = (each.dim_value if each.HasField("dim_value") and each.dim_value >= 0
                 else identifier(each.dim_param) if re.search("[A-Za-z]", each.dim_param)
                 else axis_name(value.name, axis)
                 for axis, each in enumerate(tensor.shape.dim))
        return ModelInput(value.name, element_of(tensor.elem_type), tuple(shape))
    except ValueError as error:
        raise ValueError(f"the input {value.name!a}: {error}") from None


def _has_broken_text(message: Any) -> bool:
    """Protobuf gives a string that is not UTF-8 as bytes."""
    for field, value in message.ListFields():
        items = [value] if isinstance(value, (str, bytes, Message)) else value
        if field.type == field.TYPE_MESSAGE and any(map(_has_broken_text, items)):
            return True
        if field.type == field.TYPE_STRING and any(isinstance(item, bytes) for item in items):
            return True
    return False


class Model:
    """Its weights are taken out of the protobuf, so that checking and converting it copy none."""

    def __init__(self, path: Path) -> None:
        try:
            self.proto = onnx.load_model_from_string(path.read_bytes())
        except DecodeError:
            raise ValueError(_DAMAGED) from None
        graph = self.proto.graph
        self.opset = opset_of(list(self.proto.opset_import))
        if not graph.output or not self.proto.opset_import or _has_broken_text(self.proto):
            raise ValueError(_DAMAGED)
        if graph.sparse_initializer:
            raise ValueError("sparse initialisers are not supported")
        _sort(graph)
        for body in (graph, *self.proto.functions):
            for attribute in [each for node in all_nodes(body.node) for each in node.attribute]:
                _sort(attribute.g)
                for stored in (attribute.t, *attribute.g.initializer):
                    if stored.external_data:
                        stored.CopyFrom(with_data(stored, path))
        self.weights: dict[str, Tensor] = {each.name: tensor_of(with_data(each, path))
                                           for each in graph.initializer}
        self._find_ports()
        declared = {each.name for each in graph.input}
        for index, each in reversed(list(enumerate(graph.initializer))):
            held = NIBBLES.get(each.data_type, each.data_type)
            if (self.weights[each.name].size > _LARGEST_SHAPE or each.external_data
                    or held != each.data_type):
                if each.name not in declared:
                    graph.input.append(
                        helper.make_tensor_value_info(each.name, held, list(each.dims)))
                del graph.initializer[index]

    def _find_ports(self) -> None:
        graph = self.proto.graph
        self.inputs = [_input(each) for each in graph.input if each.name not in self.weights]
        self.outputs = [each.name for each in graph.output]

    def state(self) -> dict[str, Any]:
        """For a pickle, in plain types."""
        return {"proto": self.proto.SerializeToString(), "opset": self.opset, "weights": {
            name: (each.element, each.array(), getattr(each.node.operation, "limits"))
            for name, each in self.weights.items()}}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Model":
        model = cls.__new__(cls)
        model.proto, model.opset = onnx.load_model_from_string(state["proto"]), state["opset"]
        model.weights = {
            name: whole(Node(Constant(array, limits=limits), element, array.shape, label=name))
            for name, (element, array, limits) in state["weights"].items()}
        model._find_ports()
        return model

    def open_dimensions(self, given: Mapping[str, int]) -> list[str]:
        return list(dict.fromkeys(each for port in self.inputs for each in port.sizes(given)
                                  if isinstance(each, str)))

    def check(self) -> None:
        """The onnx package checks only opsets that it knows. Operators check their own shapes."""
        if self.opset > onnx.defs.onnx_opset_version():
            return
        try:
            if 0 < self.opset < _NUMPY_BROADCASTING:
                self.proto = version_converter.convert_version(self.proto, _NUMPY_BROADCASTING)
            checked = onnx.ModelProto()
            checked.CopyFrom(self.proto)
            checked.ir_version = min(max(checked.ir_version, 4), onnx.IR_VERSION)
            # What a model says of its own results is often stale, and is never used.
            del checked.graph.value_info[:], checked.graph.output[:]
            checker.check_model(checked)
            # The package gets an STFT's bins and frames wrong, and would blame the nodes after it.
            if all(node.op_type != "STFT" for node in checked.graph.node):
                shape_inference.infer_shapes(checked, strict_mode=True)
        except (checker.ValidationError, shape_inference.InferenceError, RuntimeError) as error:
            first = str(error).split("\n(op_type:")[0]  # later nodes fail because of it
            # The package gives some results no type, as GroupNormalization's, and then misses it.
            if "expected to have type" in first:
                return
            raise ValueError(f"the model is not valid: {' '.join(first.split())!a}") from None
