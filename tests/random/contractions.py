"""Sums of products over affine indices, with each axis spelt in one of the ways that there are."""

import math
from contextlib import ExitStack

from arrays import hashed
from idioms import Idioms

# The indices of both factors and of the result, as sums of axes; and the lengths of those axes.
PRODUCT = {"i": [4, 1, 6, 13], "j": [8, 18, 3], "k": [4, 9, 16, 40]}
FILTER = {"i": [64, 16, 70, 130], "k": [16, 3, 9, 17, 34, 41]}
PICTURE = {"i": [4, 12], "j": [8, 17], "k": [2, 3], "l": [3, 6]}
PATCHES = {"b": [2, 3], "i": [5, 7], "j": [16, 24], "k": [2], "l": [2, 3], "c": [4, 8]}
WORKS = [("i k", "k j", "i j", PRODUCT),
         ("i k", "k j", "i j", PRODUCT),
         ("b i k", "b k j", "b i j", PRODUCT | {"b": [2]}),
         ("i+k l", "k l j", "i j", PICTURE),
         ("i+i+k l", "k l j", "i j", PICTURE),
         ("i k l", "l j+k+k", "i j", PICTURE),
         ("b+k i+l", "k l j", "b i j", PICTURE | {"b": [2, 3]}),
         ("b+k i+l c", "k l c j", "b i j", PATCHES),
         ("b+b+k i+i+l c", "k l c j", "b i j", PATCHES),
         ("i+k", "k", "i", FILTER),
         ("i+k", "k", "i", FILTER),
         ("i+k b", "k", "i b", FILTER | {"b": [2]}),
         ("b+l i+k", "l k", "b i", FILTER | {"b": [1, 2], "l": [2]}),
         ("i k", "k j", "i j", {"i": [3, 5], "j": [4, 7, 17], "k": [67, 130, 201]}),
         ("i k", "k", "i", {"i": [1, 3], "k": [128, 201]}),
         ("i+i+k", "k", "i", FILTER),
         ("i+i+i+k b", "k", "i b", FILTER | {"b": [1, 2]}),
         ("i+k", "b k", "b i", FILTER | {"b": [2, 4, 12]}),
         ("i+k j", "k", "i j", {"i": [12, 30], "j": [16, 40], "k": [9, 17, 36]}),
         ("b+k i+l j", "k l j", "b i j", PICTURE | {"b": [2, 5], "j": [16, 24, 64], "l": [3]}),
         ("i k", "j k", "i j", {"i": [6, 12, 35], "j": [16, 37], "k": [3, 16, 70]}),
         ("i k", "j k", "i j", {"i": [12, 16], "j": [32, 64], "k": [70]})]


class Operand:
    """An array, perhaps transposed, reversed, padded or flat. Each of `steps` is for one axis."""

    def __init__(self, choose, indices, lengths):
        self.lengths, self.steps, self.offsets, self.shape = lengths, [], [], []
        indices = indices.split()
        for index in choose.shuffled(indices) if choose.chance(0.3) else indices:
            axes = index.split("+")
            steps = {axis: axes.count(axis) * choose.pick([1] * 7 + [-1]) for axis in axes}
            reaches = [step * (lengths[axis] - 1) for axis, step in steps.items()]
            slack = choose.pick([0, 0, 0, 1])
            self.steps.append(steps)
            self.offsets.append(slack - sum(reach for reach in reaches if reach < 0))
            self.shape.append(slack + sum(map(abs, reaches)) + 1)
        if choose.chance(0.2):
            strides = [math.prod(self.shape[at + 1:]) for at in range(len(self.shape))]
            self.steps = [{axis: step * stride for steps, stride in zip(self.steps, strides)
                           for axis, step in steps.items()}]
            self.offsets = [sum(offset * stride for offset, stride in zip(self.offsets, strides))]
            self.shape = [math.prod(self.shape)]

    def at(self, name, counters, sliced):
        """Its element, or all along the axis `sliced`; and whether those come out backwards."""
        indices, backwards = [], False
        for steps, offset in zip(self.steps, self.offsets):
            step, length = steps.get(sliced, 0), self.lengths.get(sliced, 1)
            start = " + ".join([str(offset + min(step, 0) * (length - 1))] + [
                f"{steps[axis]} * {counters[axis]}" for axis in steps if axis != sliced])
            indices.append(f"{start} : {start} + {abs(step) * (length - 1) + 1} : {abs(step)}"
                           if step else start)
            backwards |= step < 0
        return f"{name}[{', '.join(indices)}]", backwards


