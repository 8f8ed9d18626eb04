"""Writes each connected piece of elementwise and row-wise work as one kernel.

A kernel takes ROWS rows of N elements. Each of its values is full, or else a column with one
element for each row. So a normalisation or a GELU that a model spells in many nodes needs no
pattern of its own.
"""

import math
import re
from collections import defaultdict
from typing import NamedTuple, Optional, Sequence

from ._algebra import LONGEST_ROW, WINDOW, divisor, uniform
from ._functions import FUNCTIONS
from ._source import Names, literal, signature
from ._tensor import Call, Map, Node, Tensor, in_order, origin

_LONGEST_EXPRESSION = 50  # that stands inside another
_MOST_MEMBERS = 200
_MOST_INPUTS = 6  # of a kernel; a tile can't be given many more streams
_BLOCKS_FOR_A_CORE = 8  # the fewest that repay its streams

_SPREAD = """<BLOCKS, ROWS, N>{ports} {{{{
    const CORES = target.share(clamp(target.SHIM_CHANNELS / {streams}, 1, BLOCKS / {least}));
    node core = {{}}<ROWS, N>{arguments} for c in 0..CORES;
    for c in 0..CORES {{{{
{inputs}        connect core[c].y -> y[i + c] for i in 0..BLOCKS step CORES @pad(drop);
    }}}}
}}}}"""
_DEAL = "        connect {0}[i + c] for i in 0..BLOCKS step CORES @pad(zero) -> core[c].{0};\n"


def _streams(node: Node) -> set[Tensor]:
    return {used for used in node.arguments if not used.is_constant or used.once().size > 1}


class _Group:
    def __init__(self, root: Node, row: Optional[int]) -> None:
        self.members = [root]  # users first
        self.size = root.arguments[0].size  # of a full value
        self.row = row
        self.inputs = _streams(root)

    def take(self, node: Node, own_row: Optional[int], uses: Sequence[Tensor]) -> bool:
        """Adds a node whose `uses` are all here, if it can be computed for the same rows."""
        rows = {self.row, own_row}
        for use in uses:
            times = use.size // node.size
            if not use.repeats_each(times):
                return False
            if times > 1 and node.size > 1:  # a scalar suits rows of any length
                if use.size != self.size or times > LONGEST_ROW:
                    return False
                rows.add(times)
        rows.discard(None)
        inputs = {used for used in self.inputs if used.node is not node} | _streams(node)
        if (len(rows) > 1 or len(self.members) >= _MOST_MEMBERS or len(inputs) > _MOST_INPUTS
                or (own_row and node.arguments[0].size != self.size)):
            return False
        self.members.append(node)
        self.inputs = inputs
        self.row = min(filter(None, rows), default=None)
        return True


class _Value(NamedTuple):
    source: str
    is_full: bool
    is_infix: bool = False


def _has_operator(source: str) -> bool:
    """Outside all parentheses."""
    count = 1
    while count:
        source, count = re.subn(r"\([^()]*\)", "", source)
    return " " in source or source.startswith(("-", "!", "~"))


def _substituted(template: str, element: str, values: Sequence[_Value]) -> str:
    def operand(match: "re.Match[str]") -> str:
        value = values[int(match[1])]
        alone = (template[:match.start()].endswith(("(", ", "))
                 and template[match.end():].startswith((")", ",")))
        return f"({value.source})" if value.is_infix and not alone else value.source

    return re.sub(r"\{(\d)\}", operand, template).replace("{T}", element)


