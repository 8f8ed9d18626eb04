"""Programs that use no library. Most are in lib/plain, beside the same algorithm in C."""

import numpy as np

from bench.native import LIB, clang
from bench.peers import HalideBuffer, halide, loop, onnx_runtime, opencv, tuned
from bench.timing import Call, Form, aligned, buffer, shares
from bench.workload import Work, correlate, neighbours, program, random, uniform, workload
from commands import sample

HEIGHT, WIDTH = 720, 1280
LIMITS = np.array([128, 128, 128, 0], "u1")


def pair(name, sizes, ports, reference, over=None, parameters={}, **rest):
    """NAME.adf against NAME.c, whose threads share `over` turns of its outer loop.

    They are in lib/plain, unless the name has a folder.
    """
    name = name if "/" in name else f"plain/{name}"
    return Work(program(LIB / f"{name}.adf", *ports, sizes=sizes, **parameters), reference,
                [loop(name, *ports, *parameters.values(), over=over, **sizes)], **rest)


def threshold_data(width):
    image = random((HEIGHT, width, 4), "u1")
    return image, buffer(image.shape, "u1"), lambda: (image > LIMITS) * np.uint8(255)


@workload("threshold", "Threshold, 720p RGBA")
def threshold():
    image, mask, reference = threshold_data(WIDTH)
    rows, packed = image.reshape(HEIGHT, -1), int(LIMITS.view("u4")[0])
    return Work(program(sample("threshold"), image, mask), reference, [
        halide("threshold", rows.shape, [HalideBuffer(rows), packed], mask.reshape(rows.shape)),
        tuned("loops", "threshold", image.reshape(-1), mask.reshape(-1), packed)])


@workload("edges", "Edges drawn over 720p RGBA", 10)
def edges(limit):
    image, result = random((HEIGHT, WIDTH, 4), "u1"), buffer((HEIGHT, WIDTH, 4), "u1")
    pixels, result_pixels = (array.view("u4")[..., 0] for array in (image, result))
    gray, edge, lit = buffer(pixels.shape, "u1"), buffer(pixels.shape, "u1"), aligned(result)

    def reference():
        luma = (image[..., :3] @ [9798, 19235, 3736] + 16384) >> 15
        return np.where(correlate(luma, [[0, 1, 0], [1, -4, 1], [0, 1, 0]])[..., None] > limit,
                        255, image)

    def five_calls(cv):
        cv.cvtColor(image, cv.COLOR_RGBA2GRAY, gray)
        cv.Laplacian(gray, cv.CV_8U, edge, borderType=cv.BORDER_REPLICATE)
        cv.threshold(edge, limit, 255, cv.THRESH_BINARY, edge)
        cv.merge([edge] * 4, lit)
        cv.add(image, lit, result)

    def fused(machine, threads):
        return [Form("tuned C", [Call(clang(machine, LIB / "loops.c").edges, image, result, *share,
                                      limit) for share in shares(HEIGHT, threads)])]

    # OpenCV's weight for blue is one less.
    return Work(program(sample("edges"), image, result), reference, [
        *(halide("edges", [HEIGHT, WIDTH, vectors], [HalideBuffer(pixels), limit], result_pixels)
          for vectors in (1, 2)), fused, opencv(five_calls, misses=0.001)])


@workload("bilinear-f32", "Bilinear lookup, 65,536 `f32`", "f32")
@workload("bilinear-i16", "Bilinear lookup, 65,536 `i16`", "i16")
def bilinear(element):
    real = element == "f32"
    points = random((6, 65536), "f4" if real else "i2")
    points[4:] = points[4:] % 1 if real else points[4:] & 0x7fff
    p, values = points.astype("f8"), buffer(65536, points.dtype)

    def lerp(a, b, t):
        return a + t * (b - a) if real else np.rint(a + t * (b - a) / 32768)

    return Work(program(sample("bilinear"), points, values, top="main" if real else "fixed"),
                lambda: lerp(lerp(p[0], p[1], p[4]), lerp(p[2], p[3], p[4]), p[5]),
                [tuned("loops", f"bilinear_{element}", points[0], values)], 1e-6 * real)


