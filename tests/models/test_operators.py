"""Operators against ONNX Runtime, where ONNX's own cases don't reach: constant weights, awkward
sizes, layouts that a convolution has changed, and opsets before and after theirs."""

import itertools
import unittest

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from models.checking import ModelTest, run
from models.networks import Builder, sample
from python.binding import aiec


def channels_last(b, x, depth):
    """The same shape, but stored as a convolution stores it."""
    return b.Conv(x, b.random(depth, depth, 1, 1))


class Layers(ModelTest):
    def test_convolutions(self):
        b = Builder()
        x, line = b.input("x", [2, 6, 11, 13]), b.input("line", [2, 6, 37])
        self.agrees_on(b, [
            b.Conv(x, b.random(9, 2, 3, 2), b.random(9), group=3, strides=[2, 1], dilations=[1, 3],
                   pads=[0, 1, 2, 3]),
            b.Conv(x, b.random(6, 1, 5, 4), group=6, strides=[2, 3], auto_pad="SAME_LOWER"),
            b.Conv(line, b.random(5, 6, 4), strides=[3], auto_pad="SAME_UPPER"),
            b.ConvTranspose(x, b.random(6, 2, 4, 3), b.random(4), group=2, strides=[2, 3],
                            pads=[1, 0, 2, 1], output_padding=[1, 2]),
            b.ConvTranspose(x, b.random(6, 3, 2, 3), strides=[3, 2], dilations=[2, 3]),
            b.ConvTranspose(line, b.random(6, 1, 8), strides=[4], auto_pad="SAME_UPPER")])

    def test_an_outlier_reaches_only_the_results_that_read_it(self):
        for side in (8, 24):
            b = Builder()
            x, w = b.input("x", [1, 32, side, side]), b.random(32, 32, 3, 3, scale=0.1)
            functions = dict(plain=b.Identity, relu=b.Relu, sigmoid=b.Sigmoid, tanh=b.Tanh,
                             clip=lambda y: b.Clip(y, 0.0, 6.0))
            model = b.model(**{name: f(b.Conv(x, w, pads=[1] * 4))
                               for name, f in functions.items()})
            inputs = sample(model)
            inputs["x"][0, 3, [0, 1, 6], [0, 6, 3]] = np.inf, np.nan, -np.inf
            onnx.save(model, "model.onnx")
            got = run("model.onnx", inputs)
            windows = sliding_window_view(np.pad(inputs["x"][0], [(0, 0), (1, 1), (1, 1)]), (3, 3),
                                          (1, 2))
            y = np.einsum("cijuv,ocuv->oij", windows, w, dtype="f8")[None]
            expected = dict(plain=y, relu=np.maximum(y, 0), sigmoid=(1 + np.tanh(y / 2)) / 2,
                            tanh=np.tanh(y), clip=y.clip(0, 6))
            for name, wanted in expected.items():
                np.testing.assert_allclose(got[name], wanted, 0, 1e-4)

    def test_pools(self):
        b = Builder(19)
        x = b.input("x", [2, 5, 11, 14])
        shape = dict(kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 1, 1])
        self.agrees_on(b, [
            *b.MaxPool(x, outputs=2, ceil_mode=1, dilations=[2, 1], **shape),
            b.AveragePool(x, ceil_mode=1, **shape), b.AveragePool(x, count_include_pad=1, **shape),
            b.GlobalAveragePool(channels_last(b, x, 5)), b.GlobalMaxPool(x)])

    def test_epilogues_join_their_layer(self):
        b = Builder(20)
        x = b.input("x", [1, 4, 7, 9])

        def layer():
            return b.Conv(x, b.random(5, 4, 3, 3), b.random(5))

        def silu(y):
            return b.Mul(y, b.Sigmoid(y))

        scaled = b.Sub(b.Div(b.Mul(b.random(5, 1, 1), layer()), 3.0), b.random(1, 5, 1, 1))
        self.agrees_on(b, [b.Relu(scaled), b.Clip(layer(), -1.0, 2.0), b.Min(b.Relu(layer()), 1.0),
                           silu(layer()), b.HardSwish(layer()), b.LeakyRelu(layer(), alpha=0.3),
                           b.Gelu(b.Add(b.MatMul(x, b.random(9, 3)), b.random(3)))])
        self.assertNotIn("kernel", self.source())

    def test_what_cannot_join_a_layer(self):
        b = Builder()
        x = b.input("x", [1, 4, 5, 5])

        def layer():
            return b.Conv(x, b.random(5, 4, 1, 1))

        shared = layer()
        self.agrees_on(b, [b.Relu(shared), shared, b.Add(layer(), b.random(5)),
                           b.Mul(b.Relu(layer()), -2.0), b.Max(b.Min(layer(), -1.0), 1.0),
                           b.Min(b.Max(layer(), 1.0), -1.0), b.Sub(b.random(5, 1, 1), layer()),
                           b.Mul(layer(), float("inf"))])

    def test_small_factors_stay_out_of_narrow_weights(self):
        b = Builder()
        x = b.Mul(b.input("x", [3, 16], "f2"), np.float16(1000))
        y = b.MatMul(x, b.random(16, 5, scale=1e-3).astype("f2"))
        self.agrees_on(b, [b.Mul(y, np.float16(1e-3))], None, 3e-3)

    def test_a_gate_that_is_not_the_values_own(self):
        b = Builder()
        x = b.input("x", [4, 4])
        shifted = b.Slice(b.Pad(b.Sigmoid(x), [1, 0, 0, 0]), [0], [4])
        self.agrees_on(b, [b.Mul(x, shifted), b.Mul(x, b.Transpose(b.Sigmoid(x)))])

    def test_recurrent(self):
        b = Builder()
        x, lengths = b.input("x", [7, 3, 5]), np.array([7, 2, 5], "i4")

        def weights(gates, sides=2):
            return [x, *(b.random(sides, gates * 6, depth, scale=0.4) for depth in (5, 6)),
                    b.random(sides, 2 * gates * 6)]

        both = dict(hidden_size=6, direction="bidirectional")
        self.agrees_on(b, [
            *b.LSTM(*weights(4), lengths, b.random(2, 3, 6), b.random(2, 3, 6), b.random(2, 18),
                    outputs=3, **both),
            *b.GRU(*weights(3), lengths, outputs=2, linear_before_reset=1, **both),
            b.GRU(*weights(3, 1), hidden_size=6, direction="reverse", clip=0.8),
            b.RNN(*weights(1), activations=["LeakyRelu", "Relu"], activation_alpha=[0.3, 0.0],
                  **both)])

    def test_normalisations(self):
        b = Builder(23)
        x = b.input("x", [2, 6, 9, 5])
        y = channels_last(b, x, 6)
        self.agrees_on(b, [
            b.GroupNormalization(y, b.random(6), b.random(6), num_groups=3),
            b.InstanceNormalization(y, b.random(6), b.random(6)), b.LRN(y, size=3),
            b.LayerNormalization(y, b.random(9, 5), axis=-2), b.RMSNormalization(x, b.random(5)),
            b.LpNormalization(y, axis=1), b.Softmax(y, axis=1), b.LogSoftmax(y, axis=2)])

    def test_normalisations_at_the_ends_of_the_range(self):
        b = Builder(23)
        x, ones, zeros = b.input("x", [6, 2, 5, 3]), np.ones(2, "f4"), np.zeros(2, "f4")
        onnx.save(b.model(instance=b.InstanceNormalization(x, ones, zeros),
                          group=b.GroupNormalization(x, ones, zeros, num_groups=1),
                          moments=b.MeanVarianceNormalization(x, axes=[2, 3]),
                          unit=b.LpNormalization(x, axis=2)), "model.onnx")
        sizes = np.array([1e-30, 1, 1e13, 1e20, 5e37, 1]).reshape(6, 1, 1, 1)
        given = (np.random.default_rng(1).standard_normal((6, 2, 5, 3)) * sizes).astype("f4")
        given[5] = 2.0 ** 100
        got, x = run("model.onnx", dict(x=given)), given.astype("f8")

        def deviation(*axes):
            return x - x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
        (own, variance), (joint, joint_variance) = deviation(2, 3), deviation(1, 2, 3)
        for name, wanted in dict(instance=own / np.sqrt(variance + 1e-5),
                                 group=joint / np.sqrt(joint_variance + 1e-5),
                                 moments=own / (np.sqrt(variance) + 1e-9),
                                 unit=x / np.linalg.norm(x, axis=2, keepdims=True)).items():
            np.testing.assert_allclose(got[name], wanted, 0, 1e-5, err_msg=name)

    def test_attention(self):
        b = Builder(23)
        q, k, v = b.input("q", [2, 5, 32]), b.input("k", [2, 5, 16]), b.input("v", [2, 5, 12])
        turned = b.RotaryEmbedding(q, b.random(9, 3), b.random(9, 3),
                                   np.arange(10).reshape(2, 5) % 9, num_heads=4,
                                   rotary_embedding_dim=6, interleaved=1)
        self.agrees_on(b, [b.Attention(turned, k, v, q_num_heads=4, kv_num_heads=2, is_causal=1)])


