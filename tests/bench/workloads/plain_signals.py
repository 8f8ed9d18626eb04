"""Programs for sound, radio and codes that use no library. They are in lib/signals, beside C."""

import zlib

import numpy as np

from bench.timing import aligned, buffer
from bench.workload import random, uniform, workload
from bench.workloads.plain import pair


@workload("level", "Levelling 100 frames of 1,000 by an ordered sum", 100, 1000)
def level(rows, n):
    x = random((rows, n), "f4")
    return pair("signals/level", dict(ROWS=rows, N=n), [x, buffer(x.shape, "f4")],
                lambda: 0.25 * x / np.sqrt((x.astype("f8") ** 2).mean(1, keepdims=True)), rows,
                tolerance=1e-5)


@workload("horner", "Polynomial of degree 12 at 50,000 points", 50000)
def horner(n):
    x, c = uniform(n, -1, 1), random(13, "f4")
    return pair("signals/horner", dict(N=n), [x, buffer(n, "f4")],
                lambda: np.polyval(c, x.astype("f8")), n, dict(c=c), tolerance=1e-5)


@workload("mu-law", "Mu-law coding of 48,000 samples", 48000)
def mu_law(n):
    x = random(n, "i2")

    def reference():
        size = np.minimum(abs(x.astype(int)), 32635) + 132
        segment = np.log2(size).astype(int) - 7
        return (segment << 4 | size >> (segment + 3) & 15) ^ np.where(x < 0, 0x7f, 0xff)

    return pair("signals/mu_law", dict(N=n), [x, buffer(n, "u1")], reference, n)


@workload("pack-bits", "Packing 160,000 bits", 20000)
def pack_bits(n):
    x = random(8 * n, "u1")
    return pair("signals/pack_bits", dict(N=n), [x, buffer(n, "u1")], lambda: np.packbits(x & 1), n)


@workload("compressor", "Audio compressor, 24,000 samples", 24000)
def compressor(n):
    x = random(n, "f4")

    def reference():
        cuts = [0.0]
        for wanted in (0.75 * np.maximum(8.686 * np.log(abs(x) + 1e-6) + 10, 0)).tolist():
            cuts.append(cuts[-1] + (0.1 if wanted > cuts[-1] else 0.002) * (wanted - cuts[-1]))
        return x * np.exp(-0.1151 * np.array(cuts[1:]))

    return pair("signals/compressor", dict(N=n), [x, buffer(n, "f4")], reference, tolerance=1e-4,
                recurrence=True)


@workload("echo", "Echo through a ring of 1,557, 48,000 samples", 48000, 1557)
def echo(n, delay):
    x = random(n, "f4")
    return pair("signals/echo", dict(N=n, DELAY=delay), [x, buffer(n, "f4")],
                lambda: sum(np.pad(x, (late, 0))[:n] * 0.7 ** (late // delay)
                            for late in range(0, n, delay)), tolerance=1e-5, recurrence=True)


@workload("equaliser", "Three biquads on 12,000 stereo samples", 12000)
def equaliser(n):
    x, c = random((n, 2), "f4"), aligned(np.tile(np.float32([0.2, 0.4, 0.2, -0.4, 0.2]), (3, 1)))

    def reference():
        z = np.exp(-2j * np.pi * np.fft.rfftfreq(2 * n))
        response = (np.polyval(c[0, 2::-1], z) / np.polyval([*c[0, :2:-1], 1], z)) ** 3
        return np.fft.irfft(np.fft.rfft(x, 2 * n, 0) * response[:, None], axis=0)[:n]

    return pair("signals/equaliser", dict(N=n), [x, buffer(x.shape, "f4")], reference, None,
                dict(c=c), tolerance=1e-5, recurrence=True)


@workload("crc", "CRC-32 of 3,000 packets of 188 bytes", 3000, 188)
def crc(rows, n):
    x, table = random((rows, n), "u1"), np.arange(256, dtype="u4")
    for _ in range(8):
        table = table >> 1 ^ (table & 1) * np.uint32(0xedb88320)
    return pair("signals/crc", dict(ROWS=rows, N=n), [x, buffer(rows, "u4")],
                lambda: np.array([zlib.crc32(packet) for packet in x]), rows,
                dict(table=aligned(table)))
