"""std.dsp on the parts."""

from table import Row, check_table

NOT_CORES = {"npu2": "stream memory host"}


def stable(arrays):
    arrays["sos"][:, 3:] = [1, -0.5, 0.25]


check_table("dsp", [
    Row("fir<f32, f32, 1_048_576, 129>", cores={"npu2": 32}),
    Row("fir<ci16, i16, 1_048_576, 32>(shift = 15)", limit=NOT_CORES),
    Row("fir<i16, i16, 44_101, 101>(shift = 20)", sampled=True),
    Row("fir<ci16, i8, 40_001, 33>(shift = 12)", sampled=True, limit=NOT_CORES),
    Row("fir<cf32, cf32, 10_000, 512, CORES = 3>"),
    Row("decimate<f32, f32, 240_000, 80, 5>"),
    Row("interpolate<ci16, i16, 4_801, 47, 3>(shift = 18)"),
    Row("resample<f32, f32, 44_100, 3_201, 160, 147>"),
    Row("fft_filter<f32, f32, 65_536, 1_024>", backs_off=("npu1",)),
    Row("fft_filter<cf32, f32, 5_001, 99>", sampled=True),
    Row("fft_filter<f64, f64, 10_007, 300>", backs_off=("npu1",)),
    Row("correlate<cf32, 50_000, 1_023>", backs_off=("npu2",)),
    Row('correlate<f32, 1_001, 77, "same">'),
    Row("biquad<f32, 48_000, 4>", setup=stable),
    Row("mixer<cf32, 1_048_576>"),
    Row("mixer<i16, 10_007>"),
    Row("unfold<i16, 65_536, 64>"),
    Row("unfold<u8, 1_001, 3>"),
    Row("fft<8, 1_001>"),
    Row("fft<1_024, 256>", cores={"npu2": 32}),
    Row("fft<1_000, 7, true>"),
    Row("fft<2_048, 16>"),
    Row("fft<6_000, 3, true>", sampled=True),
    Row("fft<65_536>", cores={"npu2": 16}),
    Row("fft<131_072, 1, true>"),
    Row("dft<1_001, 10>"),
    Row("dft<1_009, 4>", backs_off=("ve2802",)),
    Row("dft<17, 3>", sampled=True),
    Row("dft<65_521>"),
    Row("idft<97, 30>"),
    Row("fft2<512, 512>"),
    Row("fft2<1_080, 1_920>"),
    Row("ifft2<37, 50, 2>"),
    Row("rfft<64, 100>"),
    Row("rfft<1_024, 100>"),
    Row("rfft<4_800, 3>", sampled=True),
    Row("rfft<65_536>"),
    Row("rfft<1_125, 2>"),
    Row("irfft<512, 100>"),
    Row("irfft<2_048, 5>"),
    Row("irfft<65_536>"),
    Row("irfft<1_125, 2>"),
    Row("fft_ci16<1_024, 64>"),
    Row("fft_ci16<65_536, 1, true>"),
    Row("pfb<1_024, 8, 256>", cores={"npu2": 24}),
    Row("pfb<30, 5, 37>", sampled=True),
    Row("real_pfb<1_024, 16, 64>"),
    Row("mean_power<4_096, 300>"),
    Row("mean_power<999, 3>"),
    Row("mean_power<67, 100>", sampled=True),
    Row("power_spectrum<ci16, 4_096, 16>"),
    Row("power_spectrum<i16, 1_001, 5>"),
    Row("power_spectrum<cf32, 7, 9>", sampled=True),
])
