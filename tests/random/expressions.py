"""Random expressions, each made to order for an element type and a shape."""

import math

from arrays import (ELEMENTS, FLOATS, INTEGERS, NUMBERS, PARTS, Array, bits, converted, divisors,
                    holds, listed, reshaped)
from choices import part

ROUNDINGS = ["floor", "ceil", "symmetric_floor", "symmetric_ceil", "negative_inf", "positive_inf",
             "symmetric_zero", "symmetric_inf", "conv_even", "conv_odd"]

# In these, a has the result's shape, b and c broadcast to it, and n is a small count.
ARITHMETIC = ["({a} + {b})", "({b} - {a})", "({a} * {b})"] * 3 + ["({a} / {b})", "(-{a})"]
ORDERED = ["min({a}, {b})", "max({b}, {a})", "clamp({a}, {b}, {c})", "abs({a})"]
BITWISE = ["({a} & {b})", "({b} | {a})", "({a} ^ {b})"]
SATURATING = ["add_sat({a}, {b})", "sub_sat({b}, {a})"]
ON_INTEGERS = [*ARITHMETIC, *ORDERED, *BITWISE, *SATURATING, "({a} % {b})", "(~{a})",
               "({a} << {n})", "({a} >> {n})", "({a} >> {b})", "({a} << ({b} & 7))",
               "({a} / ({n} + 1))", "popcount({a})", "clz({a})"]
ON_FLOATS = [*ARITHMETIC, *ORDERED, "floor({a})", "ceil({a})", "round({a})", "sqrt(abs({a}))"]
MATH = ["exp({a} / 16)", "log(abs({a}))", "log2({a})", "sin({a})", "cos({a})", "tanh({a} / 64)",
        "pow(abs({a}), {b} / 32)", "atan2({a}, {b})"]


def formulas(element):
    if element == "bool":
        return [*BITWISE, "(!{a})", "({a} == {b})"]
    if element in PARTS:
        return [*ARITHMETIC, "conj({a})", *(SATURATING if PARTS[element] in INTEGERS else [])]
    return ON_FLOATS if element in FLOATS else ON_INTEGERS