@workload("leaky", "Blocked product with a leaky ReLU, 256 cubed", 256)
def matmul_leaky(side):
    a, b = random((side, side), "f4"), random((side, side), "f4", 1)
    bias, y = random(side, "f4"), buffer((side, side), "f4")

    def reference():
        z = a.astype("f8") @ b + bias
        return np.where(z > 0, z, z * 0.01)

    return Work(program(sample("matmul_leaky"), a, y, b=b, bias=bias), reference,
                [onnx_runtime("z = Gemm(a, b, bias) y = LeakyRelu(z)", y, dict(b=b, bias=bias),
                              a=a)], 1e-5, peak=("f32", side ** 3))


@workload("product-256", "Three-loop product, 256 cubed", 256, 256, 256)
@workload("product-odd", "Three-loop product, 150 x 203 x 99", 150, 203, 99)
def product(m, k, n):
    a, b, c = random((m, k), "f4"), random((k, n), "f4", 1), buffer((m, n), "f4")
    return pair("product", dict(M=m, K=k, N=n), [a, b, c], lambda: a.astype("f8") @ b, m,
                tolerance=1e-5, peak=("f32", m * k * n))


@workload("scan", "Running sum of 100,003 `i32`", 100003)
def scan(n):
    x = aligned(random(n, "i2").astype("i4"))
    return pair("scan", dict(N=n), [x, buffer(n, "i4")], lambda: np.cumsum(x), recurrence=True)


@workload("integral", "Integral image, 1080p", 1080, 1920)
def integral(h, w):
    x = random((h, w), "u1")
    return pair("integral", dict(H=h, W=w), [x, buffer((h, w), "i4")],
                lambda: x.cumsum(0, "i4").cumsum(1), recurrence=True)


@workload("smooth", "Exponential smoothing of 250 rows of 1,000", 250, 1000)
def smooth(rows, n):
    x = random((rows, n), "f4")
    age = np.arange(n) - np.arange(n)[:, None]
    return pair("smooth", dict(ROWS=rows, N=n), [x, buffer(x.shape, "f4")],
                lambda: x @ np.triu(0.1 * 0.9 ** abs(age)), rows, tolerance=1e-5)


@workload("argmin", "Place of the least in 500 rows of 1,001", 500, 1001)
def argmin(rows, n):
    x = random((rows, n), "f4")
    return pair("argmin", dict(ROWS=rows, N=n), [x, buffer(rows, "i4")], lambda: x.argmin(1), rows)


@workload("mandelbrot", "Escape-time fractal, 300 x 200, 100 steps", 200, 300, 100)
def mandelbrot(h, w, steps):
    c = aligned((np.linspace(-2, 1, w) + 1j * np.linspace(-1, 1, h)[:, None]).astype("c8"))

    def reference():
        z, counts = np.zeros(c.shape, "c16"), np.zeros(c.shape, int)
        for _ in range(steps):
            inside = abs(z) <= 2
            z, counts = np.where(inside, z * z + c, z), counts + inside
        return counts

    # On the set's edge, a count depends on the last bits.
    return pair("mandelbrot", dict(N=h * w, STEPS=steps), [c, buffer(c.shape, "i4")], reference,
                h * w, misses=0.002)


@workload("nbody", "Forces among 1,000 bodies", 1000)
def nbody(n):
    p, mass = random((n, 3), "f4"), uniform(n, 0.5, 2)

    def reference():
        d = p.astype("f8") - p[:, None]
        return (d * (mass * ((d * d).sum(2) + 0.01) ** -1.5)[..., None]).sum(1)

    return pair("nbody", dict(N=n), [p, mass, buffer((n, 3), "f4")], reference, n, tolerance=1e-4)


