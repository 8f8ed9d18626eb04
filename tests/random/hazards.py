"""What a rewrite of loops must not overlook, mixed into the idioms that invite one.

There are five kinds: two reads of a variable with a store between, offsets that wrap, snapshots of
what a loop goes on to change, accesses that only a check or an empty loop keeps in range, and
effects. Each printed line begins with '@'.
"""

from contextlib import ExitStack, contextmanager

from arrays import converted, hashed
from choices import part
from contractions import Contractions
from idioms import Idioms

# Large enough for register blocks, matrix products and rerolled sums.
SHAPES = [[4, 8], [64], [8, 16], [130], [4, 8], [300]]
# Those of one list are equal unless something wraps, or the u8 changes.
OFFSETS = [["i32({})"], ["i32({} * 2)"], *[["i32({}) + 1", "i32({} + 1)"]] * 2,
           ["i32({}) + 1", "i32(u8(i32({}) + 1))", "i32(u8(i8({}) + 1))"]]
WILD = [1000000000, -1000000000, -1, 100000]


class Hazards(Contractions):
    """The kernel must have its hash `h`. A program has one such kernel at most, because the order
    of two nodes' effects is free."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.faults = self.choose.chance(0.2)
        self.subject = None  # the variable that the loops being written work on
        self.snapshots = []  # of all of it, in scope
        self.disturbances = []  # what its loops may have; too many would leave nothing to rewrite

    def noise(self):
        """An i32 that the compiler knows nothing about."""
        terms = ["i32(h >> 7)", *(name for name, _ in self.counters if self.choose.chance(0.5))]
        return f"({' + '.join(terms)})"

    def zero(self):
        """0 or 2 to the compiler, but no square has that bit."""
        noise = self.noise()
        return f"({noise} * {noise} & 2)"

    def is_unlucky(self):
        return (f"{self.noise()} % {self.choose.pick([7, 61, 499])} == 3" if self.faults
                else f"{self.zero()} != 0")

    def helper(self, body):
        """A `fn` of one i32. One that prints, and returns from a loop, is never inlined."""
        name = self.program.name("call")
        stays = "for n in 0..v & 3 { if n * n == 2 { return n; } }" * self.choose.chance(0.8)
        self.program.declare(f"fn {name}(v: i32) -> i32", [stays, body, "return v;"])
        return name

    def unchecked(self, room):
        """An i32 that needs a check, and is from 0 to `room` unless it is meant to fault."""
        return (f"select({self.is_unlucky()}, {self.choose.pick(WILD)}, "
                f"i32(u16({self.noise()}) % {room + 1}))")

    @part
    def effect(self):
        mark, kind = f'"@{self.program.name("p")}"', self.choose.below(9)
        if kind == 0:
            self.lines.append(f"print({mark}, {self.noise()}, {self.leaf('i32', [])});")
        elif kind == 1:
            self.lines.append(f"assert(!({self.is_unlucky()}), {mark});")
        elif kind == 2:
            name = self.program.name("v")
            self.lines.append(f"let {name} = iota(5)[{self.unchecked(4)}];")
        else:
            body = (f"assert(v % 61 != {3 if self.faults else 61}, {mark});" if kind == 3
                    else f"print({mark}, v);")
            call = f"{self.helper(body)}({self.noise()})" + self.choose.pick(["", " + 0", " * 0"])
            for _ in range(self.choose.pick([1, 1, 2])):
                self.lines.append(f"let {self.program.name('v')} = {call};")

    def snapshot(self):
        copy = self.subject._replace(name=self.program.name("v"))
        self.lines.append(f"let {copy.name} = {self.subject.name};")
        self.snapshots, self.readable = [*self.snapshots, copy.name], [copy, *self.readable]

    def poke(self):
        name, element, shape = self.subject
        self.store(name + self.index(shape, []), element, [], 0)

    @part
    def disturb(self, probability):
        if self.subject and self.disturbances and self.choose.chance(probability):
            self.choose.pick(self.disturbances)()

    def variable(self, element, shape, value=None):
        self.subject = super().variable(element, shape, value or self.leaf(element, shape))
        self.snapshots = []
        return self.subject

    @contextmanager
    def braces(self, head, *counters):
        saved = self.subject, self.snapshots
        with super().braces(head, *counters):
            yield
        self.subject, self.snapshots = saved

    @contextmanager
    def loop(self, trips, keyword="for", end=None):
        if not end and keyword == "for" and self.disturbances and self.choose.chance(0.08):
            end = f"min({self.choose.pick([self.zero(), f'({self.noise()} & 1)'])} * 999, {trips})"
        elif not end and keyword == "for" and self.faults and self.choose.chance(0.1):
            end = self.choose.pick([trips + 1, 2 * trips])
        with super().loop(trips, keyword, end) as counter:
            self.disturb(0.5 if len(self.counters) < 3 else 0.1)
            yield counter
            self.disturb(0.05)

    def accumulate(self, target, wide, a, b):
        name, bracket, index = target.partition("[")
        if self.snapshots and name == self.subject.name:
            a = self.choose.pick(self.snapshots) + bracket + index
        super().accumulate(target, wide, a, b)

    @part
    def offset(self, head, spellings):
        """A new name for a value from 0 to 256, read from a u8 that may have just changed."""
        if self.choose.chance(0.25):
            with self.braces(f"if {self.noise()} & 3 != 0"):
                self.lines.append(f"{head} {self.choose.pick(['+=', '-='])} 1;")
        value = self.choose.pick(spellings)
        name = self.program.name("v")
        self.lines.append(f"let {name} = {value.format(head)};")
        return name

    def ring(self, _):
        """Moves entries along a line, between offsets that look alike."""
        count, element = self.choose.pick([16, 300, 300, 300]), self.choose.pick(["i32", "i16"])
        x = self.named(element, [count])
        head = self.variable("u8", [], f"u8({self.noise()}) | 254").name
        line = self.variable(element, [count + 257])
        spellings = self.choose.pick(OFFSETS)
        to, source = self.offset(head, spellings), self.offset(head, spellings)
        if self.choose.chance(0.2):
            self.lines.append(f"{line.name}[{to} : {to} + {count}] += "
                              f"{line.name}[{source} : {source} + {count}];")
        else:
            with self.loop(count) as i:
                index = self.choose.pick([f"{source} + {i}"] * 5 + [f"{head} + u8({i})"])
                self.lines.append(f"{line.name}[{to} + {i}] = {line.name}[{index}] + {x}[{i}];")
        self.lines.append(hashed(line))

    def passes(self, _):
        """Loops around a filter, whose sums may lie at an offset that they check."""
        count, taps = self.choose.pick([300, 64, 300, 24]), self.choose.pick([8, 3, 17, 40])
        wide, (x, h) = self.factors("f32", [[count + taps], [taps]])
        slack = self.choose.pick([0, 0, 0, 9])
        total = self.variable(wide, [count + slack])
        target, end = total.name, None
        if slack:
            at, runs = self.program.name("v"), self.program.name("v")
            self.lines += [f"let {runs} = {self.noise()} & 1;",
                           f"let {at} = select({runs} > 0, {self.unchecked(slack)}, "
                           f"{self.choose.pick(WILD)});"]
            target, end = f"{target}[{at} : {at} + {count}]", f"min({runs} * 999, {taps})"
        with ExitStack() as outer:
            for _ in range(self.choose.pick([0, 1, 1, 2])):
                outer.enter_context(self.loop(2))
            with self.loop(taps, "for", end) as t:
                self.accumulate(target, wide, f"{x}[{t} : {t} + {count}]", f"{h}[{t}]")
        self.lines.append(hashed(total))

    def shifted(self, _):
        """Loops around a filter or a product, at offsets that they read from an array."""
        size = self.choose.pick([8, 16])
        x, at = self.named("i32", [size + 3, 72]), self.variable("i32", [4]).name
        total = self.variable(self.choose.pick(["i32", "f32"]), [size + 3, 72])
        self.subject = self.choose.pick([total, total._replace(name=at, element="i32", shape=[4])])

        def offset():
            index = self.choose.pick(["1", "2", "h & 3", self.unchecked(3)])
            return self.choose.pick(["0", f"({at}[{index}] & 3)", f"({at}[1] & 3)"])

        row, column, wide = offset(), offset(), total.element
        if self.choose.chance(0.5):
            with self.loop(size) as i, self.loop(size) as j, self.loop(5) as k:
                Idioms.accumulate(self, f"{total.name}[{row} + {i}, {column} + {j}]", wide,
                                  f"{wide}({x}[{offset()} + {i}, {k}])",
                                  f"{wide}({x}[{k}, {offset()} + {j}])")
        else:
            with self.loop(size) as t:
                Idioms.accumulate(self, f"{total.name}[{row}, {column} : {column} + 64]", wide,
                                  f"{wide}({x}[{offset()}, {t} / 2 : {t} / 2 + 64])",
                                  f"{wide}({x}[1, {t}])")
        self.lines.append(hashed(total))

    def strides(self, _):
        """Entries and slices that step through one array, and may or may not meet."""
        trips, step = self.choose.pick([12, 40]), self.choose.pick([2, 1, 3, 4])
        line = self.variable("i32", [4 * trips + 12])

        def part(i, length):
            stride = self.choose.pick([step] * 7 + [1])
            start = f"{stride} * {i} + {self.choose.pick([4, 4, 4, 5, 3, 4 + step, 6])}"
            return f"{line.name}[{start} : {start} + {length}]"

        with self.loop(trips) as i:
            for _ in range(self.choose.pick([1, 2])):
                length = self.choose.pick([1, step])
                self.lines.append(f"{part(i, length)} = "
                                  f"{part(i, self.choose.pick([1, length]))} * 3 + {i};")
        self.lines.append(hashed(line))

    def cascade(self, _):
        """An unrolled sum of unrolled filters."""
        count, rows, taps = 128, self.choose.pick([8, 2, 9]), self.choose.pick([8, 3, 9])
        x, h = self.named("f32", [count + rows + taps]), self.named("f32", [taps])
        total = self.variable("f32", [count])
        with self.braces(f"unroll for row in 0..{rows}"):
            part_sum = self.variable("f32", [count], "1").name
            with self.braces(f"unroll for tap in 0..{taps}"):
                self.accumulate(part_sum, "f32", f"{x}[row + tap : row + tap + {count}]",
                                f"{h}[tap]")
            self.lines.append(f"{total.name} += {part_sum};")
        self.lines.append(hashed(total))

    def lookup(self, _):
        """A loop over scalars, with indices that are not what they seem."""
        count = self.choose.pick([16, 70])
        table, x = self.named("i32", [3, 256]), self.named("u8", [count])
        total = self.variable("i32", [count])
        with self.loop(count) as i:
            row = self.choose.pick(["1", f"{i} - {i} + 1", "h & 1", f"i32({x}[{i}] > 99)"])
            column = self.choose.pick([f"{x}[{i}]", f"i32({x}[{i}] > 99)", f"u8({i}) + u8(h)",
                                       f"u8({i} * 5)", i])
            self.lines.append(f"{total.name}[{i}] += {table}[{row}, {column}];")
        self.lines.append(hashed(total))

    def running(self, _):
        """What each trip leaves for the next: totals that are used, and the best so far."""
        pick = self.choose.pick
        count, element = pick([16, 33, 130, 300]), pick(["i32", "u8", "i16", "i64", "f32", "u64"])
        x = self.named(element, [count])
        total, at = self.variable(element, []), self.variable("i32", [])
        line = self.variable(element, [count + 2])
        self.subject = pick([total, line])
        with self.loop(count) as i:
            term = pick([f"{x}[{i}]"] * 3 + [f"{x}[{i}] / 50", f"{line.name}[{i}]", "1"])
            before = pick([total.name] * 5 + [f"{line.name}[{i} + {n}]" for n in (0, 0, 2)])
            update = pick(["{} + {}", "{1} + {0}", "{} - {}", "{1} - {0}", "max({}, {})",
                           "min({1}, {0})", "mac({}, {}, 3)"]).format(before, term)
            if before != total.name:
                self.lines.append(f"{line.name}[{i} + 1] = {update};")
            elif self.choose.chance(0.5):
                self.lines += self.choose.shuffled([f"{total.name} = {update};",
                                                    f"{line.name}[{i}] += {total.name};"])
            else:
                with self.braces(f"if {term} {pick(['<', '>', '<=', '>='])} {total.name}"):
                    self.lines += [f"{total.name} = {term};", f"{at.name} = {i};"]
            self.lines += [f"{at.name} += i32({x}[{i}]);"] * self.choose.chance(0.2)
        self.lines += [hashed(array) for array in (total, at, line)]

    def handed_on(self, _):
        """Pivots, delays and scans in one loop with branches, counts, checks and picks."""
        pick = self.choose.pick
        count, rest = pick([33, 64, 130]), pick([[], [], [2]])
        x, keys = self.named("i32", [count, *rest]), self.named("u8", [count])
        line, other = self.variable("i32", [count + 1, *rest]), self.variable("i32", [count, *rest])
        rows, last = self.variable("i32", [3, count + 1]), self.variable("i32", rest)
        found, row = self.variable("i32", []), self.variable("i64", [], f"i64({self.unchecked(2)})")
        pivot = self.variable("i32", [], "i32(h & 31)").name
        self.subject = None
        with self.loop(count) as i:
            key, own, scale = f"{keys}[{i}]", f"{line.name}[{i} + 1]", "3"
            if self.choose.chance(0.4):
                picked = self.variable("i32", [4]).name
                self.lines += [f"{picked}[{key} & 3] = i32({key}) / 7;",
                               f"{picked}[{key} >> 6] += i32({key}) / 9;"]
                scale = f"({picked}[0] - {picked}[1] * {picked}[2] + {picked}[3])"
            test, scan = pick([f"{key} > 99", "h & 4 == 0"]), f"{rows.name}[{row.name}, {i}]"
            self.lines += self.choose.shuffled([
                f"if {test} {{ {other.name}[{i}] += {last.name} * {scale}; }}",
                f"if {key} > 50 {{ {found.name} += 1; {other.name}[{i}] = 1; }}"])
            self.lines.append(pick([
                *[f"{last.name} = {x}[{i}];",
                  f"{own} = min({own}, {line.name}[{pivot}] / 2 + {x}[{i}]);"] * 3,
                f"{own} = {line.name}[0] * {scale};",
                f"{rows.name}[{row.name}, {i} + 1] = {scan} + {scale};",
                f"{found.name} = {found.name} * 3 + {scan};"]))
        self.lines += [hashed(array) for array in (line, other, rows, last, found)]

    def escape(self, _):
        """Trips that leave an inner loop at different times, or reduce a short axis in it."""
        pick = self.choose.pick
        count, width, element = pick([5, 32, 70]), pick([1, 3, 4, 16]), pick(["i32", "f32"])
        x, table = self.named(element, [count, width]), self.named(element, [12, width])
        total = self.variable(element, [count, width])
        with self.loop(count) as i:
            own = self.variable(element, [width], f"{x}[{i}]").name
            steps, k = self.variable("i32", [], "0").name, "0"
            test = pick([f"{own}[0] > 9", f"sum({own} * {own}) > 99", f"{i} % 3 == 1"])
            with ExitStack() as inner:
                if self.choose.chance(0.3):
                    inner.enter_context(self.braces(f"if {x}[{i}, 0] > 0"))
                if self.choose.chance(0.5):
                    inner.enter_context(self.braces(f"while {steps} < {i} % 9 && !({test})"))
                else:
                    k = inner.enter_context(self.loop(12))
                self.lines += self.choose.shuffled([
                    f"{steps} += 1;", f"{own} += {table}[{k}] - sum({own} * {x}[{i}]);",
                    *pick([[], [f"if {test} {{ {own} /= 2; break; }}"],
                           [f"if {test} {{ {total.name}[{i}] += 1; }}"]])])
            self.lines.append(f"{total.name}[{i}] += {own} + {element}({steps});")
        self.lines.append(hashed(total))

    def rows(self, _):
        """A recurrence along each row, which may stray into another."""
        pick = self.choose.pick
        count, width, element = pick([8, 16, 37]), pick([5, 19, 40]), pick(["i32", "f32", "u8"])
        x, table = self.named(element, [count, width]), self.named(element, [width])
        total = self.variable(element, [count + 1, width + 1])
        with self.loop(count) as i:
            own = self.variable(element, [width], pick(["1", f"{x}[{i}]"])).name
            level = self.variable(element, [], pick(["0", f"sum({x}[{i}])"])).name
            self.subject = total
            with ExitStack() as inner:
                if self.choose.chance(0.3):
                    inner.enter_context(self.braces(f"if {x}[{i}, 0] > 0"))
                j = inner.enter_context(self.loop(width))
                places = [f"{total.name}[{pick([i] * 9 + [f'{i} + 1'])}, {j} + {step}]"
                          for step in (0, 1)] + [f"{own}[{j}]", f"{own}[{width - 1} - {j}]"]
                term = pick([*places, f"{table}[u8({level}) % {width}]"])
                self.lines.append(f"{level} = {level} / 2 + {x}[{i}, {j}] - {term};")
                self.lines.append(pick(["{} = {};", "if {1} > 9 {{ {0} += {1}; }}",
                                        "{0} = {1}; if {1} > 99 {{ break; }}"]
                                       ).format(pick(places), level))
            self.lines.append(f"{total.name}[{i}, 1:] += {own} + {level};")
        self.lines.append(hashed(total))

    def totals(self, _):
        """A histogram and other totals, which the loop may also look at."""
        pick = self.choose.pick
        count, element = pick([70, 300, 701]), pick(["i32", "u8", "i64", "u16", "f32"])
        x, bins = self.named("u8", [count]), self.variable(element, [4])
        update = pick(["{} + {}", "{} - {}", "{1} - {0}", "max({}, {})", "min({1}, {0})"])
        with self.loop(count) as i:
            for _ in range(pick([1, 1, 2])):
                place = f"{bins.name}[{pick([f'{x}[{i}] & 3', '0', '2', self.unchecked(3)])}]"
                term = pick([f"{element}({x}[{i}])"] * 4 + ["1", f"{bins.name}[2]"])
                line = f"{place} = {pick([update] * 5 + ['{} + {}']).format(place, term)};"
                self.lines.append(pick([line, line, f"if {x}[{i}] > 99 {{ {line} }}"]))
        self.lines.append(hashed(bins))

    def interior(self, _):
        """A filled array, most of which is written again: all alike, or as a mosaic."""
        pick = self.choose.pick
        x, total = self.named("i32", [24, 70]), self.variable("i32", [24, 70], pick(["0", "7"]))
        top, left, step = pick([0, 1, 2]), pick([0, 1, 3]), pick([1, 1, 2, 3])
        with self.loop(21) as i, self.loop(66 // step) as j, ExitStack() as inner:
            column = f"{step} * {j} + {left}"
            if self.choose.chance(0.5):
                c = inner.enter_context(self.loop(step))
                column += f" + {c}"
                inner.enter_context(self.braces(f"if {c} != {pick([0, 1, 5])}"))
            self.lines.append(f"{total.name}[{i} + {top}, {column}] {pick(['=', '=', '+='])} "
                              f"{x}[{i}, {column}] + 1;")
        self.lines.append(hashed(total))

    def curves(self, _):
        """A checked lookup amid arithmetic, and clamped floats that become integers."""
        pick = self.choose.pick
        count, element = pick([16, 70]), pick(["u8", "i8", "i32", "u32", "i64"])
        table, x = self.named("f32", [40]), self.named("f32", [count])
        total = self.variable(element, [count])
        with self.loop(count) as i:
            low, high = pick([0, -1, -128.5, -3e9]), pick([127, 255.5, 256, 2147483648])
            value = f"{table}[{self.unchecked(39)}] * {x}[{i}] / {x}[{i}]"
            value = pick(["clamp({}, {}, {})", "round(clamp({}, {}, {}))",
                          "select({0} < 0, 0, {0})", "max(max(0, {}), 0) + 1",
                          "max({1}, min({2}, {0}))"]).format(value, low, high)
            self.lines.append(f"{total.name}[{i}] = {element}({value}) ^ "
                              f"{element}(i64({pick([1, 129, -3])}) << ({i} - 2));")
        self.lines.append(hashed(total))

    def turn(self, _):
        """A transpose or a rotation by loops, perhaps of an array onto itself."""
        pick = self.choose.pick
        side, rest, element = pick([17, 40]), pick([[], [], [3]]), pick(["u8", "i32", "f32"])
        x, total = self.named(element, [side, side, *rest]), self.variable(
            element, [side, side, *rest])
        with self.loop(side) as i, self.loop(side) as j:
            places = self.choose.shuffled([f"{i}, {j}", f"{pick([j, f'{side - 1} - {j}'])}, {i}"])
            self.lines.append(f"{total.name}[{places[0]}] {pick(['=', '+='])} "
                              f"{pick([x, x, x, total.name])}[{places[1]}] + {element}({i});")
        self.lines.append(hashed(total))

    def permute(self, _):
        """Constant indices that permute the bits of a place, or nearly."""
        bits, rest = self.choose.pick([6, 7, 9]), self.choose.pick([[], [], [3]])
        x, every = self.named("i32", [1 << bits, *rest]), f"iota({1 << bits})"
        order = self.choose.pick([list(range(bits)), self.choose.shuffled(range(bits))])
        order[0] = self.choose.pick([order[0]] * 5 + [1])
        index = " | ".join(f"({every} >> {bit} & 1) << {at}" for at, bit in enumerate(order))
        self.lines.append(hashed(self.variable(
            "i32", [1 << bits, *rest], f"{x}[({index}) ^ {self.choose.below(1 << bits)}]")))

    def copies(self, _):
        """A large array that is built in pieces and copied, after which either may change."""
        x = self.named("i32", [300])
        with ExitStack() as outer:
            early = self.variable("i32", [300], "3").name
            if self.choose.chance(0.5):
                outer.enter_context(self.loop(2))
            built = self.variable("i32", [300], "1")
            self.lines.append(f"{built.name}[1:] = {x}[:299] * {self.noise()};")
            if self.choose.chance(0.3):
                self.lines.append(f"{early} = {built.name};")
            copy = self.variable("i32", [300], built.name)
            for _ in range(self.choose.pick([1, 2, 3])):
                to, source = (self.choose.pick([built.name, copy.name, copy.name, early])
                              for _ in range(2))
                self.lines.append(f"{to}[h & 255] += {source}[{self.noise()} & 255];")
            self.lines += [hashed(copy), *[hashed(built)] * self.choose.chance(0.3)]
        self.lines.append(f"h += u32(sum({early}));")

    def staged(self, depth):
        """One of the plain idioms, on an array whose shape suits it."""
        saved, element = self.writable, self.choose.pick(["i32", "f32", "i16"])
        array = self.variable(element, self.choose.pick(SHAPES))
        self.writable = [array]
        self.choose.pick([self.multiply] * 8 + [self.filter, self.filter, self.windows, self.tally,
                                                self.sweep, self.repeat])(depth)
        self.writable = saved
        self.lines.append(hashed(array))

    def hazard(self):
        self.disturbances = self.choose.pick([[self.snapshot], [self.effect]] * 2 + [
            [], [], [self.snapshot, self.poke], [self.snapshot, self.poke, self.effect]])
        self.choose.pick([self.ring, self.passes, self.staged, self.contract, self.contract] * 5 + [
            self.shifted, self.strides] * 2 + [self.running, self.escape] * 3 + [
            self.rows, self.totals, self.handed_on] * 3 + [
            self.interior, self.curves, self.copies] * 2 + [
            self.cascade, self.lookup, self.permute, self.turn])(1)
        for name, element, _ in self.writable:
            self.add(name, element, converted("i8(h >> 11)", "i8", element))
