"""Models as PyTorch exports them, with seeded weights that keep the activations near 1."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Builder:
    """`builder.Relu(x)` adds a node, and gives the name of its output. An array is an
    initialiser."""

    def __init__(self, opset=17, seed=0):
        self.opset, self.rng = opset, np.random.default_rng(seed)
        self.nodes, self.weights, self.inputs = [], [], []

    def input(self, name, shape, dtype="f4"):
        element = numpy_helper.from_array(np.zeros(1, dtype)).data_type
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def random(self, *shape, scale=1.0, mean=0.0):
        return (self.rng.standard_normal(shape, "f4") * np.float32(scale) + np.float32(mean))

    def _name(self, operand):
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand, "f4" if isinstance(operand, float) else None)
        self.weights.append(numpy_helper.from_array(array, f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def __getattr__(self, operator):
        def add(*operands, outputs=1, **attributes):
            name = f"{operator}_{len(self.nodes)}"
            results = [f"{name}_output_{at}" for at in range(outputs)]
            self.nodes.append(
                helper.make_node(operator, list(map(self._name, operands)), results, name,
                                 **attributes))
            return results if outputs > 1 else results[0]
        return add

    def model(self, **outputs):
        nodes = [*self.nodes, *(helper.make_node("Identity", [value], [name])
                                for name, value in outputs.items())]
        graph = helper.make_graph(nodes, "test", self.inputs,
                                  [onnx.ValueInfoProto(name=name) for name in outputs],
                                  self.weights)
        imports = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=imports, ir_version=8,
                                 producer_name="pytorch")


def convolution(b, x, depth, filters, size, stride=1, groups=1, gain=1.0):
    """With its batch normalisation."""
    w = b.random(filters, depth // groups, size, size, scale=(2 * groups / depth)**0.5 / size)
    y = b.Conv(x, w, strides=[stride] * 2, pads=[size // 2] * 4, group=groups,
               kernel_shape=[size] * 2)
    return b.BatchNormalization(y, b.random(filters, scale=0.1 * gain, mean=gain),
                                b.random(filters, scale=0.1), b.random(filters, scale=0.1),
                                b.random(filters, scale=0.1, mean=1))


def classifier(b, x, depth):
    features = b.Flatten(b.GlobalAveragePool(x))
    return b.model(y=b.Gemm(features, b.random(1000, depth, scale=depth**-0.5), b.random(1000),
                            transB=1))


def resnet18(side=224):
    b = Builder()
    x = b.Relu(convolution(b, b.input("x", [1, 3, side, side]), 3, 64, 7, 2))
    x, depth = b.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for filters in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = filters // depth
        y = b.Relu(convolution(b, x, depth, filters, 3, stride))
        y = convolution(b, y, filters, filters, 3, gain=0.4)
        x = b.Relu(b.Add(y, convolution(b, x, depth, filters, 1, 2, gain=0.7) if stride > 1 else x))
        depth = filters
    return classifier(b, x, depth)


def mobilenet_v2(side=224):
    b = Builder()

    def clipped(*arguments):
        return b.Clip(convolution(b, *arguments), 0.0, 6.0)

    x, depth = clipped(b.input("x", [1, 3, side, side]), 3, 32, 3, 2), 32
    for times, filters, count, first_stride in ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2),
                                                (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2),
                                                (6, 320, 1, 1)):
        for block in range(count):
            wide = depth * times
            y = clipped(x, depth, wide, 1) if times > 1 else x
            y = clipped(y, wide, wide, 3, 1 if block else first_stride, wide)
            y = convolution(b, y, wide, filters, 1, gain=0.4 if block else 0.7)
            x, depth = b.Add(x, y) if block else y, filters
    return classifier(b, clipped(x, depth, 1280, 1), 1280)


def encoder(tokens=128, width=384, heads=12, layers=6):
    """BERT's layers, at the sizes of MiniLM."""
    b = Builder()

    def dense(x, depth, outputs):
        return b.Add(b.random(outputs, scale=0.1),
                     b.MatMul(x, b.random(depth, outputs, scale=depth**-0.5)))

    def split(x, order):
        return b.Transpose(b.Reshape(dense(x, width, width), [0, 0, heads, -1]), perm=order)

    def normalised(x, y):
        return b.LayerNormalization(b.Add(y, x), b.random(width, scale=0.1, mean=1),
                                    b.random(width, scale=0.1))

    x = b.input("x", [1, tokens, width])
    for _ in range(layers):
        scores = b.MatMul(split(x, [0, 2, 1, 3]), split(x, [0, 2, 3, 1]))
        weights = b.Softmax(b.Div(scores, (width / heads)**0.5), axis=-1)
        mixed = b.Transpose(b.MatMul(weights, split(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = normalised(x, dense(b.Reshape(mixed, [0, 0, width]), width, width))
        y = dense(x, width, 4 * width)
        y = b.Mul(b.Mul(y, b.Add(b.Erf(b.Div(y, 2**0.5)), 1.0)), 0.5)
        x = normalised(x, dense(y, 4 * width, width))
    return b.model(y=x)


NETWORKS = {"resnet18": resnet18, "mobilenet_v2": mobilenet_v2, "encoder": encoder}


def sample(model, seed=0):
    """Normal numbers for each input of floats. Integers are a mask's bits, or else tokens."""
    rng = np.random.default_rng(seed)

    def values(port):
        shape = [each.dim_value for each in port.type.tensor_type.shape.dim]
        nothing = onnx.TensorProto(data_type=port.type.tensor_type.elem_type, dims=[0])
        dtype = numpy_helper.to_array(nothing).dtype
        if dtype.kind == "f":
            return rng.standard_normal(shape, "f4").astype(dtype)
        return rng.integers(0, 2 if port.name == "mask" else 100, shape, dtype)

    return {port.name: values(port) for port in model.graph.input}
