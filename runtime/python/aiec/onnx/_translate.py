"""Walks a model's nodes in order, and calls the function of each operator."""

import inspect
from collections import ChainMap
from typing import Any, Iterable, Mapping, MutableMapping, Sequence

import numpy as np
import onnx

from ._model import Model, all_nodes, opset_of
from ._operators import OPERATORS
from ._protos import tensor_of
from ._tensor import Input, Node, Tensor, TensorSequence, check_size, constant, whole

_DEEPEST = 64  # of functions and branches inside each other
_MOST_NODES = 2**20
Values = MutableMapping[str, Tensor]
Attributes = Mapping[str, Any]


def _operator(node: onnx.NodeProto) -> str:
    return str(node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}")


def _describe(node: onnx.NodeProto) -> str:
    return ascii(node.name or next(iter(node.output), ""))


def _functions(model: Model) -> dict[str, onnx.FunctionProto]:
    return {f"{each.domain}.{each.name}".lstrip("."): each for each in model.proto.functions}


def check_operators(model: Model) -> None:
    """Names every node that we can't translate, at once."""
    functions = _functions(model)
    lacking: dict[str, list[str]] = {}
    for body in (model.proto.graph, *functions.values()):
        for node in all_nodes(body.node):
            if _operator(node) not in OPERATORS and _operator(node) not in functions:
                lacking.setdefault(ascii(_operator(node))[1:-1], []).append(_describe(node))
    if lacking:
        lines = "".join(f"\n    {name}: {', '.join(nodes)}" for name, nodes in lacking.items())
        if any(name.startswith("com.microsoft") for name in lacking):
            lines += "\nif ONNX Runtime has optimised the model, give it as it was before that"
        raise ValueError(f"the model has operators that aiec lacks:{lines}")


def _label(results: Iterable[Any], label: str) -> None:
    pending = [result.node for result in results if isinstance(result, Tensor)]
    while pending:
        node = pending.pop()
        if not node.label:
            node.label = label
            pending += [used.node for used in node.arguments]


class _NodeError(ValueError):
    """One that names its node already."""


class _Translator:
    def __init__(self, model: Model) -> None:
        self.functions = _functions(model)
        self.producer = str(model.proto.producer_name)
        self.opset, self.depth, self.count = model.opset, 0, 0

    def _value(self, attribute: onnx.AttributeProto, values: Values, bound: Attributes) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, onnx.TensorProto):
            return tensor_of(value)
        if isinstance(value, onnx.GraphProto):
            own = {each.name: tensor_of(each) for each in value.initializer}
            names = [each.name for each in value.input]
            return lambda *inputs: self.run(
                value.node, ChainMap(dict(zip(names, inputs)), own, values), bound,
                [each.name for each in value.output])
        if attribute.type == attribute.STRINGS:
            return [each.decode() for each in value]
        return value.decode() if isinstance(value, bytes) else value

    def _attributes(self, attributes: Iterable[onnx.AttributeProto], values: Values,
                    bound: Attributes) -> dict[str, Any]:
        return {each.name: bound[each.ref_attr_name] if each.ref_attr_name
                else self._value(each, values, bound)
                for each in attributes if not each.ref_attr_name or each.ref_attr_name in bound}

    def _inline(self, function: onnx.FunctionProto, inputs: Sequence[Any],
                attributes: dict[str, Any]) -> list[Tensor]:
        defaults = self._attributes(getattr(function, "attribute_proto", ()), {}, {})
        outer, self.opset = self.opset, opset_of(list(function.opset_import)) or self.opset
        values = dict(zip(function.input, [*inputs, *[None] * len(function.input)]))
        results = self.run(function.node, values, {**defaults, **attributes}, function.output)
        self.opset = outer
        return results

    def _results(self, node: onnx.NodeProto, values: Values, bound: Attributes) -> list[Any]:
        inputs = [_defined(values, name) if name else None for name in node.input]
        attributes = self._attributes(node.attribute, values, bound)
        if _operator(node) in self.functions:
            return self._inline(self.functions[_operator(node)], inputs, attributes)
        function = OPERATORS[_operator(node)]
        asked = inspect.signature(function).parameters
        facts = {"opset": self.opset, "outputs": len(node.output), "producer": self.producer}
        facts = {key: fact for key, fact in facts.items() if key in asked}
        results = function(*inputs, **{**facts, **attributes})
        return [results] if isinstance(results, (Tensor, TensorSequence)) else list(results)

    def run(self, nodes: Iterable[onnx.NodeProto], values: Values, bound: Attributes,
            outputs: Sequence[str]) -> list[Tensor]:
        """`bound` holds the attributes of the function that the nodes are in."""
        self.depth += 1
        for node in nodes:
            self.count += 1
            try:
                if self.depth > _DEEPEST or self.count > _MOST_NODES:
                    raise ValueError(
                        f"functions may nest {_DEEPEST} deep, and give {_MOST_NODES} nodes")
                results = self._results(node, values, bound)
                if any(node.output[len(results):]):
                    raise ValueError(f"only its first {len(results)} outputs are supported")
            except _NodeError:
                raise
            # What an operator is given has been checked only if the onnx package knows its opset.
            except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
                cause = (str(error) if type(error) is ValueError else
                         f"it has inputs or attributes that are wrong or not supported ({error!a})")
                raise _NodeError(f"node {_describe(node)} ({node.op_type}): {cause}") from None
            _label(results, node.name or next(iter(node.output), "") or node.op_type)
            values.update(zip(node.output, results))
        self.depth -= 1
        return [_defined(values, name) for name in outputs]


def _defined(values: Values, name: str) -> Tensor:
    if name not in values:
        raise ValueError(f"nothing before it gives {name!a}")
    return values[name]


def translate(model: Model, dimensions: Mapping[str, int]
              ) -> tuple[list[Node], list[tuple[str, Tensor]]]:
    """The inputs, and the outputs with their names."""
    inputs = [Node(Input(), port.element, port.sized(dimensions), label=port.name)
              for port in model.inputs]
    values = dict(model.weights)
    for node in inputs:
        check_size(node.shape)
        values[node.label] = (whole(node) if node.size
                              else constant(np.zeros(node.shape), node.element))
    results = _Translator(model).run(model.proto.graph.node, values, {}, model.outputs)
    outputs = list(zip(model.outputs, results))
    for name, tensor in outputs:
        if not isinstance(tensor, Tensor):
            raise ValueError(f"the output {name!a}: only tensors can be ports, not sequences")
    return inputs, outputs
