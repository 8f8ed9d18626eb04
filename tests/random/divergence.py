"""Loops whose trips go different ways: by guards, inner loops, indices from data, and faults.

The body runs for each pixel of a picture, or for each firing of a kernel with tiny windows.
"""

from contextlib import contextmanager

from choices import part


class Divergence:
    def __init__(self, choose):
        self.choose, self.lines, self.names = choose, [], 0
        self.faults = choose.chance(0.3)
        self.count, self.rows = choose.pick([16, 37, 70, 150, 270]), choose.pick([1, 1, 2, 16])
        self.rows = min(self.rows, 2) if 37 < self.count < 270 else self.rows
        self.element = choose.pick(["i32", "u8", "i16", "f32", "u8", "i64"])
        self.fires = choose.chance(0.25)
        self.own = choose.pick([3, 5, 12])
        self.table = choose.pick([[5, 7], [3, 300], [3, 300], [2, self.count], [2, 90]])
        self.channels = choose.pick([1, 3, 4])
        self.integers = ["d", "e"] + ["j", "j", "i"] * (not self.fires)
        self.loops = 0
        self.shares = choose.chance(0.3)  # one `s` serves all loops, and is perhaps read after them

    def name(self):
        self.names += 1
        return f"v{self.names}"

    @contextmanager
    def braces(self, head, *integers):
        saved = self.lines, self.integers
        self.lines, self.integers = [], [*self.integers, *integers, *integers]
        yield
        body, (self.lines, self.integers) = self.lines, saved
        self.lines += [f"{head} {{", *(f"    {line}" for line in body), "}"]

    def integer(self):
        pick = self.choose.pick
        a, b = pick(self.integers), pick(self.integers)
        return pick([a, a, f"{a} + {pick([1, 2, -1, -3])}", f"{a} + shift", f"{a} + {b} - 2",
                     f"shift - {a}", f"({a} * 7 + {b}) % 11", f"{a} + (shift & 3)", "(shift & 3)"])

    def index(self, length, reach=0):
        """A name, and a test that keeps it and `reach` more entries in range, or nearly."""
        name, value, last = self.name(), self.integer(), length - 1 - reach
        if not self.fires and length > 60 and self.choose.chance(0.3):
            value = self.choose.pick(["j + shift", "shift - j + 50", "j - (shift & 3)"])
        kind = self.choose.below(6)
        if kind == 0:
            self.lines.append(f"let {name} = clamp({value}, 0, {last});")
        elif kind == 1:
            self.lines.append(f"var {name} = {value}; if {name} < 0 {{ {name} = 0; }} "
                              f"if {name} > {last} {{ {name} = {last}; }}")
        elif kind == 2:
            slip = f"i32(({self.integer()}) % 61 == 7) * 999" if self.faults else "(d * d & 2)"
            self.lines.append(f"let {name} = i32(u16({value}) % {last + 1}) + {slip};")
        else:
            self.lines.append(f"let {name} = {value};")
            low, high = (self.faults and self.choose.chance(0.2) for _ in range(2))
            return name, [self.choose.pick([
                f"{name} >= {-low} && {name} <= {last + high}", f"u32({name}) <= {last + high}",
                f"!({name} < {-low} || {last + high} < {name})"])]
        return name, []

    @contextmanager
    def guarded(self, tests):
        if tests:
            with self.braces(f"if {' && '.join(tests)}"):
                yield
        else:
            yield

    @part
    def lookup(self):
        pick, reach = self.choose.pick, self.choose.pick([0, 1, 2])
        (r, row_tests), (c, tests) = self.index(self.table[0]), self.index(self.table[1], reach)
        if not self.fires and self.choose.chance(0.15):
            row = f"i + {pick([-1, 0, 1])}"
            self.lines.append(f"if {row} >= 0 && {row} < {self.rows} {{ s += i32(x[{row}, j]); }}")
        r, row_tests = pick([(r, row_tests), (r, row_tests), ("1", [])])
        last = self.channels - 1
        with self.guarded(row_tests + tests):
            neighbours = [f"t[{r}, {c} + {k}, {pick([0, last])}]" for k in range(reach + 1)]
            terms = pick([neighbours] * 3 + [
                [f"sum(t[{r}, {c}])"], [f"sum(t[{r}, {c} : {c} + {reach + 1}, 0])"],
                [f"sum(t[{r}, :, 0][[{c}, {c} + {reach}]])"]])
            self.lines.append(f"s = s * 3 + {' + '.join(f'i32({term})' for term in terms)};")

    @part
    def pick_own(self):
        (a, first), (b, second) = self.index(self.own), self.index(self.own)
        with self.guarded(first + second):
            self.lines += self.choose.pick([
                [f"w[{a}] = w[{b}] + {self.element}(s);"],
                [f"s += i32(w[{a}]) - i32((w + w)[{b}]);"],
                [f"w[{a}] += 1;", f"s ^= i32(w[{b}]);"],
                ["w = w[(iota(len(w)) * 2 + 1) % len(w)];"]])

    @part
    def inner_loop(self, depth):
        pick, k = self.choose.pick, self.name()
        few = f"(({self.integer()}) & 7)"
        kind = self.choose.below(4)
        if kind == 0:
            self.lines.append(f"var {k} = {pick(['0', '0', few])};")
            head = f"while {k} < {pick(['5', few])}{pick(['', ' && s % 5 != 1'])}"
        elif kind == 1 and not self.fires:
            head = f"for {k} in max(j - 1, 0)..min(j + 2, {self.count})"
        else:
            head = f"for {k} in " + pick(["0..11", f"0..{few}", f"{few}..8", f"1..{few} step 2",
                                          "0..shift & 3", f"{few}..{few} + 2"])
        self.loops += 1
        with self.braces(head, k):
            self.statements(depth + 1)
            self.lines += [f"{k} += 1;"] * (kind == 0)
        self.loops -= 1
        self.lines += [f"s += {k};"] * (kind == 0 and self.choose.chance(0.5))

    def statement(self, depth):
        pick = self.choose.pick
        test = pick([f"{self.integer()} > 2", f"s & {pick([1, 7])} == 1", "shift & 1 == 0"])
        kind = self.choose.below(10 if depth < 2 else 7)
        if kind < 3:
            self.lookup()
        elif kind == 3:
            self.pick_own()
        elif kind == 4:
            self.lines.append(f"if {test} {{ {'break;' if self.loops else 's -= 9;'} }}")
        elif kind == 5:
            self.lines.append(pick([f"p = {self.integer()};", "p += 1;", "s += p;",
                                    f"if {test} {{ p = 2; }}",
                                    f"s += i32(w[u8(p) % {self.own}]);"]))
        elif kind == 6:
            self.lines.append(pick([
                f"s = s * 5 + {self.integer()};", f"total {pick(['+=', '-=', '|=', '='])} s;",
                f"s += ((s & 255) * (e & 255) + (d & {pick([255, 511])}) * "
                f"({pick([255, 256, 200])} - (e & 255))) / 255;",
                "s += sum(([s, d, e] * i32(w[0:3]) + [1, p, 3])[1:]);",
                f'assert(s % 97 != {3 if self.faults else 97}, "{self.name()}");']))
        elif kind == 7:
            with self.braces(f"if {test}"):
                self.statements(depth + 1)
        else:
            self.inner_loop(depth)

    def statements(self, depth):
        self.choose.several(1, 3, self.statement, depth)

    def body(self, x, y):
        self.lines += [f"let d = i32({x}) % 9;", f"let e = i32({x} >> 5) % 320;",
                       f"{'var ' * (not self.shares)}s = d;",
                       "var p = 0;",
                       f"var w = {self.element}(iota({self.own})) + {self.element}(e);"]
        self.statements(0)
        self.lines.append(f"{y} {self.choose.pick(['=', '=', '+='])} s + p" +
                          self.choose.pick(["", " + sum(i32(w) * iota(len(w)))"]) + ";")

    @part
    def relax(self):
        """Rows that are updated in place, from an element that one of the trips overwrites."""
        pick, first = self.choose.pick, self.choose.pick([0, 0, 3])
        with self.braces(f"for i in 0..{self.rows}"), self.braces(
                f"for j in {first}..{self.count}"):
            pivot = pick(["y[i, u16(k) % 16]", f"y[i, u16(k + i) % {self.count}]", "y[0, 9]",
                          f"y[i, {self.count - 1}]", "y[i, 2] + y[i, 9]"])
            self.lines.append(pick(["y[i, j] = y[i, j] * 3 + {0};", "y[i, j] = {0} + j;",
                                    "if {0} + y[0, j] < y[i, j] {{ y[i, j] = {0} + y[0, j]; }}",
                                    "y[i, j] += 1; y[i, j] ^= {0} * 2;"]).format(pivot))

    def columns(self):
        count = self.count
        return self.choose.pick([f"0..{count}"] * 5 + [
            f"1..{count - 1}", f"(shift & 7)..{count}", f"0..min(9 * i + (shift & 63), {count})"])

    @part
    def pixels(self):
        n, count = self.name(), self.count
        if self.choose.chance(0.8):
            with self.braces(f"for i in 0..{self.rows}"), self.braces(f"for j in {self.columns()}"):
                self.body("x[i, j]", "y[i, j]")
            return
        self.lines.append(f"var {n} = 0;")
        with self.braces(f"while {n} < {self.rows * count}"):
            self.lines.append(f"let i = {n} / {count}; let j = {n} % {count};")
            self.body("x[i, j]", "y[i, j]")
            self.lines.append(f"{n} += 1;")

    @part
    def crop(self):
        """Bounds and offsets that only the run knows, which may go just too far."""
        pick, room = self.choose.pick, self.count - 8
        left, end = self.name(), self.name()
        scale = pick([1, 2, 1 << 28]) if self.faults else 1
        self.lines += [f"let {left} = (k * k & 2) + (k & 7) * {scale};",
                       f"let {end} = {room} - (k >> 3 & 3) * {pick([1, 1, 200, -self.faults])};"]
        columns = f"{pick(['0', '1', left])}..{pick([end, room])}{pick(['', '', ' step 3'])}"
        with self.braces(f"for i in 0..{self.rows}"), self.braces(f"for j in {columns}"):
            places = [pick([f"j + {left}", f"{room} - j + {left} - 1", "j", f"{left} + 1"])
                      for _ in range(3)]
            row = pick(["i", "i", f"i + (k * k & 2) + {left} / 8"])
            line = f"y[{row}, {places[0]}] += i32(x[i, {places[1]}]) * 3 + y[0, {places[2]}];"
            self.lines.append(pick([line, line.partition(" * 3")[0] + ";",
                                    f"if j != 5 {{ {line} }}"]))

    @part
    def sift(self):
        """Scalar work on the entries that pass a test."""
        pick, n = self.choose.pick, self.name()
        with self.braces(f"for i in 0..{self.rows}"):
            self.lines.append(f"var {n} = {pick([0, 0, 60 * self.faults])};")
            with self.braces(f"for j in {pick([0, 0, 1])}..{self.count}"):
                test = pick(["x[i, j] > 0", "x[i, j] & 31 == 3", "x[i, j] >= x[0, j]",
                             "y[i, j] == 0"])
                work = pick([f"y[i, {n}] = j; {n} += 1;", f"{n} = j; break;",
                             "y[i, 0] = j; return;",
                             f"y[i, x[i, j] & 15] += {n}; {n} += j; if {n} > 900 {{ break; }}"])
                self.lines.append(pick([f"if {test} {{ {work} }}",
                                        f"if {test} {{ continue; }} {work}"]))
            self.lines.append(f"total += {n};")

    @part
    def fill(self):
        """A filled array, in rows or flat, that is then written in part."""
        pick, width = self.choose.pick, self.choose.pick([40, 70])
        is_flat, top, left = self.choose.chance(0.4), pick([0, 1]), pick([0, 1, 2])
        shape = [30 * width] if is_flat else [30, width]
        self.lines.append(f"var f: i32{shape} = {pick([0, 7])};")

        def at(row):
            return f"f[({row}) * {width} + j]" if is_flat else f"f[{row}, j]"

        with self.braces(f"for i in {top}..{pick([29, 29, 20])}{pick(['', '', ' step 2'])}"):
            with self.braces(f"for j in {left}..{width - pick([0, 1])}"):
                other = pick(["1", "1", at("i"), at("i + 1")])
                line = f"{at('i')} {pick(['=', '+='])} i32(x[0, j & 15]) + i + {other};"
                self.lines.append(pick([line, line, f"if x[0, j & 15] > 0 {{ {line} }}"]))
            self.lines.append(pick(["", "", "", "if i == 9 + (k & 3) { break; }"]))
        self.lines.append(f"total += sum(reshape(f, {30 * width}) * iota({30 * width}));")

    @part
    def sweep(self):
        """Each element is made from its neighbours, some of which are new."""
        pick, rows = self.choose.pick, self.choose.pick([8, 11])
        entries = f"i32(x[0][iota({(rows + 4) * 68}) % 16])"
        self.lines.append(f"var g = reshape({entries}, {rows + 4}, 68);")

        def near():
            return f"g[i + {pick([2, 2, 1, 1, 0, 3])}, j + {self.choose.below(5)}]"

        with self.braces(f"for i in 0..{rows}"), self.braces("for j in 0..64"):
            self.lines.append(pick([
                f"g[i + 2, j + 2] = g[i + 2, j + 1] / 2 + {near()} - {near()} + i;",
                f"let v = g[i + 2, j + 2] / 3; g[i + 2, j + 3] += v; {near()} -= v; total = v;",
                f"if {near()} > 0 {{ g[i + 2, j + 2] = {near()} + j; }} "
                f"else {{ g[i + 2, j + {pick([2, 2, 1])}] = g[i + 2, j + 1] - {near()}; }}"]))
        self.lines.append(f"total += sum(reshape(g, {(rows + 4) * 68}) * iota({(rows + 4) * 68}));")

    @part
    def search(self):
        """The best of the entries that qualify, perhaps known only by its place."""
        pick, at = self.choose.pick, self.name()
        self.lines.append(f"let c = {self.element}(x[0] >> {pick([0, 12])});")
        self.lines.append(f"var {at} = {pick(['0', 'k & 15', f'(k & 15) - {int(self.faults)}'])};")
        self.lines.append("var best = c[3];")
        order, extra = pick(["<", ">", "<=", ">="]), pick(["x[0, j] & 3 == 0", "j > 9", "best > 0"])
        with self.braces(f"for j in 0..{self.count}"):
            self.lines.append(pick([
                f"if c[j] {order} c[{at}] {{ {at} = j; }}",
                f"if c[j] {order} c[{at}] {{ total += 1; }} else {{ {at} = j; }}",
                f"if {extra} && c[j] {order} best {{ best = c[j]; {at} = j; }}",
                f"if c[j] {order} best && {extra} {{ {at} = j; best = c[j]; }}"]))
        self.lines.append(f"total += {at} + i32(best);")

    @part
    def permute(self):
        """Stores at places that follow from the counter, and swaps between two halves."""
        pick, count = self.choose.pick, self.count
        with self.braces(f"for j in 0..{pick([count, count, count // 2])}"):
            place = pick([f"j * {pick([11, 11, 2])} % {count}", f"{count - 1} - j", "j / 2",
                          f"(j % 2 * {count // 2} + j / 2) % {count}"])
            self.lines.append(pick([
                f"y[0, {place}] = i32(x[0, j]) + j;",
                f"y[0, j] += j; let v = y[0, j]; y[0, j] = y[0, {place}]; y[0, {place}] = v;"]))

    @part
    def stages(self):
        """Array statements on a frame too large for the cache, each of slices of the one before."""
        pick, rows, width = self.choose.pick, self.choose.pick([128, 149, 190]), 300
        self.lines.append(f"var frame: {self.element}[{rows}, {width}];")
        with self.braces(f"for i in 0..{rows}"), self.braces(f"for j in 0..{width}"):
            self.lines.append(f"frame[i, j] = {self.element}(i * j % 97 + i32(x[0, j & 15] & 63));")
        stage, element = self.name(), pick(["i32", "i32", "f32", "i64"])
        self.lines.append(f"let {stage} = {element}(frame);")
        for _ in range(pick([2, 2, 3])):
            down, across = pick([0, 1, 2, 4]), pick([0, 1, 3])
            rows, width = rows - down, width - across
            a, b, c = (f"{stage}[{i}:{i + rows}, {j}:{j + width}]" for i, j in [
                (0, across), (down, 0), (self.choose.below(down + 1), across // 2)])
            stage = self.name()
            self.lines.append(f"let {stage} = " + pick([
                f"{a} + 2 * {b} - {c};", f"max({a}, {b}) - {element}(shift & 7) * {c};",
                f"{a} - {b} + {element}(frame[0, 0:{width}]);",
                f"{a} + {b} + {element}(frame[0:{rows}, 0:{width}]);"]))
        target = pick(["result", "result", "result", "frame"])
        self.lines.append(f"var result: {self.element}[{rows + 2}, {width}];")
        self.lines.append(f"{target}[{pick([f'0:{rows}', f'{rows - 1}::-1'])}, 0:{width}] = "
                          f"{self.element}({stage});")
        with self.braces(f"for i in 0..{rows}"):
            self.lines.append(f"total = total * 3 + sum(i32({target}[i]));")

    def program(self):
        self.lines.append(f"let shift = {self.choose.pick(['k % 5', 'k % 80', 'k', 'k % 5'])};")
        self.lines.append("var total = 0;" + " var s = 5;" * self.shares)
        frame = f"[{self.rows}, {self.count}]"
        if self.fires:
            self.body("x", "y")
        else:
            for kind in self.choose.pick([[self.pixels]] * 3 + [[self.pixels, self.relax]] + [
                    [self.pixels, self.pixels]] + [
                    [self.crop], [self.sift], [self.crop, self.sift], [self.fill],
                    [self.sweep], [self.stages], [self.search, self.permute]]):
                kind()
        self.lines.append("y += total" + " + s" * (self.shares and self.choose.chance(0.3)) + ";")
        shape = "" if self.fires else frame
        rest = f"param t: {self.element}{[*self.table, self.channels]}, param k: i32"
        return "\n".join([
            f"kernel diverge(in x: i16{shape}, out y: i32{shape}, {rest}) {{",
            *(f"    {line}" for line in self.lines), "}",
            f"graph main(in x: i16{frame}, out y: i32{frame}, {rest}) {{",
            "    node n = diverge(t = t, k = k);", "    connect x -> n.x;",
            "    connect n.y -> y;", "}", ""])


def write_divergence(choose):
    return Divergence(choose).program()