class Others(ModelTest):
    def test_resize(self):
        b = Builder(19)
        x = channels_last(b, b.input("x", [1, 3, 9, 14]), 3)
        ways = itertools.product(("nearest", "linear", "cubic"), ("half_pixel", "align_corners"))
        self.agrees_on(b, [
            *(b.Resize(x, "", "", [1, 3, 20, 5], mode=mode,
                       coordinate_transformation_mode=transform) for mode, transform in ways),
            b.Resize(x, "", np.array([2, 3], "f4"), axes=[2, 3], nearest_mode="floor",
                     coordinate_transformation_mode="asymmetric"),
            b.Resize(x, "", np.array([1, 1, 0.4, 0.6], "f4"), mode="linear", antialias=1)
        ], None, 1e-4)

    def test_scales_that_give_no_whole_size(self):
        b = Builder(19)
        x = b.input("x", [1, 2, 9, 11])
        ways = itertools.product((0.5, 1.05, 2.5), ("half_pixel", "align_corners"))
        self.agrees_on(b, [b.Resize(x, "", np.array([1, 1, scale, scale], "f4"), mode="linear",
                                    coordinate_transformation_mode=mode) for scale, mode in ways])

    def test_sampling(self):
        b = Builder(20)
        x, grid = b.input("x", [2, 3, 7, 9]), b.input("grid", [2, 5, 4, 2])
        self.agrees_on(b, [
            b.GridSample(x, grid, mode="cubic"),
            b.GridSample(x, grid, padding_mode="reflection", align_corners=1),
            b.GridSample(x, b.AffineGrid(b.input("theta", [2, 2, 3]), [2, 3, 4, 6]),
                         mode="nearest", padding_mode="border"),
            b.GridSample(b.input("cube", [1, 2, 3, 4, 5]), b.input("points", [1, 2, 2, 3, 3]),
                         padding_mode="reflection"),
            b.Col2Im(b.input("blocks", [2, 12, 18]), [6, 7], [3, 2], pads=[1, 0, 1, 1],
                     strides=[2, 1], dilations=[1, 2])], None, 1e-4)

    def test_loops_and_sequences(self):
        b, body = Builder(), Builder()
        rows = b.SplitToSequence(b.input("x", [4, 3]), keepdims=0)
        step, goes_on = body.input("step", [], "i8"), body.input("goes_on", [], "?")
        body.nodes.append(onnx.helper.make_node("SequenceAt", [rows, step], ["row"]))
        total = body.Tanh(body.Add(body.input("before", [3]), "row"))
        inner = body.model(again=goes_on, after=total, each=body.Neg(total)).graph
        self.agrees_on(b, [*b.Loop(b.SequenceLength(rows), np.array(True), b.random(3), body=inner,
                                   outputs=2),
                           b.ConcatFromSequence(b.SequenceErase(rows, 1), axis=-1, new_axis=1)])

    def test_a_query_that_sees_no_key(self):
        b = Builder(23)
        x = b.input("x", [1, 2, 5, 4])
        self.agrees_on(b, [b.Attention(x, x, x, np.tri(5, k=-1, dtype=bool))])

    def test_weights_of_four_bits(self):
        b = Builder(21)
        x = b.input("x", [3, 40])

        def nibbles(kind, *shape):
            packed = b.rng.bytes((np.prod(shape) + 1) // 2)
            b.weights.append(onnx.TensorProto(name=f"nibbles{len(b.weights)}", data_type=kind,
                                              dims=shape, raw_data=packed))
            return b.weights[-1].name

        zero, bytes_ = nibbles(22, 1), b.rng.integers(0, 256, (5, 3, 8), "u1")
        sizes = dict(domain="com.microsoft", K=40, N=5, bits=4, block_size=16)
        self.agrees_on(b, [
            b.MatMul(x, b.DequantizeLinear(nibbles(21, 40, 5), b.random(3, 5), nibbles(21, 3, 5),
                                           axis=0, block_size=16)),
            b.DequantizeLinear(b.QuantizeLinear(x, 0.125, zero), 0.125, zero),
            b.MatMulNBits(x, bytes_, b.random(15), **sizes),
            b.MatMulNBits(x, bytes_, b.random(15), bytes_[:, 0, :2].ravel(), **sizes)])

    def test_halves_with_channels_first_map(self):
        b = Builder()
        y = b.Conv(b.input("x", [1, 4, 6, 8], "f2"), b.random(4, 4, 1, 1).astype("f2"))
        self.agrees(b.model(y=y), None, 3e-3, device="npu2", flags=["--dma=literal"])

    def test_arithmetic_on_many_operands_maps(self):
        b = Builder()
        parts = b.Split(b.input("x", [12, 16]), outputs=12)
        self.agrees(b.model(y=b.Sum(*parts)), device="npu2", flags=["--dma=literal"])

    def test_padding_windows_that_overlap(self):
        b = Builder()
        x, pairs = b.input("x", [5]), np.arange(5)[:, None] + np.arange(2)
        self.agrees_on(b, [b.Pad(b.Gather(b.Pad(x, [0, 1], mode=mode), pairs), [1, 0, 1, 0],
                                 mode=mode) for mode in ("constant", "edge")])

    def test_old_opsets(self):
        b = Builder(10)
        x, scales = b.input("x", [2, 3, 4, 5]), np.array([1, 1, 1.5, 2], "f4")
        self.agrees_on(b, [
            b.Softmax(x),
            b.Resize(x, scales),
            b.Resize(x, scales, mode="linear"),
            b.Clip(x, min=-0.5),
            b.Pad(x, pads=[0, 0, 1, -1, 0, 0, 2, 3], value=1.5)
        ])

    def test_spectra(self):
        b = Builder(20)
        signal, pairs = b.input("signal", [2, 400, 1]), b.input("pairs", [3, 22, 4, 2])
        self.agrees_on(b, [b.STFT(signal, 32, b.HannWindow(120)), b.DFT(signal, 257, onesided=1),
                           b.DFT(pairs, "", 1, inverse=1), b.DFT(pairs, 7)], None, 1e-4)

    def test_long_reductions_and_tails_of_math(self):
        b = Builder(18)
        x, tiny = b.input("x", [3, 5000, 6]), b.Mul(b.input("t", [50]), 1e-6)
        huge = b.Mul(tiny, 1e26)
        self.agrees_on(b, [
            b.ReduceMean(x, [1]),
            b.ReduceL2(x),
            b.ReduceMax(x, [0, 2], keepdims=0),
            b.ArgMin(x, axis=1), *b.TopK(x, [4], axis=1, outputs=2),
            b.Sinh(tiny),
            b.Asinh(tiny),
            b.Atanh(tiny),
            b.Asinh(huge),
            b.Softplus(huge),
            b.Acosh(b.Abs(huge)),
            b.Mish(b.Mul(tiny, 1e7))
        ])

    def test_partial_sums_of_halves_may_be_large(self):
        b = Builder()
        model = b.model(y=b.ReduceSum(b.input("x", [2, 5000], "f2"), keepdims=0))
        onnx.save(model, "model.onnx")
        x = np.repeat(np.array([[100], [-99]], "f2"), 5000, 1)
        self.assertEqual(run("model.onnx", {"x": x})["y"], 5000)

    def test_reductions_of_nothing(self):
        b = Builder(18)
        x = b.input("x", [2, 3])
        nothing = b.Slice(x, [0], [0], [1])
        self.agrees_on(b, [b.Add(x, getattr(b, f"Reduce{kind}")(nothing, [1]))
                           for kind in ("Sum", "Prod", "Min", "Max", "LogSumExp")])

    def test_indices_from_the_data(self):
        b = Builder()
        tokens, x = b.input("tokens", [2, 7], "i8"), b.input("x", [7, 40, 3])
        model = b.model(rows=b.Gather(b.random(40, 19), tokens), middle=b.Gather(x, tokens, axis=1),
                        product=b.Einsum(x, x, x, equation="abc,dbc,aef->df"))
        self.agrees(model, {**sample(model), "tokens": b.rng.integers(-40, 40, (2, 7))})

    def test_a_table_that_no_tile_holds(self):
        b = Builder()
        model = b.model(y=b.Gather(b.random(2, 1001, 21), b.input("ids", [71], "i8"), axis=1))
        self.agrees(model, {"ids": b.rng.integers(-1001, 1001, 71)}, device="npu2",
                    flags=["--dma=literal"])
        for outside in (1001, -1002, 2**32):
            with self.assertRaisesRegex(aiec.Error, "outside its axis"):
                run("model.onnx", {"ids": np.full(71, outside)}, device="npu2")

    def test_quantised_sums_that_pass_32_bits(self):
        b, depth, one = Builder(), 70000, np.float32(1)
        x = b.DequantizeLinear(b.QuantizeLinear(b.input("x", [2, depth]), one), one)
        w = b.DequantizeLinear(np.full((depth, 3), 127, "i1"), one)
        onnx.save(b.model(y=b.MatMul(x, w), z=b.MatMul(x, b.Transpose(x))), "model.onnx")
        outputs = aiec.compile("model.onnx").run(x=np.full((2, depth), 255, "f4"))
        np.testing.assert_allclose(outputs["y"], depth * 255 * 127, 1e-3)
        np.testing.assert_allclose(outputs["z"], depth * 255 * 255, 1e-3)

    def test_integer_convolutions_pad_with_their_zero_point(self):
        b = Builder()
        x, _, zero_point = b.DynamicQuantizeLinear(b.input("x", [2, 6, 41, 23]), outputs=3)
        w = b.rng.integers(0, 256, (4, 3, 3, 2), "u1")
        self.agrees_on(b, [b.ConvInteger(x, w, each, np.uint8(100), group=2, pads=[2, 0, 1, 1],
                                         strides=[2, 1]) for each in (zero_point, np.uint8(7))])


if __name__ == "__main__":
    unittest.main()