@workload("kmeans-16", "Nearest of 32 centres, 16,384 points of 16", 16384, 16, 32)
@workload("kmeans-3", "Nearest of 10 centres, 50,000 points of 3", 50000, 3, 10)
def kmeans(n, d, k):
    # Whole numbers, so that everyone's distances are exact.
    points, centres = (aligned(random((count, d), "u1").astype("f4")) for count in (n, k))
    return pair("kmeans", dict(N=n, D=d, K=k), [points, buffer(n, "i4")],
                lambda: ((points[:, None] - centres) ** 2).sum(2).argmin(1), n,
                dict(centres=centres))


@workload("bitonic", "Bitonic sort of 32 rows of 1,024 `i32`", 32, 10)
def bitonic(rows, bits):
    x = random((rows, 1 << bits), "i4")
    return pair("bitonic", dict(ROWS=rows, BITS=bits), [x, buffer(x.shape, "i4")],
                lambda: np.sort(x), rows)


@workload("stencil", "Padded five-point stencil, 1,000 squared", 1000, 1000)
def stencil(h, w):
    x = random((h, w), "f4")
    return pair("stencil", dict(H=h, W=w), [x, buffer(x.shape, "f4")],
                lambda: 0.2 * correlate(x.astype("f8"), [[0, 1, 0], [1, 1, 1], [0, 1, 0]]), h,
                tolerance=1e-5)


@workload("depthwise", "Depthwise 3 x 3 convolution, 56 x 56 x 72", 56, 72)
def depthwise(side, depth):
    x, w = random((side, side, depth), "f4"), random((3, 3, depth), "f4")
    return pair("depthwise", dict(H=side, W=side, C=depth), [x, buffer(x.shape, "f4")],
                lambda: correlate(x.astype("f8"), w, "constant"), side, dict(w=w), tolerance=1e-5)


@workload("life", "A step of Life, 1,001 x 999", 999, 1001)
def life(h, w):
    x = aligned(random((h, w), "u1") & 1)

    def reference():
        around = sum(neighbours(x, 3, "constant")) - x
        return (around == 3) | (around == 2) & (x == 1)

    return pair("life", dict(H=h, W=w), [x, buffer(x.shape, "u1")], reference, h)


@workload("histogram", "Histogram of 1,000,000 bytes", 1000000)
def histogram(n):
    x = random(n, "u1")
    return pair("histogram", dict(N=n), [x, buffer(256, "i4")], lambda: np.bincount(x),
                recurrence=True)


@workload("black-scholes", "Black-Scholes, 100,000 options", 100000)
def black_scholes(n):
    spot, strike, years = uniform(n, 5, 30), uniform(n, 1, 100, 1), uniform(n, 0.25, 10, 2)

    def reference():
        def normal(d):
            k = 1 / (1 + 0.2316419 * abs(d))
            tail = np.exp(-d * d / 2) / np.sqrt(2 * np.pi) * np.polyval(
                [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], k)
            return np.where(d > 0, 1 - tail, tail)

        rate, volatility, t = 0.02, 0.3, years.astype("f8")
        d = (np.log(spot / strike) + (rate + volatility ** 2 / 2) * t) / (volatility * t ** 0.5)
        return spot * normal(d) - strike * np.exp(-rate * t) * normal(d - volatility * t ** 0.5)

    return pair("black_scholes", dict(N=n), [spot, strike, years, buffer(n, "f4")], reference, n,
                tolerance=1e-5)


@workload("planes", "RGB bytes to scaled planes, 500 x 375", 375 * 500)
def planes(n):
    x = random((n, 3), "u1")
    return pair("planes", dict(N=n), [x, buffer((3, n), "f4")], lambda: x.T / 127.5 - 1, n,
                tolerance=1e-6)


@workload("hamming", "Hamming distances, 300 x 500 codes of 256 bits", 300, 500)
def hamming(m, n):
    x, codes = random((m, 4), "u8"), random((n, 4), "u8")
    return pair("hamming", dict(M=m, N=n), [x, buffer((m, n), "i4")],
                lambda: np.unpackbits((x[:, None] ^ codes).view("u1"), axis=2).sum(2), m,
                dict(codes=codes))


