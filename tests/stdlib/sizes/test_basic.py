"""std.basic on the parts."""

from table import Row, check_table

NOT_CORES = {"npu2": "stream memory host"}

check_table("basic", [
    Row("passthrough<u8, 16_777_216>", limit=NOT_CORES, cores={"npu2": 6}),
    Row("passthrough<bool, 7>"),
    Row("convert<u8, f32, 2_073_600>", limit=NOT_CORES),
    Row("convert<f64, i16, 100_003>", sampled=True),
    Row("abs<i16, 1_048_576>", limit=NOT_CORES),
    Row("abs<i8, 99_991>"),
    Row("add<bf16, 1_048_576>", limit=NOT_CORES),
    Row("add<u8, 499>"),
    Row("subtract<ci16, 1_000_003>"),
    Row("subtract<i64, 65_536, CORES = 3>"),
    Row("multiply<f32, 4_194_304>", cores={"npu2": 7}),
    Row("multiply<cf32, 50_021>", sampled=True, cores={"npu1": 4}),
    Row("sum<f32, f32, 4_194_304>"),
    Row("sum<f32, f32, 200_003>", sampled=True),
    Row("sum<cf32, cf32, 20_011>", sampled=True),
    Row("sum<u8, u32, 1_000_003>"),
    Row("sum<f32, f32, 150_001, CORES = 1>", sampled=True),
    Row("split<f32, 1_048_576>"),
    Row("join<i16, 65_536>"),
])
