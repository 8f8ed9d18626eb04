"""Random programs: graphs with fan-out, rejoining paths, rate changes, delays, cycles, nesting."""

import math
from typing import NamedTuple

from arrays import ELEMENTS, Array, divisors, listed
from choices import part
from kernels import write_kernel
from lengths import add_region
from patterns import Axis, Patterns, Stream
from statements import some_shape

LENGTHS = [1, 2, 3, 4, 6, 7, 8, 12, 16, 17, 24, 32, 37, 64, 150, 1031]
# Around the counts at which a DMA's loops must be split.
LONG_LENGTHS = [5, 65, 67, 67, 131, 257, 260, 1031, 1200, 2062]
WORDS = ["i32", "f32", "ci16", "u64"]


class Style(NamedTuple):
    steps: int  # the most in a graph
    statements: int  # the most random ones in a kernel
    nodes: float = 0.7  # the share of steps that add one
    stencils: float = 0.05  # and of those that add a stencil instead
    hazards: float = 0.08  # the share of kernels that print or fault, until one does


MOVES = Style(2, 0, nodes=0.1, stencils=0)  # long walks of whole words, which real parts can take
HAZARDS = Style(1, 1, hazards=1)  # one kernel, for the optimiser
CHAINS = Style(10, 0, nodes=0.9, stencils=0.1, hazards=0)  # of whole words, to be cut into phases
STYLES = [Style(2, 0), Style(3, 0), Style(6, 0), Style(4, 0, stencils=0.8), MOVES, MOVES,
          Style(3, 1), Style(1, 2, 1, 0), Style(1, 2, 1, 0), Style(1, 4, 1, 0), *[HAZARDS] * 5]