@workload("yuv", "YUYV to RGB, 1,278 x 360")
def yuv():
    x = random((360, 639, 4), "u1")

    def reference():
        luma, u, v = 298 * (x[..., ::2] - 16.0) + 128, x[..., 1:2] - 128.0, x[..., 3:] - 128.0
        colours = np.stack([luma + 409 * v, luma - 100 * u - 208 * v, luma + 516 * u], -1)
        return (colours // 256).clip(0, 255)

    return pair("yuv", {}, [x, buffer((360, 1278, 3), "u1")], reference, 360)


@workload("sad", "Block matching, 99 blocks of 16 x 16 in 225 places")
def sad():
    x, area = random((99, 16, 16), "u1"), random((99, 30, 30), "u1")

    def reference():
        return np.argmin([abs(x.astype(int) - area[:, u:u + 16, v:v + 16]).sum((1, 2))
                          for u in range(15) for v in range(15)], 0)

    return pair("sad", {}, [x, area, buffer(99, "i4")], reference, 99)


@workload("viterbi", "Viterbi decisions, 64 states, 20 frames of 500")
def viterbi():
    x, signs = random((20, 500, 2), "i1"), aligned((random((2, 32), "i2") & 2) - 1)

    def reference():
        metric, decisions = np.zeros((20, 2, 32, 1), int), []
        for step in (x.astype(int) @ signs).transpose(1, 0, 2):
            branch = step[..., None] * [1, -1]
            low, high = metric[:, 0] + branch, metric[:, 1] - branch
            decisions.append(high > low)
            metric = np.maximum(low, high).reshape(metric.shape)
        return np.stack(decisions, 1)

    return pair("viterbi", {}, [x, buffer((20, 500, 64), "u1")], reference, 20, dict(signs=signs))


@workload("cholesky", "Cholesky factors of 3,001 matrices of 6 x 6")
def cholesky():
    a = random((3001, 6, 6), "f4")
    x = aligned(a @ a.transpose(0, 2, 1) + 3 * np.eye(6, dtype="f4"))
    return pair("cholesky", {}, [x, buffer(x.shape, "f4")],
                lambda: np.linalg.cholesky(x.astype("f8")), len(x), tolerance=1e-5)


@workload("heat", "A step of heat flow, 50 x 61 x 70")
def heat():
    x = random((50, 61, 70), "f4")

    def reference():
        around = sum(np.roll(x.astype("f8"), step, axis) for step in (1, -1) for axis in range(3))
        return np.pad((0.4 * x + 0.1 * around)[1:-1, 1:-1, 1:-1], 1)

    return pair("heat", {}, [x, buffer(x.shape, "f4")], reference, 48, tolerance=1e-5)


@workload("turn", "Bilinear rotation, 487 x 360")
def turn():
    x, m = random((360, 487), "u1"), aligned(np.array([0.8125, 0.5625], "f4"))

    def reference():
        i, j = np.indices(x.shape) - np.array([180, 243])[:, None, None]
        (c, a), (r, b) = divmod(m[0] * j - m[1] * i + 243, 1), divmod(m[1] * j + m[0] * i + 180, 1)
        inside = (r >= 0) & (r < 359) & (c >= 0) & (c < 486)
        r, c = ((inside * place).astype(int) for place in (r, c))
        top, low = (x[row, c] * (1 - a) + x[row, c + 1] * a for row in (r, r + 1))
        return inside * (top * (1 - b) + low * b) // 1

    # With so few bits in the weights, everyone's arithmetic is exact.
    return pair("rotate", {}, [x, buffer(x.shape, "u1")], reference, 360, dict(m=m))


@workload("harris", "Harris corners, 321 x 240")
def harris():
    x = random((244, 325), "f4")

    def reference():
        gx, gy = x[1:-1, 2:] - x[1:-1, :-2], x[2:, 1:-1] - x[:-2, 1:-1]
        a, b, c = (sum(neighbours(each, 3))[1:-1, 1:-1] for each in (gx * gx, gy * gy, gx * gy))
        return a * b - c * c - 0.04 * (a + b) ** 2

    return pair("harris", {}, [x, buffer((240, 321), "f4")], reference, 240, tolerance=1e-5)


@workload("dither", "Error diffusion, 301 x 200")
def dither():
    x = random((200, 301), "u1")

    def reference():
        error, dots = [[0] * 303 for _ in range(201)], np.zeros(x.shape)
        for (i, j), level in np.ndenumerate(x):
            wanted = int(level) + int(error[i][j + 1] / 16)
            dots[i, j] = dot = 255 * (wanted > 127)
            for down, along, share in (0, 2, 7), (1, 0, 3), (1, 1, 5), (1, 2, 1):
                error[i + down][j + along] += share * (wanted - dot)
        return dots

    return pair("dither", {}, [x, buffer(x.shape, "u1")], reference, recurrence=True)


@workload("search", "Binary search for 20,011 values among 1,000")
def search():
    x, table = random(20011, "f4"), aligned(np.sort(random(1000, "f4")))
    return pair("search", {}, [x, buffer(len(x), "i4")], lambda: np.searchsorted(table, x), len(x),
                dict(t=table))


@workload("neighbours", "The 5 nearest of 700 points of 12, for 200")
def nearest():
    # Whole numbers, so that everyone's distances are exact.
    x, points = (aligned(random((count, 12), "u1").astype("f4")) for count in (200, 700))
    return pair("neighbours", {}, [x, buffer((200, 5), "i4")],
                lambda: ((x[:, None] - points) ** 2).sum(2).argsort(kind="stable")[:, :5], 200,
                dict(p=points))


@workload("floyd", "Shortest paths among 150 points")
def floyd():
    x = uniform((150, 150), 0.01, 1)

    def reference():
        y = x
        for m in range(150):
            y = np.minimum(y, y[:, m, None] + y[m])
        return y

    return pair("floyd", {}, [x, buffer(x.shape, "f4")], reference, recurrence=True)


@workload("sparse", "Sparse product, 4,001 rows of about 10")
def sparse():
    start = np.linspace(0, 40000, 4002) + np.pad(random(4000, "u1") % 5, 1)
    start, columns = aligned(start.astype("i4")), aligned(random(40000, "i4") % 4001)
    values, x = random(40000, "f4"), random(4001, "f4")
    return pair("sparse", {}, [start, columns, values, x, buffer(4001, "f4")],
                lambda: np.add.reduceat(values * x[columns].astype("f8"), start[:-1]), 4001,
                tolerance=1e-5)


@workload("norm-loops", "Layer norm by loops, 197 rows of 384")
def norm_loops():
    x, gain, bias = random((197, 384), "f4"), random(384, "f4"), random(384, "f4", 1)
    return pair("layer_norm", {}, [x, buffer(x.shape, "f4")],
                lambda: (x - x.mean(1)[:, None]) / (x.var(1)[:, None] + 1e-5) ** 0.5 * gain + bias,
                197, dict(g=gain, b=bias), tolerance=1e-5)


@workload("edit", "Edit distances of 300 words of 37 letters from one of 41")
def edit():
    x, query = aligned(random((300, 37), "u1") & 3), aligned(random(41, "u1") & 3)

    def reference():
        table = np.zeros((38, 42, 300), int) + np.add.outer(range(38), range(42))[..., None]
        for i, j in np.ndindex(37, 41):
            table[i + 1, j + 1] = np.minimum(np.minimum(table[i, j + 1], table[i + 1, j]) + 1,
                                             table[i, j] + (x[:, i] != query[j]))
        return table[-1, -1]

    return pair("edit", {}, [x, buffer(300, "i4")], reference, 300, dict(query=query))
