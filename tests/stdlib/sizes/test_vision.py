"""std.vision on the parts."""

from table import Row, check_table

NOT_CORES = {"npu2": "stream memory"}


def inside(arrays):
    """Random points lie around the origin. This spreads them over the frame, and a bit beyond."""
    for name in ("map_x", "map_y"):
        arrays[name] *= 40
        arrays[name] += 50


check_table("vision", [
    Row("rgba_to_gray<1080, 1920>", limit=NOT_CORES),
    Row("rgba_to_gray<375, 499>"),
    Row("gray_to_rgba<1080, 1920>", limit=NOT_CORES),
    Row("gray_to_rgba<768, 1366>"),
    Row("rgba_to_hsv<1080, 1920>", limit=NOT_CORES),
    Row("rgba_to_hsv<375, 499>", sampled=True),
    Row("rgba_to_hue<1080, 1920>", limit=NOT_CORES),
    Row("threshold<1080, 1920>(thresh = 100)", limit=NOT_CORES),
    Row("threshold<2160, 3840, 2, 4>(thresh = 100)"),
    Row("in_range<1080, 1920, 3>", limit=NOT_CORES),
    Row("bitwise_and<1080, 1920, 4>", limit=NOT_CORES),
    Row("bitwise_or<375, 499, 3>"),
    Row("bitwise_xor<768, 1366, CORES = 2>"),
    Row("bitwise_not<1, 3>"),
    Row("add_weighted<1080, 1920, 3>(alpha = 0.3, beta = 0.6, gamma = 9)", limit=NOT_CORES),
    Row("add_weighted<99, 101>(alpha = 0.3, beta = 0.7, gamma = 0.5)", sampled=True),
    Row("filter2d<1080, 1920>(shift = 16)", limit=NOT_CORES),
    Row("filter2d<768, 1366, 11, 3>(shift = 18)"),
    Row("gaussian_blur<1080, 1920, 5>", limit=NOT_CORES),
    Row("gaussian_blur<1080, 1920, 5, 3>", limit=NOT_CORES),
    Row("gaussian_blur<375, 499, 7, 3>", sampled=True),
    Row("gaussian_blur<2160, 3840, 5, 4>"),
    Row("gaussian_blur<2160, 3840, 31, 4>", runs=False, backs_off=("npu2",)),
    Row("sobel<1080, 1920, 1, 0>", limit=NOT_CORES),
    Row("sobel<375, 499, 0, 2, 5>"),
    Row("sobel_magnitude<1080, 1920>", limit=NOT_CORES),
    Row("median_blur<1080, 1920, 3, 3>", limit=NOT_CORES),
    Row("median_blur<768, 1366, 5>"),
    Row("median_blur<480, 640, 15, 3>"),
    Row("erode<1080, 1920, 5>", limit=NOT_CORES),
    Row("erode<30, 3841, 6, 3, CORES = 1>", sampled=True),
    Row("dilate<1080, 1920, 127>", backs_off=("npu2",)),
    Row("dilate<2, 3, 5>"),
    Row("resize<1080, 1920, 3, 224, 224>", limit=NOT_CORES),
    Row("resize<1080, 1920, 3, 720, 1280>", limit=NOT_CORES),
    Row("resize<720, 1280, 1, 1080, 1920>"),
    Row("resize<2160, 3840, 4, 1080, 1920>"),
    Row("resize<375, 499, 3, 224, 224>", sampled=True),
    Row("resize<768, 1366, 1, 801, 1399>"),
    Row("resize<128, 3984, 4, 269, 1136, CORES = 1>"),
    Row("resize<12, 204, 1, 24, 408>"),
    Row("resize<3191, 7, 4, 1, 406>", sampled=True),
    Row("resize<2160, 3840, 4, 1, 1>"),
    Row("remap<96, 100, 3, 201, 199>", sampled=True, setup=inside, cores={"npu2": 4}),
    Row("remap<224, 224>", setup=inside, parts=("npu1", "npu2", "ve2802")),
    Row("warp_affine<99, 101, 3, 300, 499, 1>", sampled=True, cores={"npu2": 4}),
    Row("warp_affine<240, 256>", parts=("npu1", "npu2", "ve2802")),
    Row("warp_affine<16, 9, 2, 2, 1>"),
    Row("histogram<1080, 1920, 3>", cores={"npu2": 20}),
    Row("histogram<37, 499, 3, CORES = 1>", sampled=True),
    Row("histogram<375, 499>", sampled=True),
])