class Contractions(Idioms):
    def enter(self, loops, length):
        """Begins one loop or two over an axis, and gives the text of its index."""
        way = self.choose.pick(["for"] * 6 + ["blocks", "range", "unroll for", "while", "running",
                                              "tiles", "short_tiles", "divided"])
        if way in ("while", "running", "tiles", "short_tiles", "divided"):
            return getattr(self, f"enter_{way}")(loops, length)
        if way in ("blocks", "range") and length % 2 == 0:
            outer = loops.enter_context(self.loop(length // 2))
            if way == "blocks":
                return f"(2 * {outer} + {loops.enter_context(self.loop(2))})"
            inner = self.program.name("c")
            loops.enter_context(self.braces(f"for {inner} in 2 * {outer}..2 * {outer} + 2"))
            return inner
        unrolls = way == "unroll for" and length * self.unrolled <= 48
        self.unrolled *= length if unrolls else 1
        return loops.enter_context(self.loop(length, "unroll for" if unrolls else "for"))

    def enter_while(self, loops, length):
        choose, name = self.choose, self.program.name("n")
        first, step = choose.pick([0, 0, 3]), choose.pick([1, 1, 1, -1])
        kind = choose.pick(["i32", "i32", "i64", "u8" if step > 0 else "i16"])
        end = first + step * length
        test = choose.pick([f"{name} != {end}", *(
            [f"{name} < {end}", f"{name} <= {end - 1}", f"{end} > {name}"] if step > 0 else
            [f"{name} > {end}", f"{name} >= {end + 1}"])])
        if choose.chance(0.3) and "!=" not in test:
            limit = f"{end} {choose.pick('+-')} i32(h % 3)"
            other = f"i32({name}) {'<' if step > 0 else '>'} {limit}"
            test = " && ".join(choose.shuffled([test, other]))
        self.lines.append(f"var {name}: {kind} = {first};")
        loops.callback(lambda: choose.chance(0.2) and self.lines.append(f"h += u32({name});"))
        breaks = choose.chance(0.2)
        loops.enter_context(self.braces("while true" if breaks else f"while {test}"))
        if breaks:
            self.lines.append(f"if !({test}) {{ break; }}")
        index = self.bound(f"{step} * (i32({name}) - {first})")
        self.advance(loops, f"{name} {'+' if step > 0 else '-'}= 1;")
        return index

    def advance(self, loops, statement):
        """Steps a variable at the start of a trip, or at its end."""
        if self.choose.chance(0.3):
            self.lines.append(statement)
        else:
            loops.callback(lambda: self.lines.append(statement))

    def enter_running(self, loops, length):
        name = self.program.name("n")
        self.lines.append(f"var {name} = 5;")
        loops.enter_context(self.loop(length))
        index = self.bound(f"{name} - 5")
        self.advance(loops, f"{name} += 1;")
        return index

    def enter_tiles(self, loops, length):
        size, first = self.choose.pick([4, 5, 16]), self.program.name("c")
        loops.enter_context(self.braces(f"for {first} in 0..{length} step {size}"))
        inner = self.program.name("c")
        head = f"for {inner} in {first}..min({first} + {size}, {length})"
        # Other loops may come between the two.
        self.tiles.append(head)
        return inner

    def enter_short_tiles(self, loops, length):
        """Each tile counts from 0, and the last is cut short."""
        size, first, inner = self.choose.pick([4, 5, 16]), *map(self.program.name, "cc")
        loops.enter_context(self.braces(f"for {first} in 0..{length} step {size}"))
        index, whole = f"({first} + {inner})", f"for {inner} in 0..{size}"
        end = length - self.choose.pick([0, 0, 0, 1])
        way = self.choose.pick(["min", "if", "continue", "break"])
        short = f"for {inner} in 0..min({size}, {end} - {first})"
        self.tiles.append(short if way == "min" else whole)
        if way != "min":
            self.tile_tests.append((way, whole, f"{index} < {end}"))
        return index

    def end_tiles(self, loops):
        while self.tiles:
            head = self.tiles.pop(self.choose.pick([0, -1]))
            loops.enter_context(self.braces(head))
            self.lines += [f"if !({test}) {{ {way}; }}" for way, own, test in self.tile_tests
                           if own == head and way != "if"]
        tests, self.tile_tests = [test for way, _, test in self.tile_tests if way == "if"], []
        if tests:
            loops.enter_context(self.braces(f"if {' && '.join(tests)}"))

    def enter_divided(self, loops, length):
        part = self.choose.pick([part for part in (2, 3, 4, 1) if length % part == 0])
        counter = loops.enter_context(self.loop(length))
        if length % 8 == 0 and self.choose.chance(0.5):
            return f"(({counter} >> 3) * 8 + ({counter} & 7))"
        return f"({counter} / {part} * {part} + {counter} % {part})"

    def add_product(self, target, wide, a, b, sums):
        way = self.choose.pick(["mac", "mac", "+=", "+=", "-=", "msc", "mul", "first", "square"])
        if way == "square":
            difference = self.program.name("d")
            self.lines.append(f"let {difference} = {a} - {b};")
            a = b = difference
        product = f"mul({wide}, {a}, {b})" if way == "mul" else f"{a} * {b}"
        if sums or way not in ("mac", "msc"):
            term = f"sum({product})" if sums else product
            self.lines.append(f"{target} = {term} + {target};" if way == "first" else
                              f"{target} {'-=' if way == '-=' else '+='} {term};")
        else:
            self.lines.append(f"{target} = {way}({target}, {a}, {b});")

    def complex_filter(self):
        """Complex products, whose signs the optimiser takes out of a sum of integers."""
        choose = self.choose
        part, wide = choose.pick([("i16", "i32")] * 3 + [("f32", "f32")])
        count, taps, step = map(choose.pick, ([8, 40, 67], [3, 16, 21], [1, 1, 2]))
        x, h = (f"bitcast(c{part}, {self.named(part, [2 * length])})"
                for length in (step * count + taps, taps))
        x, h = (self.bound(text) for text in (x, choose.pick([h, f"conj({h})"])))
        total = self.program.name("v")
        self.lines.append(f"var {total}: c{wide}[{count}];")
        with self.loop(count) as i, self.loop(taps, choose.pick(["for", "for", "unroll for"])) as t:
            self.add_product(f"{total}[{i}]", f"c{wide}", f"c{wide}({x}[{step} * {i} + {t}])",
                             f"c{wide}({h}[{t}])", False)
        return self.variable(wide, [2 * count], f"bitcast({wide}, {total})")

    def whole_product(self):
        """An `mmul` with zero points, or of complex numbers; or the same in loops."""
        choose = self.choose
        m, k, n = map(choose.pick, ([3, 9], [5, 16], [8, 17]))
        part, wide = choose.pick([("i8", "i32"), ("u8", "i32"), ("i16", "i32"), ("i8", "i64"),
                                  ("i16", "i64"), ("f32", "f32")])
        parts = [2] if part in ("i16", "f32") and wide != "i64" and choose.chance(0.6) else []
        kind, acc = ("c" + part, "c" + wide) if parts else (part, wide)
        a, b = (self.named(part, [math.prod([count, *parts])]) for count in (m * k, k * n))
        a = self.bound(f"reshape(bitcast({kind}, {a}), {m}, {k})")
        b = self.bound(f"reshape(bitcast({kind}, {b}), {k}, {n})")
        total = self.program.name("v")
        self.lines.append(f"var {total}: {acc}[{m}, {n}];")
        if choose.chance(0.5):
            forms = ["{x}", "{acc}({x})", "-{acc}({x})", "{acc}({x}) - 3", "7 - {acc}({x})",
                     "{acc}({x}) + {acc}({x}[0, 1])"]
            a, b = (choose.pick(forms).format(x=x, acc=acc) for x in (a, b))
            self.lines.append(f"{total} = mmul({total} + 1, {a}, {b});")
        else:
            with self.loop(m) as i, self.loop(n) as j:
                own = self.program.name("v")
                self.lines.append(f"var {own}: {acc};")
                with self.loop(k) as c:
                    self.add_product(f"{total}[{i}, {j}]", acc, f"{acc}({a}[{i}, {c}])",
                                     f"{acc}({b}[{c}, {j}])", False)
                    self.lines.append(choose.pick(["", f"{own} += {acc}({a}[{i}, {c}]);",
                                                   f"{own} -= {acc}({b}[{c}, {j}]);"]))
                self.lines.append(f"{total}[{i}, {j}] -= {own};")
        return self.variable(wide, [m, n * math.prod(parts)], f"bitcast({wide}, {total})")

    def delay_line(self):
        """A filter that shifts its samples along, with its statements in any order."""
        choose = self.choose
        kind, wide = choose.pick([("i16", "i32"), ("f32", "f32")])
        count, taps, parts = choose.pick([16, 70]), choose.pick([8, 13]), choose.pick([[], [], [2]])
        x, h = self.named(kind, [count + 3, *parts]), self.named(kind, [taps, *parts])
        line = self.variable(kind, [taps, *parts], self.named(kind, [taps, *parts])).name
        total, first = self.variable(wide, [count + 3]), choose.pick([0, 0, 3])
        n, k = map(self.program.name, "cc")
        newest, kept, moved = choose.pick([(0, 0, 1), (taps - 1, 1, 0)])
        entry = choose.pick([f"{x}[{n}]"] * 4
                            + [f"{x}[{n}] * 3", f"{kind}({total.name}[0]) + {h}[0]"])
        rest, last = f"{line}[{kept}:{kept + taps - 1}]", taps - 2
        index = k if (newest > 0) == choose.chance(0.9) else f"{last} - {k}"
        insert = f"{line}[{choose.pick([newest] * 9 + [1])}] = {entry};"
        joined = [rest, f"reshape({entry}, {', '.join(map(str, [1, *parts]))})"]
        steps = choose.pick([
            [f"{line}[{moved}:{moved + taps - 1}] = {rest};", insert],
            [f"for {k} in 0..{taps - 1} {{ {line}[{index} + {moved}] = "
             f"{line}[{index} + {kept}]; }}", insert],
            [f"{line} = concat({', '.join(joined if newest else joined[::-1])});"]])
        steps.append(choose.pick([
            f"{total.name}[{n}] = sum({wide}({line}) * {wide}({h}));",
            f"for {k} in 0..{taps} {{ {total.name}[{n}] += "
            f"sum({wide}({line}[{k}]) * {wide}({h}[{k}])); }}"]))
        with self.braces(f"for {n} in {first}..{first + count}"):
            self.lines += choose.shuffled(steps)
        self.lines.append(f"{total.name}[0:{taps}] += {wide}({line}[:{', 1' * len(parts)}]);")
        return total

    def bound(self, text):
        name = self.program.name("v")
        self.lines.append(f"let {name} = {text};")
        return name

    def finish(self, target, own, counter):
        self.lines.append(self.choose.pick([
            f"{target} = {own};", f"{target} = {own};", f"{target} += max({own}, 0);",
            f"{target} += {own};", f"{target} -= {own};",
            f"{own} += 3; if any([{own} < 0]) {{ {own} = 1; }} {target} = {own};",
            f"{target} = {own} * typeof({own})({counter});",
            f"if any([{own} > 0]) {{ {target} = {own}; }}"]))

    def add_branch(self, loops, own, factors, counters):
        """Perhaps begins the sums in their loop, or leaves out some terms for their values."""
        way, counter = self.choose.pick(["begin", "skip"] + [None] * 8), self.choose.pick(counters)
        if way == "begin" and counter:
            test = self.choose.pick(["== 0", "== 0", "< 1", "== 3"])
            self.lines.append(f"if {counter} {test} {{ {own} = 2; }}")
        elif way == "skip":
            test = self.choose.pick(factors) + self.choose.pick([" != 0", " > 1"])
            loops.enter_context(self.braces(f"if any({test})"))

    def contraction(self):
        """Gives the array of sums."""
        choose, self.unrolled, self.tiles, self.tile_tests = self.choose, 1, [], []
        *indices, lengths = choose.pick(WORKS)
        lengths = {axis: choose.pick(options) for axis, options in lengths.items()}
        *factors, result = (Operand(choose, text, lengths) for text in indices)
        wide = choose.pick(["i32", "i32", "i32", "f32", "f32", "i16", "i64", "f64"])
        kinds = [choose.pick(["i8", "u8", "i16", wide]) for _ in factors]
        names = [self.named(kind, factor.shape) for kind, factor in zip(kinds, factors)]
        total = self.variable(wide, result.shape)
        axes = choose.shuffled(list(lengths))
        sliced = choose.pick([None, None, *(axis for axis in axes if lengths[axis] > 1)])
        reduced = [axis for axis in axes if axis not in indices[2]]
        is_private = choose.chance(0.5)
        outer = [axis for axis in axes if axis not in reduced or not is_private]
        shape = [lengths[sliced]] if sliced and sliced not in reduced else []
        scratch = self.variable(wide, shape).name if choose.chance(0.3) else None
        with ExitStack() as loops:
            counters = {axis: self.enter(loops, lengths[axis]) for axis in outer if axis != sliced}
            self.end_tiles(loops)
            last = [1, *counters.values()][-1]
            target, backwards = result.at(total.name, counters, sliced)
            own = target
            if is_private and scratch:
                own = scratch
                count = f"len({own}){choose.pick(['', '', ' - 1'])}"
                self.lines.append(f"for n in 0..{count} {{ {own}[n] = 0; }}" if shape else
                                  f"{own} = 0;")
            elif is_private:
                own = self.variable(wide, shape, choose.pick(["0", "3", target])).name
            with ExitStack() as inner:
                counters |= {axis: self.enter(inner, lengths[axis]) for axis in reduced
                             if axis not in outer and axis != sliced}
                self.end_tiles(inner)
                texts = []
                for name, factor in zip(names, factors):
                    text, reverses = factor.at(name, counters, sliced)
                    has_slice = any(sliced in steps for steps in factor.steps)
                    text = f"reverse({text})" if has_slice and reverses != backwards else text
                    zero = choose.pick([""] * 5 + [" - 3", " + 128", " * 3", f" - {wide}({last})"])
                    texts.append(f"({choose.pick([''] * 9 + ['5 - ', '-'])}{wide}({text}){zero})")
                self.add_branch(inner, own, texts, [counters.get(axis) for axis in reduced])
                for _ in range(choose.pick([1] * 9 + [2])):
                    self.add_product(own, wide, *choose.shuffled(texts), sliced in reduced)
            if is_private:
                self.finish(target, own, last)
        if choose.chance(0.2):
            self.lines.append(f"{total.name} = max({total.name}, 1) * 3;")
        return total

    def keep_inside(self, loops, index, low, high):
        """Leaves out the trips in which an index is not from `low` to `high`."""
        inside = self.choose.pick([f"{index} >= {low} && {index} <= {high}",
                                   f"{index} < {high + 1} && {low - 1} < {index}"])
        if self.choose.chance(0.4):
            self.lines.append(f"if {index} < {low} || {index} > {high} {{ continue; }}")
        else:
            loops.enter_context(self.braces(f"if {inside}"))

    def bordered(self):
        """A filter or a convolution whose taps are left out beyond the ends of its input."""
        choose = self.choose
        wide = choose.pick(["i32", "i32", "f32", "f32", "f64"])
        kind = choose.pick(["i8", "u8", "i16", wide])
        is_row = choose.chance(0.5)
        sizes = [*map(choose.pick, [[20, 45, 70]] if is_row else [[4, 7], [5, 18]])]
        taps = [choose.pick([3, 11, 16] if is_row else [2, 3]) for _ in sizes]
        depth, width = (1, 1) if is_row else (choose.pick([1, 4, 8]), choose.pick([1, 16]))
        stride, sign = choose.pick([1, 1, 2]), choose.pick([1, 1, -1])
        outputs = [size // stride + choose.pick([0, 2]) for size in sizes]
        is_flat = choose.chance(0.2)
        x = self.named(kind, [math.prod(sizes) * depth] if is_flat else [*sizes, depth])
        w, total = self.named(kind, [*taps, depth, width]), self.variable(wide, [*outputs, width])
        with ExitStack() as loops:
            places = [loops.enter_context(self.loop(count)) for count in [*outputs, width]]
            own = target = f"{total.name}[{', '.join(places)}]"
            if choose.chance(0.5):
                own = self.variable(wide, [], choose.pick(["0", target])).name
                loops.callback(lambda: self.finish(target, own, places[0]))
            picks, offsets, tests = [], [], []
            for place, size, count in zip(places, sizes, taps):
                low, high = choose.pick([0, 0, 1]), size - choose.pick([1, 1, 2])
                base = f"({stride} * {place} - {sign * choose.pick([1, count // 2])})"
                way = choose.pick(["guard", "guard", "break", "value", "index", "bounds", "band"])
                tap = self.program.name("c")
                if way not in ("bounds", "band"):
                    unrolls = way == "guard" and not is_row and choose.chance(0.3)
                    tap = loops.enter_context(self.loop(count, "unroll for" if unrolls else "for"))
                    pick = self.bound(f"{base} + {sign} * {tap}")
                if way == "break":
                    past = f"{pick} > {high}" if sign > 0 else f"{pick} <= {low - 1}"
                    self.lines.append(f"if {past} {{ break; }}")
                if way in ("guard", "break"):
                    self.keep_inside(loops, pick, low, high)
                elif way == "value":
                    tests.append(f"{pick} >= {low} && {pick} <= {high}")
                elif way == "index":
                    pick = choose.pick([f"clamp({pick}, {low}, {high})",
                                        f"min(abs({pick}), {high})",
                                        f"(({pick} + {4 * size}) % {size})"])
                elif way == "bounds":
                    first, last = ((f"{low} - {base}", f"{high} - {base}") if sign > 0 else
                                   (f"{base} - {high}", f"{base} - {low}"))
                    loops.enter_context(
                        self.braces(f"for {tap} in max(0, {first})..min({count}, {last} + 1)"))
                    pick = f"({base} + {sign} * {tap})"
                else:
                    pick = loops.enter_context(self.loop(size))
                    tap = self.bound(f"{sign} * ({pick} - {base})")
                    self.keep_inside(loops, tap, 0, count - 1)
                picks.append(pick)
                offsets.append(tap)
            c = loops.enter_context(self.loop(depth))
            flat = picks[0] if is_row else f"({picks[0]} * {sizes[1]} + {picks[1]})"
            sample = f"{x}[{flat} * {depth} + {c}]" if is_flat else f"{x}[{', '.join(picks)}, {c}]"
            if tests:
                filler, test = choose.pick([0, 0, 7]), " && ".join(tests)
                value = self.variable(kind, [], choose.pick([str(filler), "1"])).name
                self.lines.append(choose.pick([
                    f"if {test} {{ {value} = {sample}; }}",
                    f"if {test} {{ {value} = {sample}; }} else {{ {value} = {filler}; }}"]))
                sample = value
            self.add_product(own, wide, f"({wide}({sample}){choose.pick(['', '', ' - 3'])})",
                             f"{wide}({w}[{', '.join(offsets)}, {c}, {places[-1]}])", False)
        return total

    def listed(self):
        """A filter that scatters its samples, sums a list, or gathers its windows."""
        choose = self.choose
        wide, count, taps = choose.pick(["i32", "f32"]), choose.pick([20, 67]), choose.pick([3, 12])
        x, h = (self.named(choose.pick(["i16", wide]), [n]) for n in (count + taps - 1, taps))
        way = choose.pick(["scatter", "scatter", "list", "gather", "each", "each"])
        if way == "each":
            total, t = self.variable(wide, [count]), self.program.name("c")
            with self.loop(count) as n:
                term = f"{wide}({x}[{n} + {t}]) * {wide}({h}[{t}])"
                terms = f"[{term} for {t} in 0..{taps}]"
                terms = choose.pick([
                    terms, terms.replace(f"+ {t}]", f"+ {t} / 4 * 3 + {t} % 4]"),
                    f"{wide}({x}[{n} + iota({taps})]) * {wide}({h})"])
                if choose.chance(0.3):
                    terms = self.variable(wide, [taps]).name
                    self.lines.append(f"for {t} in 0..{taps} {{ {terms}[{t}] = {term}; }}")
                combine = choose.pick(["sum", "sum", "sum", "reduce_max"])
                self.lines.append(f"{total.name}[{n}] = {combine}({terms});")
            return total
        if way == "list":
            terms = f"[{wide}({x}[t : t + {count}]) * {wide}({h}[t]) for t in 0..{taps}]"
            return self.variable(wide, [count], f"sum({terms}, axis = 0)")
        if way == "gather":
            picks = f"reshape(iota({count}), {count}, 1)"
            picks += f" + {choose.pick(['', 'reverse'])}(iota({taps}))"
            terms = f"{wide}({x}[{picks}]) * {wide}({h})"
            return self.variable(wide, [count], f"sum({terms}, axis = 1)")
        total, lengths = self.variable(wide, [count + taps]), {"n": count, "k": taps}
        with ExitStack() as loops:
            at = {axis: loops.enter_context(self.loop(lengths[axis]))
                  for axis in choose.pick(["nk", "kn", "n", "k"])}
            start, sliced = " + ".join(at.values()), [lengths[a] for a in lengths if a not in at]
            n, k = (at.get(axis, f"0:{lengths[axis]}") for axis in lengths)
            place = f"{start} : {start} + {sliced[0]}" if sliced else start
            self.add_product(f"{total.name}[{place}]", wide, f"{wide}({x}[{n}])",
                             f"{wide}({h}[{k}])", False)
        return total

    def contract(self, _):
        write = self.choose.pick([self.contraction] * 9 + [self.bordered] * 4 + [
            self.listed, self.complex_filter, self.whole_product, self.delay_line] * 2)
        self.lines.append(hashed(write()))
