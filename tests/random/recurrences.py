"""Chains of steps on samples, each of which may leave something for the next sample.

They run along one row or several, or with a firing for each sample. What they carry is state, or
begins anew in each row.
"""

from choices import part

INTEGERS = ["u32", "i32", "u8", "i16", "u16", "u64", "i8"]
HELPERS = """fn search(v: i32, limit: i32) -> i32 {
    if v == limit { return -1; }
    for n in 0..6 {
        if v < n * n * 40 - 300 { return n; }
        for m in 0..n & 1 { if v % 5 == m { return n + 9; } }
    }
    if v & 1 == 0 { if v & 2 == 0 { return 7; } }
    return v;
}
fn first(v: i32) -> i32 {
    for n in 0..8 { if v & 255 <= (1 << n) { return n; } }
    return 8;
}
fn mixed(t: i32[6], a, b) {
    var s = t;
    s[a] += s[b] ^ 5;
    s[b] = s[b] * 3 - s[a];
    return s;
}"""


class Recurrences:
    def __init__(self, choose):
        self.choose, self.names = choose, 0
        self.carried, self.lines, self.ending = [], [], []
        self.faults = choose.chance(0.25)
        self.rows, self.count = choose.pick([(1, 16), (1, 75), (2, 130), (1, 300), (1, 2200),
                                             (5, 70), (17, 131), (16, 144), (33, 67), (8, 280)])
        self.frame = f"[{self.rows}, {self.count}]"
        self.layout = choose.pick(["rows", "rows", "loop", "flat", "samples"])
        self.has_state = self.layout == "samples" or choose.chance(0.4 if self.rows < 5 else 0.1)
        self.element = choose.pick(["f32", "i16", "i32", "u8", "f32"])
        self.values = ["i32(a)", "i32(b)"]  # all of them i32

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def carry(self, element, shape=""):
        name = self.name()
        self.carried.append(f"{name}: {element}{shape} = {self.choose.pick([0, 1, 77])};")
        return name

    def value(self):
        return self.choose.pick([self.values[-1], self.choose.pick(self.values)])

    def give(self, value):
        name = self.name()
        self.lines.append(f"let {name} = i32({value});")
        self.values.append(name)

    def update(self, name, statement, shown=None):
        """The steps after it may see the variable as it was, or as it becomes, or not at all."""
        sees = self.choose.below(3)
        if sees == 0:
            self.give(shown or name)
        self.lines.append(statement)
        if sees == 1:
            self.give(shown or name)
        self.ending.append(f"i32({shown or name})")

    def linear(self):
        pick, element = self.choose.pick, self.choose.pick(INTEGERS)
        name = value = self.carry(element)
        family = pick([["{} + {}", "{} - {}", "{1} - {0}", "{} * 5", "{} << 2", "mac({}, {}, 3)"],
                       ["{} | {}", "{} << 1", "{} >> 1", "{} & 125", "{1} | {0}", "{} << 3"],
                       ["{} ^ {}", "{} << 1", "{} >> 2", "{} & 93", "{1} ^ {0}"],
                       ["max({}, {})", "{} & {}", "{} + {}", "{} ^ {}", "{} * 3", "{} << 1"]])
        for _ in range(pick([1, 2, 2, 3])):
            term = pick([f"{element}({self.value()})"] * 3 + ["7", f"{element}(k)"])
            value = f"({pick(family).format(value, term)})"
        statement = f"{name} = {value}{pick(['', '', ' & 127', ' & 110'])};"
        branch = f"if {self.value()} & 4 > 0 {{ {statement} }}"
        self.update(name, pick([statement] * 6 + [branch, (
            f"{branch} else if {self.value()} > 9 {{ {name} {pick('+-^')}= 3; }}"), (
            f"if {element}({self.value()}) {pick(['<', '>='])} {name} {{ "
            f"{name} = {element}({self.value()}); }}")]))

    def feedback(self):
        pick, element = self.choose.pick, self.choose.pick(INTEGERS)
        s, lines = self.carry(element), []
        for _ in range(pick([1, 1, 2, 3])):
            lines.append(pick([
                f"{s} ^= {s} << {pick([1, 5, 13])};", f"{s} ^= {s} >> {pick([3, 7, 17])};",
                f"{s} = {s} << 1 | ({s} >> 6 ^ {s} >> 4) & {pick([1, 1, 1, 3])};",
                f"{s} = {s} * 2 + (popcount({s} & 91) & 1);", f"{s} = ~{s};",
                f"{s} = ({s} << 1) + (popcount({s} & 91) & {pick([1, 1, 3])});",
                f"{s} = {s} >> 1 ^ {pick(['-', '119 * '])}({s} & 1) & 113;",
                f"{s} = select({s} & {pick(['1 ==', '8 !=', '9 !='])} 0, {s} ^ 45, {s}) >> 1;",
                f"{s} = {element}(i64({s}) >> 3 ^ i64(u8({s})) << 2);"]))
        self.update(s, " ".join(lines))

    def delay(self):
        pick = self.choose.pick
        if self.choose.chance(0.3):
            name = self.carry("i32", "[2]")
            statement = pick([f"{name} = [{self.value()}, {self.value()}];",
                              f"{name}[1] = {name}[0]; {name}[0] = {self.value()};"])
            self.update(name, statement, f"{name}[1] - {name}[0]")
            return
        name = self.carry("i32")
        self.give(name)
        self.update(name, f"{name} = {pick([self.value(), self.choose.pick(self.values), 'k'])};")

    def peak(self):
        name, value = self.carry("f32"), self.value()
        term = self.choose.pick([f"f32({value})", f"abs(f32({value}) / f32({value} % 50))",
                                 "f32(a)", f"f32({value} % 2) * 0",
                                 f"f32({value}) / f32({value} % 70)"])
        operands = ", ".join(self.choose.shuffled([name, term]))
        self.lines.append(self.choose.pick([
            f"{name} = min({operands});", f"{name} = max({operands});",
            f"if {term} {self.choose.pick(['<', '>', '>='])} {name} {{ {name} = {term}; }}"]))
        self.ending.append(f"select({name} == {name}, bitcast(i32, {name}), 1)")

    def serial(self):
        name, value = self.carry("f32"), self.value()
        self.update(name, self.choose.pick([
            f"{name} = {name} / 2 + f32({value});", f"{name} += f32(a * b);",
            f"{name} += f32({value}); if {name} > 99 {{ {name} = -{name} / 3; }}"]))

    def work(self):
        value, other, own = self.value(), self.value(), self.name()
        kind = self.choose.below(6)
        if kind == 0:
            self.give(f"sqrt(abs(f32({value}))) * 9 + tanh(f32({other})) * 50")
        elif kind == 1:
            self.give(self.choose.pick([f"search({value} % 999, k % 9)", f"first({value})"]))
        elif kind == 2:
            self.lines += [f"var {own} = {value};", f"if {own} < 0 {{ {own} = -{own}; }}",
                           f"if {own} > 99 {{ {own} = 99; }} else if {other} > 9 {{ {own} += 2; }}"]
            self.give(own)
        elif kind == 3:
            low, high = self.choose.pick([(0, 15.5), (-0.9, 255), (-129, 40000), (3, 3e9)])
            self.give(f"i32(clamp(f32({value}) / f32({other} % 9), {low}, {high})) >> 1")
        elif kind == 4:
            self.narrow(value, other)
        else:
            self.give(f"{value} / 7 + {other} * {value} % 11")

    def narrow(self, *sources):
        """Arithmetic that may, or may just not, fit 8 or 16 bits."""
        pick = self.choose.pick
        values = [f"i32({pick(['u8', 'i8', 'i16', 'u16'])}({source}))" for source in sources]
        for _ in range(pick([2, 3, 5])):
            values.append(pick([
                "abs({})", "popcount({})", "clz({})", "({} >> 3)", "({} << 2)", "({} >> ({} & 15))",
                "({} << ({} & 255))", "({} + {})", "({} - {})", "({} ^ {})", "({} & 63)",
                "({} / 3)", "min({}, {})", "select({0} < {1}, {1} + 1, {0})"
            ]).format(values[-1], pick(values)))
        self.give(f"{pick(['u8', 'i8', 'i16', 'i32'])}({values[-1]})")

    def small_array(self):
        own, pick = self.name(), self.choose.pick
        if self.choose.chance(0.5):
            self.lines += [f"var {own} = i32(iota(5)) * {self.value()} % 23;",
                           f"for p in 0..4 {{ for q in {pick(['0..4 - p', 'p..4', '0..p'])} {{",
                           f"    if {own}[q] > {own}[q + 1] {{ {own}[q] -= {own}[q + 1] + p; }}",
                           f"}} {pick(['', f'if {own}[p] == 3 {{ break; }}'])} }}"]
            self.give(f"{own}[1] * 5 + {own}[3]")
            return
        name = self.carry("i32", "[6]")
        self.update(name, f"{name}[2] += {self.value()}; " + pick([
            f"{name} = mixed(mixed({name}, 0, 2), 5, 0);", f"{name}[1:] = {name}[:5];",
            f"{name} = reverse({name});"]), f"{name}[5] + {name}[0]")

    def ring(self):
        pick = self.choose.pick
        size = pick([16, 64, 70, 150, 256])
        line, at = self.carry("i32", f"[{size}]"), self.name()
        self.carried.append(f"{at}: i32 = {pick([0, 5, size - 1])};")
        back = pick([0, 1, 15, 40, size - 3, "(k & 63)"])
        read = pick([at, f"({at} + {4 * size} - {back}) % {size}",
                     *[f"({at} - {back}) & {size - 1}"] * (size & size - 1 == 0)])
        wrong = size + self.faults * pick([0, 1])
        advance = pick([f"{at} = ({at} + 1) % {wrong};",
                        f"{at} += 1; if {at} {pick(['==', '>='])} {wrong} {{ {at} = 0; }}"])
        for step in self.choose.shuffled(range(3)):
            if step == 0:
                self.give(f"{line}[{read}]")
            else:
                self.lines.append(advance if step == 1 else f"{line}[{at}] = {self.value()} / 2;")

    def shifted_line(self):
        pick = self.choose.pick
        size = pick([3, 11, 16, 33])
        line, total = self.carry("i32", f"[{size}]"), self.name()
        last, sample = size - 1, pick([self.value()] * 4 + [f"{line}[2] / 2 + 1"])
        more = pick(["", " + i32(a)"])
        end, shift = pick([
            (0, f"for j in 0..{last} {{ {line}[{last} - j] = {line}[{last - 1} - j]; }}"),
            (0, f"for j in 0..{last} {{ {line}[j + 1] = {line}[j]; }}"),
            (last, f"for j in 0..{last} {{ {line}[j] = {line}[j + 1]{more}; }}"),
            (0, f"{line}[1:] = {line}[:{last}]{more};"),
            (last, f"{line}[:{last}] = {line}[1:]{more};"),
            (0, f"{line} = concat([{sample}], {line}[:{last}]);"),
            (last, f"{line} = concat({line}[1:], [{sample}]);")])
        push = f"{line}[{pick([end] * 7 + [1])}] = {sample};" * ("concat" not in shift)
        read = pick([f"var {total} = 0; for j in 0..{size} {{ {total} += {line}[j] * t[j & 15]; }}",
                     f"let {total} = sum({line} * iota({size}));",
                     f"let {total} = {line}[{last}] - {line}[(k & 63) % {size}];",
                     f"let {total} = {line}[{last}] - {line}[0];"])
        self.lines += self.choose.shuffled([shift, push, read])
        self.give(total)

    def filter_ring(self):
        pick = self.choose.pick
        size, total, cursor = pick([10, 16, 27, 32]), self.name(), self.name()
        line, at = self.carry("i32", f"[{size}]"), self.name()
        self.carried.append(f"{at}: i32 = {pick([0, 3, size - 1, size * self.faults])};")
        self.ending.append(at)
        read = pick([f"({at} + {size} - j) % {size}", f"({at} + j + 1) % {size}",
                     f"({at} + 2 * j) % {size}",
                     f"select({at} < j, {at} - j + {size + self.faults}, {at} - j)"] * 4 + [
                         f"({at} - j) & {size - 1}", f"({at} * j) % {size}", "j"] + [cursor] * 8)
        move = pick([f"{cursor} -= 1; if {cursor} < 0 {{ {cursor} = {size - 1 + self.faults}; }}",
                     f"{cursor} = ({cursor} + {pick([1, 1, 3, 'j'])}) % {size};"])
        step = self.choose.shuffled([f"{total} += {line}[{read}] * t[j & 15];", move,
                                     pick(["", "", f"{total} ^= {cursor};"])])
        if self.choose.chance(0.3):
            step = [pick([f"{total} += {line}[j];", f"{total} = max({total}, {line}[j]);",
                          f"{total} += {line}[j] * j;", f"{total} = {total} * 3 + {line}[j];",
                          f"{total} += {line}[j] * t[j & 15];"])]
        self.lines += self.choose.shuffled([
            pick([f"{at} = ({at} + {pick([1, 1, 2, size - 1])}) % {size};",
                  f"{at} += 1; if {at} == {size} {{ {at} = 0; }}",
                  f"{at} -= 1; if {at} < 0 {{ {at} = {size - 1}; }}"]),
            f"{line}[{pick([at, f'{at} % {size}'])}] = {self.value()};",
            f"var {total} = 0; var {cursor} = {at}; "
            f"for j in {pick([0, 1])}..{size} {{ {' '.join(step)} }}"])
        self.give(total)

    def stages(self):
        """Loops that end at the same time in all rows."""
        pick = self.choose.pick
        line, width, at = self.carry("i32", "[8]"), self.name(), self.name()
        end = pick(["8", "8", "(k & 7)", f"({self.value()} & 7)", str(8 + self.faults)])
        self.lines.append(
            f"var {width} = 1; while {width} < {end} {{ var {at} = 0; while {at} < 8 {{ "
            f"{line}[{at}] += {line}[{at} + {width}] ^ {self.value()}; {at} += 2 * {width}; "
            f"{pick(['', f'if {at} == k & 7 {{ break; }}'])} }} {width} *= 2; }}")
        self.give(f"{line}[0] + {width}")

    def effect(self):
        value, rare = self.value(), 3 if self.faults else 997
        if self.choose.chance(0.3):
            self.lines.append(self.choose.pick([
                f'if {value} % 97 == 5 {{ print("@p", {value}); }}',
                f'assert({value} % 997 != {rare}, "{self.name()}");']))
        else:
            self.give(f"t[select({value} % 997 == {rare}, {value}, {value} & 15)]")

    @part
    def step(self):
        self.choose.pick([self.linear] * 4 + [self.delay, self.serial, self.work] * 3 + [
            self.feedback, self.ring, self.shifted_line, self.filter_ring] * 2 + [
            self.peak, self.small_array, self.effect, self.stages])()

    def frames(self, carried, ending):
        """Rows that lie in one long window, and may overlap."""
        hop, first = self.choose.pick([self.count, self.count, 16]), self.choose.pick([0, 0, 1])
        self.frame = f"[{self.rows * self.count}]"
        other = self.choose.pick([f"w[{hop} * r + i]", f"x[{hop} * r + i - {first}]", "w[i]"])
        return [self.frame, f"[{self.rows}]"], [
            *carried * self.has_state, f"for r in 0..{self.rows} {{",
            *carried * (not self.has_state), "var total: f32;",
            f"for i in {first}..{self.count} {{", f"let a = x[{hop} * r + i];", f"let b = {other};",
            *self.lines * self.choose.chance(0.5), "total = total / 2 + f32(a * b);", "}",
            f"z[r] = i32(total) ^ {ending};", "}"]

    def kernel(self):
        self.choose.several(1, 4, self.step)
        keyword = "state" if self.has_state else "var"
        carried = [f"{keyword} {declaration}" for declaration in self.carried]
        result, ending = f"{self.values[-1]} + {self.value()}", " ^ ".join([*self.ending, "k"])
        if self.layout == "flat":
            return self.frames(carried, ending)
        if self.layout == "samples":
            return ["", ""], [*carried, "let a = x;", "let b = w;", *self.lines, f"y = {result};",
                              f"z = {self.choose.pick([ending, '1'])};"]
        row, first = "r, " * (self.layout == "loop"), self.choose.pick([0, 0, 0, 1])
        stores = [f"y[{row}i] = {result};"] * self.choose.chance(0.8)
        body = [f"for i in {first}..{self.count} {{", f"let a = x[{row}i];",
                f"let b = w[{row}i - {self.choose.pick([0, 0, first])}];",
                *self.lines, *stores, "}", f"z{'[r]' * bool(row)} = {ending};"]
        if not stores and self.choose.chance(0.5):
            body.append(f"y{'[r]' * bool(row)} = i32(x{'[r]' * bool(row)}) + ({ending});")
        if not row:
            return [f"[{self.count}]", ""], carried + body
        return [f"[{self.rows}, {self.count}]", f"[{self.rows}]"], [
            *carried * self.has_state, f"for r in 0..{self.rows} {{",
            *carried * (not self.has_state), *body, "}"]

    def program(self):
        def ports(window, total):
            return (f"in x: {self.element}{window}, in w: {self.element}{window}, "
                    f"out y: i32{window}, out z: i32{total}, param t: i32[16], param k: i32")

        shapes, lines = self.kernel()
        frame = self.frame
        totals = frame if self.layout == "samples" else f"[{self.rows}]"
        return "\n".join([
            HELPERS, f"kernel carry({ports(*shapes)}) {{", *(f"    {line}" for line in lines), "}",
            f"graph main({ports(frame, totals)}) {{", "    node n = carry(t = t, k = k);",
            "    connect x -> n.x;", "    connect w -> n.w;", "    connect n.y -> y;",
            "    connect n.z -> z;", "}", ""])


def write_recurrences(choose):
    return Recurrences(choose).program()
