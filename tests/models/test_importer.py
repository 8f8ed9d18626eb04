"""The importer's command, its names, its symbolic dimensions and its errors."""

import copy
import os
import pickle
import random
import sys
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from commands import CommandTest
from models.networks import Builder
from python.binding import aiec
from runner.process import AIEC
from aiec.onnx import convert

IMPORT = sys.executable, "-m", "aiec.onnx"


def dense(shape=(3, 5)):
    """Gives a model of one layer, and the function that it computes."""
    b = Builder()
    w = b.random(5, 4)
    return b.model(y=b.Relu(b.MatMul(b.input("x", shape), w))), lambda x: np.maximum(x @ w, 0)


class Command(CommandTest):
    def test_the_graph_builds_from_anywhere(self):
        model, function = dense(("batch size", 5))
        onnx.save(model, "model.onnx")
        self.fails(1, "-D batch_size=1", *IMPORT, "model.onnx")
        self.fails(1, "it has batch_size", *IMPORT, "model.onnx", "-D", "batch=7")
        self.fails(1, "takes a whole number", *IMPORT, "model.onnx", "-D", "batch_size=-1")
        os.mkdir("out")
        self.passes(*IMPORT, "model.onnx", "-D", "batch size=7", "-o", 'out/a "b\\.adf')
        x = np.linspace(-1, 1, 35, dtype="f4").reshape(7, 5)
        np.save("x.npy", x)
        self.passes(AIEC, "run", 'out/a "b\\.adf', "-Werror", "x=x.npy", "y=y.npy")
        np.testing.assert_allclose(np.load("y.npy"), function(x), atol=1e-6)

    def test_only_its_own_files_are_replaced(self):
        onnx.save(dense()[0], "model.onnx")
        for name in ("model.adf", "model.safetensors"):
            convert("model.onnx", "model.adf")
            convert("model.onnx", "model.adf")
            Path(name).write_bytes(Path(name).read_bytes() + b"\n")
            self.fails(1, f"'{name}' was edited", *IMPORT, "model.onnx")
            os.remove(name)
        self.fails(1, "must end in .adf", *IMPORT, "model.onnx", "-o", "model.onnx")