class Program:
    """What the graphs and kernels of one file share."""

    def __init__(self, choose, styles):
        self.choose = choose
        self.declarations = []
        self.names = 0
        self.weights = []  # of the kernel being written
        self.has_hazards = False
        self.runs = 1  # of the graph being written, in one iteration
        self.style = choose.pick(styles)
        self.steps, self.statements = self.style.steps, self.style.statements
        self.usual_element = choose.pick(ELEMENTS)
        self.oddness = choose.pick([0.1, 0.3, 0.6]) / max(self.statements, 1)
        self.volume = choose.pick([300, 1500, 1500, 5000, 20000])  # the most in a stream
        self.uses_parameters = self.style != HAZARDS and choose.chance(0.3)  # in its patterns
        if self.style == MOVES:
            self.usual_element = choose.pick(WORDS)
            self.oddness, self.volume = 0.6, 12000
        if self.style == CHAINS:
            self.usual_element, self.volume = choose.pick(WORDS), choose.pick([100, 300, 1500])

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def declare(self, head, lines):
        self.declarations += [f"{head} {{", *(f"    {line}" for line in lines), "}"]

    def strays(self, weight=1):
        """Whether to leave the plain way."""
        return self.choose.chance(self.oddness * weight)

    def varies(self, probability):
        """Whether parameters are to move or cut a pattern."""
        return self.choose.chance(probability * self.uses_parameters)

    def element(self):
        elements = WORDS if self.style == CHAINS else ELEMENTS
        return self.choose.pick(elements) if self.choose.chance(0.3) else self.usual_element

    def gain(self):
        return self.choose.pick(["7", "gain", "gain * 3 + 1"])

    def divisor(self, number):
        return self.choose.pick(divisors(number))

    @part
    def factors(self, number):
        shape = []
        for _ in range(self.choose.below(3)):
            shape.append(self.divisor(number))
            number //= shape[-1]
        return [*shape, number]

    @part
    def frame(self):
        if self.style == MOVES:
            long = self.choose.pick(LONG_LENGTHS)
            shape = [long, *some_shape(self.choose, [1, 2, 3, 4, 4, 6], self.volume // 3 // long)]
            shape = self.choose.shuffled(shape) if self.choose.chance(0.3) else shape
        else:
            shape = some_shape(self.choose, LENGTHS, self.volume // 2)
        return Array(self.name("x"), self.element(), shape)


class Graph:
    """Volumes and rounds are those of one run of this graph."""

    def __init__(self, program, name, inputs, depth):
        """`inputs` are (role, Array)."""
        self.program, self.choose, self.strays = program, program.choose, program.strays
        self.patterns, self.depth = Patterns(program), depth
        self.nodes, self.body, self.outputs = [], [], []
        self.buffers = [(array, 1) for _, array in reversed(inputs)]  # with their rounds
        self.streams, self.unread = [], []  # of nodes
        self.open_cycles = []  # (destination, element, volume)

        steps = max(program.steps >> depth, 1)
        self.choose.several(1, steps, self.add_step)
        while self.open_cycles:
            self.close_cycle(*self.open_cycles.pop())
        if not self.unread or self.choose.chance(self.program.style.stencils):
            self.add_buffer(self.take(1), True)
        while self.unread:
            self.add_buffer(self.unread.pop(), True)
        ports = [*inputs, *(("out", array) for array in self.outputs)]
        ports = listed(f"{role} {array.name}: {array.type}" for role, array in ports)
        program.declare(f"graph {name}({ports}, param gain: u32)", self.nodes + self.body)

    def add_step(self):
        if self.choose.chance(self.program.style.stencils):
            self.add_stencil()
            return
        if not self.depth and not self.open_cycles and self.program.varies(0.4):
            add_region(self)
        if self.depth < 2 and self.program.steps > 1 and self.choose.chance(0.12):
            self.add_inner_graph()
        elif self.choose.chance(self.program.style.nodes):
            self.add_node(self.take(1), None)
        if self.program.steps > 1 and self.choose.chance(0.5):
            self.add_buffer(self.take(1), self.choose.chance(0.15))

    @part
    def take(self, multiple):
        """Something to connect, whose volume is a multiple of the given one."""
        for streams, stays in (self.unread, 0.1), (self.streams, 0.85):
            fitting = [stream for stream in streams if stream.volume % multiple == 0]
            if fitting and not self.choose.chance(stays):
                stream = self.choose.pick(fitting)
                self.unread = [other for other in self.unread if other != stream]
                return stream
        for _ in range(8):
            buffer, rounds = self.choose.pick(self.buffers[-1:] * len(self.buffers) + self.buffers)
            if self.program.varies(0.3):
                stream = self.patterns.read_part(buffer, rounds)
            elif self.strays(0.15):
                stream = self.patterns.read_tilings(buffer, rounds)
            elif self.choose.chance(0.5 if self.program.style == MOVES else 0.05):
                stream = self.patterns.read_transposed(buffer, rounds)
            elif self.choose.chance(0.75 / max(self.program.statements, 1)):
                stream = self.patterns.read(buffer, rounds, multiple)
            else:
                window = buffer.shape[self.choose.chance(0.5):] or [1]
                stream = Stream(buffer.name, buffer.element, buffer.count * rounds, window)
            if stream.volume % multiple == 0 and stream.volume <= self.program.volume:
                return stream
        name, element, shape = self.buffers[0][0]
        return Stream(f"{name}[{listed([0] * len(shape))}] for r in 0..{multiple}", element,
                      multiple, [1])

    def offer(self, stream):
        self.streams.append(stream)
        self.unread.append(stream)

    def connect(self, stream, destination):
        if self.strays(0.25):
            delay = self.choose.pick([1, 5, stream.volume * 2 + 3, 4 * 67, 4 * 1021])
            destination += f" @delay({delay})"
        self.body.append(f"connect {stream.text} -> {destination};")

    def declare_buffer(self, array):
        kind = self.choose.pick(["external", "shared"])
        self.body.append(f"{kind} {array.name}: {array.type};")

    def declare_persistent(self, array):
        self.body.append(f"external {array.name}: {array.type} @persistent;")

    @part
    def add_buffer(self, stream, is_output):
        rounds = self.program.divisor(stream.volume) if not is_output and self.strays() else 1
        volume, entry = stream.volume // rounds, math.prod(stream.window)
        suits = volume % entry == 0 and not self.strays()
        written = [self.patterns.write_axis(size) for size in
                   ([volume // entry, entry] if suits else self.program.factors(volume))]
        axes, shape = [axis for axis, _ in written], [length for _, length in written]
        if self.program.varies(0.2):
            axes = self.patterns.shifted(axes)
        elif self.program.varies(0.3):
            room = self.choose.between(1, 4)
            axes[0], shape[0] = axes[0]._replace(shift=self.patterns.shift(room)), shape[0] + room
        streams = [stream]
        if self.strays(0.4):
            streams.append(self.choose.pick(
                [stream, *(other for other in self.streams if other[1:3] == stream[1:3])]))
            shape.insert(0, 2)
        array = Array(self.program.name("b"), stream.element, shape)
        if is_output:
            self.outputs.append(array)
        elif rounds * self.program.runs == 1 and not self.open_cycles and self.program.varies(0.4):
            self.declare_persistent(array)
        else:
            self.declare_buffer(array)
        is_plain = axes == [Axis(0, size, 1, size) for size in shape]
        for lane, source in enumerate(streams):
            lanes = [Axis(lane, 1, 1, 1)] * (len(streams) - 1)
            self.connect(source, array.name if is_plain
                         else self.patterns.walk(array.name, lanes + axes, 1) + " @pad(drop)")
        self.buffers.append((array, rounds))

    def cut(self, stream):
        """A number of windows to cut a stream into."""
        entry = math.prod(stream.window)
        if stream.volume % entry or self.strays(0.5):
            return self.program.divisor(stream.volume)
        return stream.volume // entry

    def window(self, stream, windows):
        volume = stream.volume // windows
        suits = math.prod(stream.window) == volume and not self.strays(0.3)
        return stream.window if suits else self.program.factors(volume)

    @part
    def add_inner_graph(self):
        node, streams = self.program.name("g"), [self.take(1)]
        runs = self.cut(streams[0]) if self.choose.chance(0.6) else 1
        if self.choose.chance(0.3):
            streams.append(self.take(runs))
        inputs = [Array(self.program.name("x"), stream.element, self.window(stream, runs))
                  for stream in streams]
        volume = self.program.volume
        self.program.volume = max(volume // runs, *(array.count for array in inputs))
        self.program.runs *= runs
        inner = Graph(self.program, node, [("in", array) for array in inputs], self.depth + 1)
        self.program.volume = volume
        self.program.runs //= runs
        self.nodes.append(f"node {node} = {node}(gain = {self.program.gain()});")
        for stream, array in zip(streams, inputs):
            self.connect(stream, f"{node}.{array.name}")
        for array in inner.outputs:
            self.offer(Stream(f"{node}.{array.name}", array.element, array.count * runs,
                              array.shape))

    def held(self, firings):
        return self.program.divisor(firings) if self.strays(0.4) else 1

    @staticmethod
    def port(role, array, held, margin=0):
        text = f"{role} {array.name}: {array.type}" + f" @margin({margin})" * (margin > 0)
        seen = array._replace(shape=[array.shape[0] + margin, *array.shape[1:]])
        return role, seen, text + f" @every({held})" * (held > 1), held

    @part
    def add_input(self, node, name, stream, firings, held):
        array = Array(name, stream.element, self.window(stream, firings // held))
        margin = self.choose.pick([1, 2, 9]) if array.count < 500 and self.strays(0.5) else 0
        self.connect(stream, f"{node}.{name}")
        return self.port("in", array, held, margin)

    @part
    def add_output(self, node, name, firings, like):
        held, shape = self.held(firings), like.shape
        most = max(self.program.volume * held // firings, 1)
        if self.choose.chance(0.6) or like.count > most:
            shape = some_shape(self.choose, LENGTHS, most)
        array = Array(name, self.program.element(), shape)
        self.offer(Stream(f"{node}.{name}", array.element, firings // held * array.count, shape))
        return self.port("out", array, held)

    @part
    def add_node(self, first, wanted):
        """`wanted` is None, or the element and the volume that it must give."""
        node = self.program.name("n")
        firings = math.gcd(first.volume, wanted[1]) if wanted else self.cut(first)
        ports = [self.add_input(node, "a", first, firings, 1)]
        if self.choose.chance(0.4):
            held = self.held(firings)
            ports.append(self.add_input(node, "b", self.take(firings // held), firings, held))
        if wanted:
            ports.append(self.port("out", Array("y", wanted[0], [wanted[1] // firings]), 1))
        else:
            ports.append(self.add_output(node, "y", firings, ports[0][1]))
            if self.strays(0.4) or self.program.statements > 1 and self.choose.chance(0.5):
                ports.append(self.add_output(node, "z", firings, ports[0][1]))
            if self.strays(0.3):
                ports.append(self.add_feedback(node, self.streams[-1], firings))
            elif self.strays(0.15):
                array = Array("back", self.program.element(), [self.choose.between(1, 3)])
                self.open_cycles.append((f"{node}.back", array.element, array.count * firings))
                ports.append(self.port("in", array, 1))
        self.add_kernel(node, firings, ports)
        return node

    @part
    def add_kernel(self, node, firings, ports):
        arguments = write_kernel(self.program, node, ports, firings * self.program.runs)
        self.nodes.append(f"node {node} = {node}({arguments});")

    @part
    def add_stencil(self):
        """Makes each row of a buffer from the rows around it. Halos add up along a chain."""
        source, rounds = self.choose.pick(self.buffers if self.strays(0.5) else self.buffers[-1:])
        stream = self.patterns.read_rows(source, rounds)
        node, firings = self.program.name("n"), source.shape[0] * rounds
        result = source._replace(name=self.program.name("b"), element=self.program.element())
        self.add_kernel(node, firings, [
            self.add_input(node, "a", stream, firings, 1),
            self.port("out", Array("y", result.element, [1, *source.shape[1:]]), 1)])
        self.declare_buffer(result)
        self.body.append(f"connect {node}.y -> {result.name};")
        self.buffers.append((result, rounds))

    @part
    def add_feedback(self, node, output, firings):
        """Brings a node's output back to it, perhaps through a buffer."""
        windows = math.gcd(firings, output.volume)
        source, stored = output.text, math.prod(output.window)
        if self.choose.chance(0.6):
            array = Array(self.program.name("b"), output.element,
                          self.program.factors(self.program.divisor(output.volume)))
            self.declare_buffer(array)
            self.body.append(f"connect {source} -> {array.name};")
            source = self.patterns.walk(array.name, [Axis(0, 1, n, 1) for n in array.shape], 1)
            stored += array.count
        delay = output.volume // windows + stored + self.choose.pick([0, 1, output.volume, 4 * 67])
        self.body.append(f"connect {source} -> {node}.back @delay({delay});")
        return self.port("in", Array("back", output.element, [output.volume // windows]),
                         firings // windows)

    def close_cycle(self, destination, element, volume):
        """Feeds a port from what came after its node, at least one run late."""
        node = self.add_node(self.take(1), (element, volume))
        delay = volume + self.choose.pick([0, 1, volume])
        self.body.append(f"connect {node}.y -> {destination} @delay({delay});")


def write_lone_kernel(program):
    x, y = Array("x", program.element(), [37]), Array("y", "i32", [3])
    arguments = write_kernel(program, "lone", [Graph.port("in", x, 1), Graph.port("out", y, 1)], 1)
    program.declare(f"graph main(in x: {x.type}, out y: {y.type}, param gain: u32)", [
        f"node n = lone({arguments});", "connect x -> n.x;", "connect n.y -> y;"])


def write_graph(program):
    choose, inputs = program.choose, [("in", program.frame())]

    def add_input():
        inputs.append((choose.pick(["in", "param"]), program.frame()))

    choose.several(0, 2, add_input)
    Graph(program, "main", inputs, 0)


def write_program(choose, styles=STYLES):
    program = Program(choose, styles)
    (write_lone_kernel if program.style == HAZARDS else write_graph)(program)
    return "\n".join([*program.declarations, ""])
