"""An NPU that is configured by the text of aie.mlir, and runs instruction lists. xrt/ talks to it.

It shares nothing with the compiler. Memory starts as rubbish, streams store nothing, and the cores
and channels move in a random order, and may run ahead of the host or lag behind it. With
$NPU_SLEEPS, the context is loaded again before each dispatch, as the driver does after a pause."""

import ctypes
import os
import random
import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import _ctypes
import numpy as np

from export.npu import aiecc, cores, module
from export.npu.module import Tile

Actor = Iterator[bool]  # it yields whether it has moved
Port = tuple[Tile, str, int]
# The step to the next switch, and the side on which a link enters that.
LINKS = {"North": (0, 1, "South"), "South": (0, -1, "North"), "East": (1, 0, "West"),
         "West": (-1, 0, "East")}


def rubbish(count: int) -> np.ndarray:
    room = np.frombuffer(random.randbytes(count + 64), np.uint8).copy()
    return room[-room.ctypes.data % 64:][:count]


def wait_for(condition: Callable[[], Any]) -> Actor:
    while not condition():
        yield False
    yield True


@dataclass
class Lock:
    tile: Tile
    value: int

    def acquire(self, count: int) -> Actor:
        # The hardware takes minus the count, and with 0 it waits for exactly that value.
        while self.value < count or (self.value and not count):
            yield False
        self.value -= count

    def release(self, count: int) -> None:
        self.value += count
        assert self.value < 64, "a lock overflows"


class Receiver:
    def __init__(self) -> None:
        self.words = self.places = np.zeros(0, np.int32)

    def receive(self, words: np.ndarray, places: np.ndarray) -> Actor:
        self.words, self.places = words, places
        yield True
        yield from wait_for(lambda: not len(self.places))


def send(receivers: list[Receiver], words: np.ndarray) -> Actor:
    while len(words):
        count = min(len(words), *(len(receiver.places) for receiver in receivers))
        for receiver in receivers if count else ():
            receiver.words[receiver.places[:count]] = words[:count]
            receiver.places = receiver.places[count:]
        words = words[count:]
        yield count > 0


def ports_in(line: str) -> list[Port]:
    return [(module.tile_of(tile), bundle, int(number))
            for tile, bundle, number in re.findall(r"(%tile\w+), (\w+) : (\d)", line)]