class Python(CommandTest):
    def compiled(self, model, **options):
        onnx.save(model, "model.onnx")
        return aiec.compile("model.onnx", **options)

    def refuses(self, model, *texts):
        if model:
            onnx.save(model, "model.onnx")
        with self.assertRaises(aiec.CompileError) as caught:
            aiec.compile("model.onnx")
        for text in texts:
            self.assertIn(text, str(caught.exception))

    def test_dimensions_come_from_the_inputs(self):
        model, function = dense(("n", None, 5))
        graph = self.compiled(model)
        for shape in ((2, 3, 5), (1, 9, 5), (4, 1, 9, 5)):
            x = np.random.default_rng(0).standard_normal(shape, "f4")
            np.testing.assert_allclose(graph.run(x=x)["y"], function(x), atol=1e-5)
        with self.assertRaisesRegex(aiec.ArgumentError, "'n' the size 3, but it is 2"):
            self.compiled(model, defines={"n": 2}).run(x=np.zeros((3, 1, 5), "f4"))
        stored = pickle.dumps(self.compiled(model, defines={"n": 1, "x_1": 9}))
        os.remove("model.onnx")
        np.testing.assert_allclose(pickle.loads(stored).run(x=x)["y"], function(x), atol=1e-5)

    def test_open_dimensions_as_exporters_leave_them(self):
        b = Builder()
        joined = b.Concat(b.input("past", ["n", "?"]), b.input("x", ["n", "?"]), axis=0)
        w = b.random(100, 1)
        graph = self.compiled(b.model(y=b.Mul(b.Softmax(joined), b.Slice(w, [70], [71]))))
        os.remove("model.onnx")
        for copied in (graph, copy.copy(graph), pickle.loads(pickle.dumps(graph))):
            for length in (0, 2):
                y = copied.run(past=np.ones((length, 4), "f4"), x=np.ones((3, 4), "f4"))["y"]
                np.testing.assert_allclose(y, np.full((length + 3, 4), w[70] / 4), 1e-6)
        seen = graph.probe("Mul_3.y").run(past=y, x=y)
        np.testing.assert_array_equal(seen["Mul_3.y"].ravel(), seen["y"].ravel())

    def test_outputs_with_no_elements(self):
        b = Builder()
        x = b.input("x", ["n", 4])
        model = b.model(rest=b.Relu(b.Slice(x, [2], [9])), twice=b.Add(x, x))
        for defines in {}, {"n": 2}:
            graph = self.compiled(model, defines=defines)
            for copied in graph, pickle.loads(pickle.dumps(graph)):
                for frames in (), (3,):
                    rest, twice = copied.run(x=np.ones((*frames, 2, 4), "f4")).values()
                    self.assertEqual((rest.dtype, rest.shape), ("f4", (*frames, 0, 4)))
                    np.testing.assert_array_equal(twice, np.full((*frames, 2, 4), 2))
        outputs = self.compiled(model).run(x=np.ones((0, 4), "f4"))
        self.assertEqual([each.shape for each in outputs.values()], [(0, 4), (0, 4)])
        with self.assertRaisesRegex(aiec.ArgumentError, "with no elements, but its array has some"):
            graph.run(x=np.ones((2, 4), "f4"), rest=np.ones((1, 4), "f4"))

    def test_nodes_may_come_in_any_order(self):
        model, function = dense()
        model.graph.node.sort(key=lambda node: node.op_type)
        x = np.ones((3, 5), "f4")
        np.testing.assert_allclose(self.compiled(model).run(x=x)["y"], function(x), atol=1e-6)
        model.graph.node[1].input[0] = "y"
        self.refuses(model, "form a cycle")

    def test_names_stay_text(self):
        b = Builder()
        names = [
            "input.1", "input_1", "graph", "nn", "i", "f32", "7", 'a"; }\n// \u00e9 */', "load",
            "sum"
        ]
        total = b.Sum(*(b.Transpose(b.input(name, [2, 3])) for name in names))
        b.nodes[-1].name = "\n} graph main("
        graph = self.compiled(
            b.model(**{"y": b.Softmax(b.Add(total, b.random(3, 2))), "x/y": total}),
            flags=["-Werror"])
        self.assertEqual([*graph.inputs, *graph.outputs], [
            "input_1_2", "input_1", "graph_", "nn", "i", "f32_", "_7", "a_", "load", "sum", "y",
            "x_y"
        ])
        self.assertEqual(graph.inputs["a_"].doc, f"The model's {names[7]!a}.")
        ramp = np.arange(6, dtype="f4").reshape(2, 3)
        results = graph.run(**{name: ramp * at for at, name in enumerate(graph.inputs)})
        np.testing.assert_array_equal(results["x_y"], 45 * ramp.T)

    def test_functions_are_inlined(self):
        leaky = helper.make_node("LeakyRelu", ["a"], ["b"])
        leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
        b = Builder()
        model = b.model(
            y=b.Leaky(b.Leaky(b.input("x", [2]), domain="my", slope=0.5), domain="my", slope=3.))
        model.opset_import.add(domain="my", version=1)
        model.functions.append(helper.make_function("my", "Leaky", ["a"], ["b"], [leaky],
                                                    model.opset_import[:1], ["slope"]))
        self.assertEqual(self.compiled(model).run(x=[-2, 4])["y"].tolist(), [-3, 4])

    def test_all_that_is_lacking_is_named(self):
        b = Builder()
        x = b.input("x", [4, 4])
        self.refuses(b.model(y=b.Det(b.Det(x)), z=b.NonZero(x), w=b.Own(x, domain="my")),
                     "Det: 'Det_0', 'Det_1'", "NonZero: 'NonZero_2'", "my.Own: 'Own_3'")

    def test_what_is_not_understood_is_refused(self):
        b = Builder(99)
        x = b.input("x", [4, 4])
        self.refuses(b.model(y=b.Softmax(x, sharpness=2)), "'Softmax_0'", "sharpness")
        b = Builder()
        self.refuses(b.model(y=b.Reshape(b.input("x", [4]), b.input("shape", [2], "i8"))),
                     "'Reshape_0'", "depends on the data")
        b = Builder()
        self.refuses(b.model(y=b.MaxPool(b.input("x", [1, 1, 4]), kernel_shape=[2],
                                         auto_pad="SAME")), "no auto_pad 'SAME'")
        b = Builder()
        self.refuses(b.model(y=b.ConstantOfShape([2**20, 2**20])), "more than 2147483647 elements")

    def test_external_data(self):
        model, function = dense()
        os.mkdir("inner")
        onnx.save(model, "inner/model.onnx", save_as_external_data=True, location="data",
                  size_threshold=0)
        os.chdir("inner")
        x = np.ones((3, 5), "f4")
        np.testing.assert_allclose(aiec.compile("model.onnx").run(x=x)["y"], function(x), atol=1e-6)
        os.mkdir("../links")
        for name in ("model.onnx", "data"):
            os.symlink(f"../inner/{name}", f"../links/{name}")
        aiec.compile("../links/model.onnx")
        data = Path("data").read_bytes()
        Path("data").write_bytes(data[:-1])
        self.refuses(None, "damaged")
        Path("../outside").write_bytes(data)
        os.symlink("../outside", "link")
        model = onnx.load("model.onnx", load_external_data=False)
        for location in ("../outside", os.path.abspath("../outside"), "link"):
            model.graph.initializer[0].external_data[0].value = location
            Path("model.onnx").write_bytes(model.SerializeToString())
            self.refuses(None, "outside the model's folder")

    def test_damage_gives_an_error_or_a_graph(self):
        b, rng, refused = Builder(), random.Random(0), 0
        y = b.Conv(b.input("x", [1, 2, 5, 5]), b.random(2, 2, 1, 1), strides=[2, 1], pads=[1] * 4)
        whole = b.model(
            y=b.Softmax(b.Reshape(b.MaxPool(y, kernel_shape=[2, 2]), [3, -1]))).SerializeToString()
        for trial in range(400):
            data = bytearray(whole)
            data[rng.randrange(len(data))] = rng.choice([0, 1, 2, 7, 127, 255])
            Path("model.onnx").write_bytes(data if trial % 8 else data[:rng.randrange(len(data))])
            try:
                convert("model.onnx", "model.adf")
            except aiec.CompileError:
                refused += 1
        self.assertGreater(refused, 200)


if __name__ == "__main__":
    unittest.main()