class _Kernel:
    def __init__(self, group: _Group) -> None:
        self.group = group
        self.inputs: dict[Tensor, _Value] = {}
        self.parameters: dict[str, Tensor] = {}
        self.names = Names()
        self.ports: list[str] = []
        self.statements: list[str] = []
        self.values: dict[Node, _Value] = {}
        members = set(group.members)
        walks = [used.strides for node in group.members for used in node.arguments
                 if used.node not in members and used.size == group.size and used.once().size > 1]
        # Rows and windows that end where the operands' loops do can be read in place.
        walks = [walk for walk in walks if len(walk) > 1]
        self.row = group.row or (divisor(walks[0][-1][0], LONGEST_ROW) if walks
                                 else divisor(group.size, WINDOW))
        count = group.size // self.row
        even = math.gcd(count, *(walk[-2][0] for walk in walks if walk[-1][0] == self.row))
        self.rows = divisor(even if even * self.row >= WINDOW // 8 else count, WINDOW // self.row)

    def _input(self, stream: Tensor, is_full: bool) -> _Value:
        stream = origin(stream)
        if stream not in self.inputs:
            name = f"x{len(self.inputs) or ''}"
            self.inputs[stream] = _Value(name, is_full)
            self.ports.append(f"in {name}: {stream.element}[ROWS, {'N' if is_full else 1}]")
        return self.inputs[stream]

    def _parameter(self, name: str, value: Tensor) -> _Value:
        name = self.names.new(name)
        self.parameters[name] = value
        return _Value(name, False)

    def _operand(self, used: Tensor, setting: str) -> _Value:
        if used.node in self.values:
            return self.values[used.node]
        number = literal(uniform(used))
        if number and setting:
            return self._parameter(setting, used.reshape(-1).walk(0, 0))
        if number:
            return _Value(number, False, number.startswith("-"))
        if used.size != self.group.size:
            return self._input(used.reshape(-1).broadcast([self.group.size // self.row]), False)
        rows = used.reshape(-1, self.row)
        if rows.is_constant and not any(loop.step for loop in rows.axes[0]):
            return self._parameter(setting or "w", rows.walk(0, 0))
        if self.row > 1 and not any(loop.step for loop in rows.axes[1]):
            return self._input(rows.walk(1, 0), False)
        return self._input(used, True)

    def _compute(self, node: Node, operation: Map, use_count: int) -> None:
        function = FUNCTIONS[operation.function]
        values = [self._operand(used, setting) for used, setting
                  in zip(node.arguments, ("", *(function.settings or [""] * 3)))]
        if operation.row and not values[0].is_full:
            values[0] = _Value(f"{node.element}[ROWS, N]({values[0].source})", True)
        source = _substituted(function.source, node.element, values)
        is_full = not function.reduces and any(value.is_full for value in values)
        if use_count > 1 or (use_count and len(source) > _LONGEST_EXPRESSION):
            name = f"{operation.function}_{len(self.statements)}"
            self.statements.append(f"let {name} = {source};")
            source = name
        self.values[node] = _Value(source, is_full, _has_operator(source))

    def replace_root(self) -> None:
        members = self.group.members[::-1]
        root, functions = members[-1], []
        use_counts: dict[Node, int] = defaultdict(int)
        for node in members:
            assert isinstance(node.operation, Map)
            template = FUNCTIONS[node.operation.function].source
            for index, used in enumerate(node.arguments):
                use_counts[used.node] += template.count(f"{{{index}}}")
        for node in members:
            assert isinstance(node.operation, Map)
            self._compute(node, node.operation, use_counts[node])
            functions.append(node.operation.function)
        ports = [*self.ports,
                 f"out y: {root.element}[ROWS, {'N' if root.size == self.group.size else 1}]",
                 *(f"param {name}: {value.element}{'[N]' * value.rank}"
                   for name, value in self.parameters.items())]
        body = "".join(f"    {line}\n"
                       for line in (*self.statements, f"y = {self.values[root].source};"))
        name = "_".join([*dict.fromkeys(functions)][:4])
        root.operation = Call(f"{name}_rows", {"ROWS": self.rows, "N": self.row},
                              tuple(value.source for value in self.inputs.values()),
                              self.parameters,
                              text=f"<ROWS, N>{signature(ports, len(name) + 21)} {{\n{body}}}")
        root.arguments = tuple(self.inputs)
        blocks = self.group.size // (self.rows * self.row)
        if blocks >= 2 * _BLOCKS_FOR_A_CORE:
            root.operation = self._spread(root.operation, ports, blocks)

    def _spread(self, call: Call, ports: Sequence[str], blocks: int) -> Call:
        """A graph that deals the blocks out to cores. On a CPU it is the one node."""
        ports = [port.replace("[ROWS", "[BLOCKS, ROWS") for port in ports]
        arguments = [f"{name} = {name}" for name in self.parameters]
        text = _SPREAD.format(ports=signature(ports, len(call.name) + 31),
                              arguments=signature(arguments, len(call.name) + 45, "    "),
                              inputs="".join(_DEAL.format(port) for port in call.ports),
                              streams=len(call.ports), least=_BLOCKS_FOR_A_CORE)
        return call._replace(generics={"BLOCKS": blocks, **call.generics}, graph_text=text)


def fuse_maps(results: Sequence[Tensor]) -> None:
    """Afterwards there is no `Map`."""
    uses: dict[Node, list[tuple[Optional[_Group], Tensor]]] = defaultdict(list)
    for result in results:
        uses[result.node].append((None, result))
    groups = []
    for node in reversed(in_order(results)):
        group = None
        if isinstance(node.operation, Map):
            group, *others = {user for user, _ in uses[node]}
            if others or not group or not group.take(node, node.operation.row,
                                                     [use for _, use in uses[node]]):
                group = _Group(node, node.operation.row)
                groups.append(group)
        for used in node.arguments:
            uses[used.node].append((group, used))
    for group in groups:
        _Kernel(group).replace_root()
