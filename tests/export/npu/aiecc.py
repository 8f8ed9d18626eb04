"""Stands in for aiecc. The instruction list is the one that mlir-aie makes, word for word. The
"xclbin" only names the device, and the library that has its kernels for this CPU."""

import argparse
import math
import re
import struct
import subprocess
from pathlib import Path

from export.npu import module

WRITE, BLOCK_WRITE, MASK_WRITE, MASK_POLL, WAIT, PATCH = 0, 1, 3, 4, 0x80, 0x81
SHIM_DESCRIPTORS, SHIM_CONTROL = 0x1D000, 0x1D200


def address(tile: module.Tile, offset: int) -> int:
    return tile[0] << 25 | tile[1] << 20 | offset


def lock_address(tile: module.Tile, number: int) -> int:
    return address(tile, {0: 0x14000, 1: 0xC0000}.get(tile[1], 0x1F000) + 16 * number)


def block_write(at: int, words: list[int]) -> list[int]:
    return [BLOCK_WRITE, 0, at, 16 + 4 * len(words), *words]


def descriptor_words(part: str, descriptor: module.Descriptor, following: str) -> list[int]:
    sizes = descriptor.sizes or [1, 1, 1, descriptor.length]
    strides = descriptor.strides or [0, 0, 0, 1]
    assert descriptor.unit == 4 and math.prod(sizes[1:]) == descriptor.length > 0 and sizes[0] <= 64
    steps = [stride - 1 if size > 1 else 0 for size, stride in zip(sizes, strides)]
    assert all(0 <= step < 1 << 20 for step in steps)
    words = [descriptor.length, 4 * descriptor.offset, 0, 0, (2 if part == "npu1" else 3) << 30,
             2 << 24, sizes[0] - 1 << 20 | steps[0], 1 << 25]
    if sizes[1:3] != [1, 1] or strides[3] != 1:
        assert max(sizes[2:]) < 1024
        words[3] |= sizes[3] << 20 | steps[3]
        words[4] |= sizes[2] << 20 | steps[2]
        words[5] |= steps[1]
    if "pkt_id" in descriptor.attributes:
        words[2] = 1 << 30 | descriptor.attributes["pkt_id"] << 19
    if following != "aie.end":
        words[7] |= module.numbers(following)[0] << 27 | 1 << 26
    return words


def assemble(device: module.Device) -> list[int]:
    places, values = {}, {}
    for line in device.declarations:
        if found := re.match(r"%(\w+) = aie\.buffer", line):
            places[found[1]] = address(module.tile_of(line), module.attributes_of(line)["address"])
        elif found := re.match(r"%(\w+) = aie\.lock\(\S+ (\d+)\)", line):
            places[found[1]] = lock_address(module.tile_of(line), int(found[2]))
        elif found := re.match(r'memref\.global "private" constant @(\w+)', line):
            data = module.dense_bytes(line, module.memref_bytes(line))
            assert data
            values[found[1]] = [word for word, in struct.iter_unpack("<I", data)]
    constants, instructions, tile = {}, [], (0, 0)
    for line, following in zip(device.sequence, device.sequence[1:] + [""]):
        if found := re.fullmatch(r"%(\w+) = arith\.constant (\d+) : i32", line):
            constants[found[1]] = int(found[2])
        elif found := re.match(r"%(\w+) = memref\.get_global @(\w+)", line):
            values[found[1]] = values[found[2]]
        elif found := re.match(r"aiex\.npu\.blockwrite\(%(\w+)\) {address = (\d+) : ui32, "
                               r"buffer = @(\w+)}", line):
            instructions.append(block_write(places[found[3]] + 4 * int(found[2]), values[found[1]]))
        elif found := re.fullmatch(r"aiex\.set_lock\(%(\w+), (\d+)\)", line):
            instructions.append([WRITE, 0, places[found[1]], 0, int(found[2]), 24])
        elif "= aiex.dma_configure_task(" in line:
            tile = module.tile_of(line)
        elif line.startswith("aie.dma_bd("):
            descriptor = module.read_descriptor(line)
            at = address(tile, SHIM_DESCRIPTORS + 32 * descriptor.attributes["bd_id"])
            fields = descriptor_words(device.part, descriptor, following)
            argument = device.arguments.index(descriptor.buffer)
            instructions += [block_write(at, fields),
                             [PATCH, 48, 0, 0, 0, 0, at + 4, 0, argument, 0, fields[1], 0]]
        elif found := re.match(r"aiex\.npu\.push_queue\((\d+), 0, (\w+) : (\d)\) bd_id %(\w+) "
                               r"repeat %(\w+) {issue_token = true}", line):
            at = address((int(found[1]), 0),
                         SHIM_CONTROL + 16 * (found[2] == "MM2S") + 8 * int(found[3]))
            assert constants[found[5]] < 256
            task = 1 << 31 | constants[found[5]] << 16 | constants[found[4]]
            instructions += [[MASK_WRITE, 0, at, 0, 15 << 8, 0x1F00, 28],
                             [WRITE, 0, at + 4, 0, task, 24]]
        elif line.startswith("aiex.npu.sync("):
            column, row, sends, channel, columns, rows = (constants[name]
                                                          for name in re.findall(r"%(\w+)", line))
            instructions.append([WAIT, 16, sends | row << 8 | column << 16,
                                 rows << 8 | columns << 16 | channel << 24])
        else:
            assert re.match(r"}$|\^bd|aie\.end$|aie\.next_bd |aiex\.dma_free_task\(", line), line
    words = [word for instruction in instructions for word in instruction]
    generation, columns = (3, 4) if device.part == "npu1" else (4, 8)
    return [6 << 24 | generation << 16 | 1 << 8, 1 << 8 | columns, len(instructions),
            16 + 4 * len(words), *words]


def main() -> None:
    parser = argparse.ArgumentParser()
    for option in ("peano", "alloc-scheme", "device-name", "output-dir", "tmpdir", "xclbin-name",
                   "npu-insts-name"):
        parser.add_argument(f"--{option}", required=True)
    for option in ("get-xclbin", "get-npu-insts"):
        parser.add_argument(f"--{option}", action="store_true", required=True)
    parser.add_argument("source", type=Path)
    options = parser.parse_args()
    device = module.read_device(options.source, options.device_name)
    folder = Path(options.output_dir)
    words = assemble(device)
    (folder / options.npu_insts_name).write_bytes(struct.pack(f"<{len(words)}I", *words))
    (folder / options.xclbin_name).write_text(f"{options.source.resolve()}\n{options.device_name}")
    for (column, row), lines in device.cores.items():
        called = set(re.findall(r"func\.call @(\w+)", "\n".join(lines)))
        objects = {found[2] for line in device.declarations
                   if (found := re.match(r'func\.func private @(\w+).*link_with = "(.*)"', line))
                   and found[1] in called}
        subprocess.run(["ld", "-shared", *sorted(objects), "-o",
                        folder / f"{options.device_name}_{column}_{row}.so"], check=True)


if __name__ == "__main__":
    main()