class Expressions:
    """`readable` and `counters` are what is in scope. No array grows far past `room` elements."""

    def __init__(self, program, readable, room):
        self.program, self.choose = program, program.choose
        self.readable, self.room = readable, room
        self.counters = []  # (name, its greatest value)

    def start(self, room):
        """A start from 0 to `room`, at run time if a loop's counter fits."""
        fitting = [counter for counter in self.counters if 0 < counter[1] <= room]
        if fitting and self.choose.chance(0.7):
            name, last = self.choose.pick(fitting)
            scale = self.choose.between(1, min(room // last, self.choose.pick([1, 8])))
            counter = f"({last} - {name})" if self.choose.chance(0.1) else name
            return f"{scale} * {counter} + {self.choose.below(room - scale * last + 1)}"
        if room and self.choose.chance(0.04):
            return f"i32(u16({self.leaf('i32', [])}) % {min(room + 1, 0xffff)})"
        return self.choose.pick([0, room, self.choose.below(room + 1)])

    def slice(self, size, count):
        step = self.choose.pick([s for s in (1, 1, 1, 2, 3, 4) if (count - 1) * s < size])
        span = (count - 1) * step + 1
        start = self.start(size - span)
        if isinstance(start, str):
            return f"{start} : {start} + {span} : {step}"
        if self.choose.chance(0.08):
            return f"{start + span - 1}:{start - 1 if start else ''}:-{step}"
        return f"{start}:{start + span}" + f":{step}" * (step > 1)

    @part
    def index(self, whole, shape):
        """Subscripts that pick `shape` out of `whole`, or None."""
        kept = sorted(self.choose.shuffled(range(len(whole)))[:len(shape)])
        if len(kept) < len(shape) or any(count > whole[axis] for axis, count in zip(kept, shape)):
            return None
        parts = [self.slice(size, shape[kept.index(axis)]) if axis in kept else self.start(size - 1)
                 for axis, size in enumerate(whole)]
        return f"[{listed(parts)}]" if parts else ""

    def weights(self, element, shape):
        """A new parameter of the kernel. The compiler may know its value, or prepare it."""
        array = Array(self.program.name("w"), element, shape)
        self.program.weights.append(array)
        return array.name

    @part
    def leaf(self, element, shape):
        if self.choose.chance(0.05 * bool(self.program.statements)):
            return self.weights(element, shape)
        arrays = self.choose.shuffled(self.readable)
        if self.choose.chance(0.6):
            arrays.sort(key=lambda array: array.element != element)
        for name, stored, whole in arrays:
            index = "" if whole == shape else self.index(whole, shape)
            if index is not None and (whole or self.choose.chance(0.3)):
                return converted(name + index, stored, element)
        array, count = max(arrays, key=lambda array: array.count), math.prod(shape)
        index = (self.index([array.count], [count]) if count <= array.count
                 else f"[iota({count}) % {array.count}]")
        flat = f"reshape({array.name}, {array.count}){index}"
        return converted(reshaped(flat, shape), array.element, element)

    def literal(self, element):
        if element == "bool":
            return self.choose.pick(["true", "false"])
        if element in PARTS:
            return f"complex({self.literal(PARTS[element])}, {self.literal(PARTS[element])})"
        if element in FLOATS:
            return f"{element}({self.choose.pick([1, 0, -1, 2, 0.5, 0.3, -7.25, -0.0, 255])})"
        top = 2 ** min(bits(element) - (element[0] == "i"), 63) - 1
        small = [1, 0, 2, 3, 8, 15, 100, top, top // 2 + 1]
        return f"{element}({self.choose.pick(small + [-1, -5, -top] * (element[0] == 'i'))})"

    def operand(self, element, shape, depth):
        """Something that broadcasts to `shape`."""
        if not self.choose.chance(0.8):
            return self.literal(element)
        other = [1 if self.choose.chance(0.15) else size for size in shape]
        dropped = self.choose.below(len(shape) + 1) if self.choose.chance(0.25) else 0
        return self.value(element, other[dropped:], depth)

    def filled(self, formula, element, shape, depth):
        others = {name: self.operand(element, shape, depth) for name in "bc"
                  if f"{{{name}}}" in formula}
        return formula.format(a=self.value(element, shape, depth), n=self.choose.below(10),
                              **others)

    def computed(self, element, shape, depth):
        is_math = element in FLOATS and self.choose.chance(0.1)
        formula = self.choose.pick(MATH if is_math else formulas(element))
        return self.filled(formula, element, shape, depth)

    def called(self, element, shape, depth):
        name, formula = self.program.name("call"), self.choose.pick(formulas(element))
        body = formula.format(a="a", b="b", c="typeof(a)(100)", n=3)
        self.program.declarations.append(f"fn {name}(a, b) {{ return {body}; }}")
        return self.filled(name + "({a}, {b})", element, shape, depth)

    def compared(self, _, shape, depth):
        element = self.program.element()
        ordered = ["<", "<=", ">", ">="] * 2 * (element in INTEGERS + FLOATS)
        operator = self.choose.pick([*ordered, "==", "!="])
        return self.filled(f"({{a}} {operator} {{b}})", element, shape, depth)

    def selected(self, element, shape, depth):
        condition = self.compared("bool", shape, depth)
        arms = self.choose.pick(["{a}, {b}", "{b}, {a}"])
        return f"select({condition}, {self.filled(arms, element, shape, depth)})"

    def cast(self, element, shape, depth):
        source = self.choose.pick(ELEMENTS)
        value = self.value(source, shape, depth)
        if source in PARTS and element not in PARTS:
            value, source = f"{self.choose.pick(['real', 'imag'])}({value})", PARTS[source]
        return converted(value, source, element)

    def paired(self, element, shape, depth):
        if self.choose.chance(0.3):
            return f"({self.value(element, shape, depth)} * {self.value(PARTS[element], shape, 0)})"
        return self.filled("complex({a}, {b})", PARTS[element], shape, depth)

    def sliced(self, element, shape, depth):
        whole = [size + self.choose.pick([0, 1, size]) for size in shape] or [5]
        return f"({self.value(element, whole, depth)}){self.index(whole, shape)}"

    def transposed(self, element, shape, depth):
        order = self.choose.shuffled(reversed(range(len(shape))))
        source = [shape[order.index(axis)] for axis in range(len(shape))]
        return f"transpose({self.value(element, source, depth)}, {listed(order)})"

    def mirrored(self, element, shape, depth):
        axis = self.choose.below(len(shape))
        return f"reverse({self.value(element, shape, depth)}, axis = {axis})"

    def refolded(self, element, shape, depth):
        rows = self.choose.pick(divisors(math.prod(shape)))
        return reshaped(self.value(element, [rows, math.prod(shape) // rows], depth), shape)

    def joined(self, element, shape, depth):
        axis = self.choose.below(len(shape))
        before, size, after = shape[:axis], shape[axis], shape[axis + 1:]
        if size <= 4:
            parts = [self.value(element, before + after, depth) for _ in range(size)]
            return f"stack({listed(parts)}, axis = {axis})"
        cut = self.choose.pick([1, size // 2, self.choose.between(1, size - 1)])
        parts = [self.value(element, before + [n] + after, depth) for n in (cut, size - cut)]
        return f"concat({listed(parts)}, axis = {axis})"

    def indices(self, count, entries):
        if self.choose.chance(0.5):
            kind = self.choose.pick(["u16", "u8"] if entries < 256 else ["u16"])
            return f"{self.leaf(kind, [count])} % {entries}"
        return self.choose.pick(["(iota({}) ^ 1) % {}", "iota({}) * 7 % {}",
                                 "iota({}) / 2 % {}"]).format(count, entries)

    def gathered(self, element, shape, depth):
        entries = self.choose.pick([3, 16, 64, shape[0] + shape[0] % 2])
        table = self.value(element, [entries] + shape[1:], depth)
        return f"({table})[{self.indices(shape[0], entries)}]"

    def length(self, shape, lengths):
        """One of `lengths` by which `shape` has room to grow, or else the first."""
        return self.choose.pick([n for n in lengths if n * math.prod(shape) <= 4 * self.room]
                                or lengths[:1])

    def reduced(self, element, shape, depth):
        axis = self.choose.below(len(shape) + 1)
        lengths = [2, 3, 8, 11, 64, 70, 150]
        whole = shape[:axis] + [self.length(shape, lengths)] + shape[axis:]
        kind = self.choose.pick(["any", "all"] if element == "bool" else ["sum"] if element in PARTS
                                else ["sum", "sum", "reduce_max", "reduce_min"])
        if not shape and self.choose.chance(0.3):
            return f"{kind}({self.value(element, [3, *whole], depth)})"
        return f"{kind}({self.value(element, whole, depth)}, axis = {axis})"

    def factor(self, element):
        return self.choose.pick([kind for kind in NUMBERS if holds(element, kind)])

    def product(self, element, shape, depth):
        inner = self.length([max(shape)], [1, 3, 8, 21, 40])
        kinds = [self.factor(element), self.factor(element)]
        shapes = [[shape[0], inner], [inner, shape[1]]]
        if "bf16" in kinds:  # the order of its terms is free, so they must add up exactly
            whole = [f"{kind}({self.value('i8', size, depth)} >> 6)"
                     for kind, size in zip([element, *kinds], [shape, *shapes])]
            return f"(mmul({listed(whole)}) + 0.5)"
        factors = [self.value(kind, size, depth) for kind, size in zip(kinds, shapes)]
        if self.choose.chance(0.4):
            factors[1] = self.weights(kinds[1], shapes[1])
        return f"mmul({self.operand(element, shape, depth)}, {listed(factors)})"

    def accumulated(self, element, shape, depth):
        kinds = self.factor(element), self.factor(element)

        def factors():
            return f"{self.value(kinds[0], shape, min(depth, 1))}, " + self.operand(
                kinds[1], self.choose.pick([[], shape]), 0)

        total = f"mul({element}, {factors()})"
        for _ in range(self.choose.below(4)):
            total = f"{self.choose.pick(['mac', 'mac', 'msc'])}({total}, {factors()})"
        return total

    def narrowed(self, element, shape, depth):
        source = self.choose.pick(["ci32", "ci64", "ci16"] if element in PARTS
                                  else ["i32", "i32", "i32", "i16", *INTEGERS])
        make = self.choose.pick([self.value, self.accumulated])
        if not self.choose.chance(0.7):
            return f"saturate({element}, {make(source, shape, depth)})"
        shift = (f"{self.operand('i8', shape, 0)} >> 2" if self.choose.chance(0.15)
                 else self.choose.below(16))
        wraps = ", saturate = false" * self.choose.chance(0.2)
        return (f"srs({element}, {make(source, shape, depth)}, {shift}, "
                f'round = "{self.choose.pick(ROUNDINGS)}"{wraps})')

    def repacked(self, element, shape, depth):
        size = shape[-1] * bits(element)
        source = self.choose.pick([kind for kind in [*INTEGERS, *FLOATS, "ci16"]
                                   if size % bits(kind) == 0])
        value = self.value(source, shape[:-1] + [size // bits(source)], depth)
        if source in FLOATS:  # the payload of a NaN is free
            value = f"max({value}, -1000)"
        return reshaped(f"bitcast({element}, {value})", shape)

    def spread(self, element, shape, depth):
        return f"{Array('', element, shape).type}({self.operand(element, shape, depth)})"

    def makers(self, element, shape):
        found = [self.computed] * 8 + [self.cast, self.cast, self.selected, self.sliced,
                                       self.reduced, self.called]
        if shape:
            found += [self.transposed, self.mirrored, self.refolded, self.joined, self.gathered,
                      self.spread]
        if element == "bool":
            return found + [self.compared] * 8
        found += [self.accumulated] + [self.repacked] * bool(shape)
        found += [self.product] * 2 * (len(shape) == 2) + [self.paired] * 3 * (element in PARTS)
        return found + [self.narrowed] * 2 * (PARTS.get(element, element) in INTEGERS)

    @part
    def value(self, element, shape, depth):
        grows = depth and math.prod(shape) <= 4 * self.room and len(shape) <= 4
        if not self.choose.chance(0.95 if grows else 0):
            return self.leaf(element, shape)
        make = self.choose.pick(self.makers(element, shape))
        return make(element, shape, depth - 1 - self.choose.below(depth))