class Machine:
    def __init__(self, image: Path) -> None:
        source, name = image.read_text().split("\n")
        device = module.read_device(Path(source), name)
        self.memories: dict[Tile, np.ndarray] = {}
        self.buffers: dict[str, tuple[Tile, int, np.ndarray]] = {}
        self.locks: dict[str | int, Lock] = {}  # by name, and by register
        self.receivers: dict[Port, Receiver] = defaultdict(Receiver)
        self.joined: dict[Port, list[Port]] = defaultdict(list)  # the outputs of each input
        self.muxed: dict[Port, Port] = {}  # a shim's DMA for each output to the south
        self.rules: dict[Port, list[tuple[int, int, str]]] = defaultdict(list)
        self.ways: dict[tuple[Tile, str], list[Port]] = defaultdict(list)  # by amsel
        self.packets: dict[tuple[Port, int], list[Receiver]] = {}  # where the router chooses
        self.descriptors: dict[int, list[int]] = {}  # of shims, by register
        self.queues: dict[int, deque[int]] = {}
        self.tokens: dict[int, int] = defaultdict(int)
        self.arguments: list[np.ndarray] = []
        self.libraries: list[ctypes.CDLL] = []
        self.actors: list[Actor] = []
        for line in device.declarations:
            self.declare(line)
        for packet, lines in device.packet_flows:
            ends = {kind: [ports_in(line)[0] for line in lines if kind in line]
                    for kind in ("source", "dest")}
            for start in ends["source"]:
                self.packets[start, packet] = [self.receivers[port] for port in ends["dest"]]
        self.connect(device.connections)
        for tile, lines in device.chains.items():
            self.add_chains(tile, lines)
        for tile, lines in device.cores.items():
            self.add_core(tile, lines, image.parent / f"{name}_{tile[0]}_{tile[1]}.so")

    def connect(self, connections: list[tuple[bool, Tile, str]]) -> None:
        rules: list[tuple[int, int, str]] = []
        for is_mux, tile, line in connections:
            ports = [(tile, bundle, int(number))
                     for bundle, number in re.findall(r"(\w+) : (\d)", line.split("//")[0])]
            if is_mux and ports[0][1] == "DMA":
                assert ports[1] == (tile, "North", (3, 7)[ports[0][2]])
                self.joined[ports[0]] = self.joined[tile, "South", ports[1][2]]
                self.rules[ports[0]] = self.rules[tile, "South", ports[1][2]]
            elif is_mux:
                assert ports[0] == (tile, "North", 2 + ports[1][2])
                self.muxed[tile, "South", ports[0][2]] = ports[1]
            elif line.startswith("aie.connect<"):
                self.join(*ports)
            elif line.startswith("aie.masterset("):
                for way in re.findall(r"%\w+", line):
                    self.ways[tile, way].append(ports[0])
            elif line.startswith("aie.packet_rules("):
                rules = self.rules[ports[0]]
            elif found := re.fullmatch(r"aie\.rule\((\d+), (\d+), (%\w+)\)", line):
                rules.append((int(found[1]), int(found[2]), found[3]))
                assert len(rules) <= 4
            else:
                assert line == "}" or "aie.amsel<" in line, line

    def declare(self, line: str) -> None:
        name = line.split()[0][1:]
        if "= aie.tile(" in line:
            tile = module.tile_of(line)
            assert line.endswith(f"aie.tile{tile}")
            self.memories[tile] = rubbish(1 << (19 if tile[1] == 1 else 16))
        elif "= aie.buffer(" in line:
            tile, start = module.tile_of(line), module.attributes_of(line[:400])["address"]
            count = module.memref_bytes(line)
            assert 0 <= start <= len(self.memories[tile]) - count
            assert all(where != tile or start >= at + len(other) or at >= start + count
                       for where, at, other in self.buffers.values()), f"{name} overlaps another"
            self.buffers[name] = tile, start, self.memories[tile][start:start + count]
            if contents := module.dense_bytes(line, count):
                self.buffers[name][2][:] = np.frombuffer(contents, np.uint8)
        elif found := re.search(r"= aie\.lock\(\S+ (\d+)\) {init = (\d+) : i32}$", line):
            register = aiecc.lock_address(module.tile_of(line), int(found[1]))
            assert register not in self.locks
            self.locks[name] = self.locks[register] = Lock(module.tile_of(line), int(found[2]))
        elif line.startswith("aie.flow("):
            self.join(*ports_in(line))
        elif line.startswith("aie.cascade_flow("):
            self.join(*((module.tile_of(tile), "Cascade", 0) for tile in line.split(",")))
        else:
            assert line.startswith(("func.func private", "memref.global")), line

    def join(self, source: Port, output: Port) -> None:
        assert not any(output in outputs for outputs in self.joined.values()), f"{output} is taken"
        self.joined[source].append(output)

    def follow(self, source: Port, packet: int | None = None) -> list[Receiver]:
        outputs = self.joined[source]
        if packet is not None:
            if (source, packet) in self.packets:
                return self.packets[source, packet]
            outputs = [self.ways[source[0], way] for mask, value, way in self.rules[source]
                       if packet & mask == value][0]
        assert outputs, f"the stream ends at {source}"
        receivers = []
        for output in outputs:
            (column, row), bundle, number = output = self.muxed.get(output, output)
            if bundle in LINKS:
                right, up, side = LINKS[bundle]
                receivers += self.follow(((column + right, row + up), side, number), packet)
            else:
                receivers.append(self.receivers[output])
        return receivers

    def move(self, port: Port, sends: bool, words: np.ndarray, places: np.ndarray,
             packet: int | None = None) -> Actor:
        """A place of -1 is a zero."""
        if sends:
            return send(self.follow(port, packet), np.where(places < 0, 0, words[places]))
        return self.receivers[port].receive(words, places)

    # Tiles

    def add_chains(self, tile: Tile, lines: list[str]) -> None:
        constants = dict(re.findall(r"%(\w+) = arith\.constant (\d+) : i32", "\n".join(lines)))
        blocks: dict[str, list[str]] = defaultdict(list)
        label = ""
        for line in lines:
            if line.startswith("^"):
                label = line[:-1]
                assert label not in blocks
            elif found := re.fullmatch(r"aie\.dma_start\((\w+), (\d), (\S+), \S+\)", line):
                self.actors.append(self.run_chain((tile, "DMA", int(found[2])), found[1] == "MM2S",
                                                  blocks, found[3], constants))
            else:
                blocks[label].append(line)

    def run_chain(self, port: Port, sends: bool, blocks: dict[str, list[str]], label: str,
                  constants: dict[str, str]) -> Actor:
        def lock_use(line: str) -> tuple[Lock, int]:
            lock, value = re.findall(r"%(\w+)", line)
            return self.locks[lock], int(constants[value])

        uses: dict[str, int] = defaultdict(int)
        walks: dict[str, tuple[module.Descriptor, np.ndarray]] = {}
        while True:
            *lines, last = blocks[label]
            assert len(lines) in (1, 3), "a descriptor has both uses of a lock, or neither"
            if label not in walks:
                descriptor = module.read_descriptor(lines[len(lines) // 2])
                walks[label] = descriptor, tile_walk(port[0], descriptor)
            descriptor, walk = walks[label]
            if len(lines) == 3 and not lines[0].endswith("{acq_en = false}"):
                yield from Lock.acquire(*lock_use(lines[0]))
            iteration = {"size": 1, "stride": 0, "current": 0} | descriptor.attributes
            step = (iteration["current"] + uses[label]) % iteration["size"] * iteration["stride"]
            start = (descriptor.offset + step) * descriptor.unit // 4
            yield from self.move(port, sends, self.buffers[descriptor.buffer][2].view("<i4"),
                                 np.where(walk < 0, walk, start + walk))
            if len(lines) == 3:
                Lock.release(*lock_use(lines[2]))
            uses[label] += 1
            label = last.removeprefix("aie.next_bd ")

    def add_core(self, tile: Tile, lines: list[str], program: Path) -> None:
        library = ctypes.CDLL(str(program))
        self.libraries.append(library)
        column, row = tile
        reached = {tile, (column, row - 1), (column, row + 1), (column - 1, row)}
        stack = module.attributes_of(lines[-1])["stack_size"]
        assert all(at >= stack for where, at, _ in self.buffers.values() if where == tile)

        def call(name: str, values: list[Any]) -> None:
            getattr(library, name)(*(ctypes.c_void_p(value.ctypes.data)
                                     if isinstance(value, np.ndarray) else value
                                     for value in values))

        def get(bundle: str, count: int) -> Generator[bool, None, np.ndarray]:
            words = np.zeros(count, np.int32)
            yield from self.receivers[tile, bundle, 0].receive(words, np.arange(count))
            return words

        def put(bundle: str, words: np.ndarray) -> Actor:
            return send(self.follow((tile, bundle, 0)), words)

        def call_on_stream(name: str, values: list[Any]) -> Actor:
            count, sends = len(values[0]) // 4, "put" in name
            words = np.zeros(count + 1, np.int32) if sends else (yield from get("Core", count))
            cursor = ctypes.c_void_p.in_dll(library, "stream_words")  # see prelude.h
            cursor.value = words.ctypes.data
            call(name, values)
            words = words[: (cursor.value - words.ctypes.data) // 4]
            if "packet" in name:
                header = int(words[0]) & 0xFFFFFFFF
                assert header.bit_count() % 2, "a header's parity is odd"
                yield from send(self.follow((tile, "Core", 0), header & 31), words[1:])
            elif sends:
                yield from put("Core", words)

        names: dict[str, Any] = dict(acquire=Lock.acquire, release=Lock.release, get=get, put=put,
                                     call=call, call_on_stream=call_on_stream, rubbish=rubbish)
        names |= {f"v_{name}": data for name, (where, _, data) in self.buffers.items()
                  if where in reached}
        names |= {f"v_{name}": lock for name, lock in self.locks.items() if lock.tile in reached}
        exec(cores.translate(lines[:-1]), names)
        self.actors.append(names["core"]())

    # Shims and the host

    def run_queue(self, register: int) -> Actor:
        queue, tile = self.queues[register], (register >> 25, 0)
        sends, number = divmod(((register & 0xFFFFF) - aiecc.SHIM_CONTROL) // 8, 2)
        while True:
            yield from wait_for(lambda: queue)
            for _ in range((queue[0] >> 16 & 255) + 1):
                following = 1 << 26 | (queue[0] & 15) << 27
                while following >> 26 & 1:
                    at = aiecc.address(tile, aiecc.SHIM_DESCRIPTORS + 32 * (following >> 27 & 15))
                    fields = self.descriptors[at]
                    packet = fields[2] >> 19 & 31 if fields[2] >> 30 else None
                    yield from self.move((tile, "DMA", number), bool(sends),
                                         self.arguments[fields[2] & 0xFFFF], shim_walk(fields),
                                         packet)
                    assert self.descriptors[at] is fields, "a descriptor was written while in use"
                    following = fields[7]
            self.tokens[register] += queue.popleft() >> 31
            yield True

    def write(self, register: int, value: int) -> None:
        if register in self.locks:
            self.locks[register].value = value
            return
        if register not in self.queues:
            self.queues[register] = deque()
            self.actors.append(self.run_queue(register))
        self.queues[register].append(value)
        assert len(self.queues[register]) <= 4, "a queue overflows"

    def run_list(self, words: list[int]) -> Actor:
        assert words[3] == 4 * len(words)
        at = 4
        for _ in range(words[2]):
            opcode = words[at]
            count = words[at + {aiecc.WRITE: 5, aiecc.BLOCK_WRITE: 3, aiecc.MASK_WRITE: 6,
                                aiecc.MASK_POLL: 6, aiecc.WAIT: 1, aiecc.PATCH: 1}[opcode]] // 4
            it, at = words[at:at + count], at + count
            if opcode == aiecc.WRITE:
                self.write(it[2], it[4])
            elif opcode == aiecc.BLOCK_WRITE and it[2] >> 20 & 31:
                memory = self.memories[it[2] >> 25, it[2] >> 20 & 31]
                memory[it[2] & 0xFFFFF:].view("<u4")[: count - 4] = it[4:]
            elif opcode == aiecc.BLOCK_WRITE:
                self.descriptors[it[2]] = it[4:]
            elif opcode == aiecc.PATCH:
                fields = self.descriptors[it[6] - 4]
                fields[1:3] = it[10], fields[2] | it[8]
            elif opcode == aiecc.MASK_POLL:
                yield from wait_for(lambda: self.locks[it[2]].value & it[5] == it[4])
            elif opcode == aiecc.WAIT:
                register = aiecc.address((it[2] >> 16, 0), aiecc.SHIM_CONTROL + 4
                                         + 16 * (it[2] & 1) + 8 * (it[3] >> 24))
                yield from wait_for(lambda: self.tokens[register])
                self.tokens[register] -= 1
        assert at == len(words) and not any(self.queues.values()) and not any(self.tokens.values())

    def turn(self) -> bool:
        """Gives each a few steps, in a random order. False if none could take one."""
        random.shuffle(self.actors)
        moved = False
        for actor in self.actors:
            for _ in range(random.choice((1, 1, 20))):
                if not next(actor):
                    break
                moved = True
        return moved

    def dispatch(self, words: np.ndarray, arguments: list[np.ndarray]) -> None:
        for _ in range(random.choice((0, 50))):
            if not self.turn():
                break
        self.arguments = arguments
        idle = 0
        for moved in self.run_list(words.tolist()):
            idle = 0 if moved or self.turn() else idle + 1
            assert idle < 4, "deadlock"


def tile_walk(tile: Tile, descriptor: module.Descriptor) -> np.ndarray:
    """The words that a descriptor visits, from its start, within mlir-aie's limits."""
    length, rest = divmod(descriptor.length * descriptor.unit, 4)
    dims, wrap, bits = (4, 512, 17) if tile[1] == 1 else (3, 255, 14)
    assert not rest and 0 < length < 1 << bits
    if not descriptor.sizes:
        return np.arange(length)
    assert descriptor.unit == 4 and len(descriptor.sizes) <= dims and max(descriptor.sizes) <= wrap
    walk = np.tensordot(descriptor.strides, np.indices(descriptor.sizes), 1)
    walk = np.pad(walk, descriptor.pads or 0, constant_values=-1).ravel()
    assert len(walk) == length
    return walk


def shim_walk(fields: list[int]) -> np.ndarray:
    """The same from a shim's registers. A wrap of 0 is none. It counts the iteration on."""
    rest, walk = np.arange(fields[0]), fields[1] // 4
    for field in fields[3:5] + [fields[5] & 0xFFFFF]:
        rest, counter = np.divmod(rest, field >> 20 & 1023 or 1 << 40)
        walk += counter * ((field & 0xFFFFF) + 1)
    current, iterations = fields[6] >> 26, (fields[6] >> 20 & 63) + 1
    fields[6] = fields[6] & (1 << 26) - 1 | (current + 1) % iterations << 26
    return walk + current * ((fields[6] & 0xFFFFF) + 1)


def main() -> None:
    random.seed(1)
    requests, replies, machine = sys.stdin.buffer, open(int(sys.argv[1]), "wb"), None
    for request in requests:
        command, _, rest = request.decode().rstrip("\n").partition(" ")
        if command == "load":
            image = Path(rest)
        if command == "load" or "NPU_SLEEPS" in os.environ:
            for library in machine.libraries if machine else ():
                _ctypes.dlclose(library._handle)
            machine = Machine(image)
        if command == "load":
            continue
        words, *arguments = (np.frombuffer(requests.read(size), "<i4").copy()
                             for size in module.numbers(rest))
        assert machine
        machine.dispatch(words.view("<u4"), arguments)
        replies.writelines(argument.tobytes() for argument in arguments)
        replies.flush()


if __name__ == "__main__":
    main()
