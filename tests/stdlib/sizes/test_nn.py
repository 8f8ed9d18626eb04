"""std.nn on the parts."""

import numpy as np
from table import Row, check_table


def small_scales(arrays: dict[str, np.ndarray]) -> None:
    """So that results don't saturate."""
    arrays["scale"][...] = np.abs(arrays["scale"]) / 8000
    arrays["bias"] >>= 18


def quantised(use: str, **options) -> Row:
    return Row(f"{use}(x_zero_point = 37, y_zero_point = 100)", setup=small_scales, **options)


check_table("nn", [
    Row("relu<i8, 802_816>"),
    Row("leaky_relu<f16, 100_003>"),
    Row("gelu<f32, 196_608>", cores={"npu2": 24}),
    Row("silu<bf16, 1_048_576>"),
    Row("softmax<f32, 768, 128>"),
    Row("softmax<f32, 3, 32_003>", sampled=True),
    Row("layer_norm<bf16, 197, 767>"),
    Row("layer_norm<f32, 5, 8192>"),
    Row("rms_norm<f32, 128, 4096>"),
    Row("requantize<u8, 3136, 67>"),
    Row("requantize<i8, 49, 4096>"),
    Row("conv2d<7, 7, 512, 512>"),
    Row("conv2d<129, 129, 24, 144>"),
    Row("conv2d<224, 224, 3, 64, 7, 2>"),
    Row("conv2d<515, 515, 3, 16>"),
    quantised("qconv<u8, u8, 1, 224, 224, 3, 64, 7, 2, 3>"),
    quantised("qconv<u8, u8, 1, 56, 56, 64, 64, 3, 1, 1>", cores={"npu2": 16}),
    quantised("qconv<u8, u8, 1, 56, 56, 64, 128, 3, 2, 1>"),
    quantised("qconv<u8, u8, 1, 56, 56, 64, 128, 1, 2>"),
    quantised("qconv<u8, u8, 1, 28, 28, 128, 128, 3, 1, 1>"),
    quantised("qconv<u8, u8, 1, 14, 14, 256, 256, 3, 1, 1>"),
    quantised("qconv<u8, u8, 1, 14, 14, 256, 512, 3, 2, 1>", sampled=True),
    quantised("qconv<i8, i8, 1, 112, 112, 96, 96, 3, 2, 1, GROUPS = 96>"),
    quantised("qconv<u8, u8, 2, 13, 17, 3, 19, [7, 5], 2, [3, 2, 1, 0]>"),
    quantised("qconv<u8, u8, 1, 30, 31, 33, 35, 3, 1, 1>"),
    quantised("qlinear<u8, u8, 128, 384, 1536>"),
    quantised("qlinear<u8, f32, 1, 512, 1000>"),
    Row("conv<f32, 1, 28, 28, 128, 128, 3, 1, 1>"),
    Row("conv<f32, 1, 7, 7, 96, 80, 3, 1, 1>", sampled=True),
    Row("conv<f32, 1, 28, 28, 72, 128, 3, 2, 1>"),
    Row("conv<bf16, 4, 33, 33, 64, 96, 3, 1, 2, 2, GROUPS = 2>"),
    Row("conv<f32, 1, 14, 14, 384, 384, 3, 1, 1, GROUPS = 384>"),
    Row("conv<f32, 1, 1, 65_536, 1, 1, [1, 129], 1, [0, 64]>"),
    Row("conv<bf16, 1, 224, 224, 3, 768, 16, 16>"),
    Row("conv<bf16, 1, 540, 960, 32, 32, 3, 1, 1>", runs=False),
    Row("linear<bf16, 128, 1536, 384>"),
    Row("linear<f32, 77, 333, 1001>"),
    Row("max_pool<u8, 1, 112, 112, 64, 3, 2, 1>"),
    Row("max_pool<i8, 2, 57, 57, 3, 3, 2, 1, CEIL = true>"),
    Row("avg_pool<f32, 1, 112, 112, 32, 112>", sampled=True),
    Row("avg_pool<bf16, 1, 35, 35, 192, 3, 1, 1>"),
    Row("qavg_pool<u8, 1, 7, 7, 512, 7>(x_zero_point = 9)"),
    Row("max_pool2d<i16, 499, 499, 8>"),
    Row("avg_pool2d<f32, 7, 7, 2048, 7>"),
    Row("attention<f32, 1, 128, 128, 6, 64>"),
    Row("attention<f16, 1, 1, 5, 2, 37>"),
    Row("attention<bf16, 2, 37, 300, 4, 128, 2, true>", sampled=True),
    Row("cached_attention<bf16, 4096, 32, 128, 8>", cores={"npu2": 8},
        setup=lambda arrays: arrays["position"].fill(1000)),
    Row("cached_attention<f16, 1031, 9, 20, 3>", setup=lambda arrays: arrays["position"].fill(77)),
    Row("rotary<bf16, 512, 32, 128>"),
    Row("rotary<f32, 7, 3, 10, true>"),
])
