"""Nests that update a matrix in place, as elimination and dynamic programming do.

Their trips are independent, or nearly, by their bounds, their guards or their symmetry.
"""

from choices import part


class Triangles:
    def __init__(self, choose):
        self.choose, self.lines = choose, []
        self.size = choose.pick([6, 18, 35, 35, 41])

    def loop(self, name, *outer):
        """The lines that begin a loop, and those that end it."""
        pick, last = self.choose.pick, self.size
        near = pick(outer) + pick(["", " + 1"])
        low, high = pick([(0, last), (1, last - 1), (near, last), (near, last), (0, near)])
        if self.choose.chance(0.75):
            return [f"for {name} in {low}..{high} {{"], ["}"]
        first, test, step = pick([
            (low, f"{name} < {high}", "+"), (low, f"{high} - 1 >= {name}", "+"),
            (f"{high} - 1", f"{name} >= {low}", "-"), (f"{high} - 1", f"!({name} <= {low})", "-"),
            (last - 1, f"{name} >= {pick(['k', 'k % 9', '(k & 7)'])}", "-"),
            (0, f"{name} <= {pick(['k', 'k % 9'])}", "+")])
        # The index keeps a loop with a wild limit short.
        return ([f"var {name}: i32 = {first};", f"while {test} {{",
                 f"let at_{name} = x[0, {name}];"],
                [f"{name} {step}= 1;", "}", f"y[1, 0, 0] += {name};" * self.choose.chance(0.3)])

    def element(self, planes, usual):
        pick = self.choose.pick
        place = pick(usual if self.choose.chance(0.9) else [
            "j, i", "m, i", "j, m", "i, i", "j, j", "m, m", "0, j", "max(i - 1, 0), j"])
        return f"y[{pick(planes)}, {place}]"

    @part
    def nest(self):
        pick = self.choose.pick
        stored, loaded = pick([(["0"], ["0"])] * 4 + [
            (["m % 2"], ["1 - m % 2"]), (["(m + 1) % 2"], ["m % 2"]), (["m & 1"], ["(m & 1) ^ 1"]),
            (["m % 2"], ["1 - m % 2", "1"]), (["k & 1"], ["1 - (k & 1)"])])
        stores, loads = pick([
            (["i, j"], ["i, j", "m, j", "i, m"]), (["i, j"], ["i, j", "m, j", "m, m"]),
            (["i, j", "j, i"], ["i, j", "j, i"]), (["j, i"], ["j, i", "j, m"]),
            (["i, j"], ["j, i", "m, i"]), (["i, m"], ["i, j", "m, j", "m, m"])])
        begin_i, end_i = self.loop("i", "m", "m", "k % 5" if self.choose.chance(0.1) else "m")
        begin_j, end_j = self.loop("j", "m", "i")
        guard = pick([""] * 5 + ["if i != m {", "if i != m {", "if m != j {", "if i != m + 1 {",
                                 "if i == m {} else {", "if i == m {", "if i != m || k > 0 {"])
        body = []
        for _ in range(pick([1, 1, 2])):
            a, b = self.element(loaded, loads), self.element(loaded, loads)
            body.append(self.element(stored, stores) + pick([
                f" -= {a} * {b};", f" = min({a}, {b} + x[i, j]);", f" = {a} * 3 + j;",
                " = x[i, j] + x[m, j] * i;", f" ^= {a} + {b} + 1;"]))
        inner = [*begin_j, *body, *end_j] if "j" not in guard else [
            *begin_j, guard, *body, "}", *end_j]
        if guard and "j" not in guard:
            inner = [guard, *inner, "}"]
        head = [f"{self.element(stored, ['i, m']).replace('j', 'i')} += y[{pick(loaded)}, m, m];"]
        self.lines += [f"for m in {pick([0, 0, 1])}..{pick([4, self.size - 1])} {{", *begin_i,
                       *head * self.choose.chance(0.25), *inner, *end_i, "}"]

    @part
    def scores(self):
        """Rows with much to do by themselves, and then a little for a value that is carried."""
        pick, last = self.choose.pick, self.size
        start = ["var row = x[i];", f"for j in 0..{last} {{ row = row * 3 ^ x[j] + i; }}",
                 "var s = sum(row);", "let t = f32(row & 7) / f32(x[i] & 1 | k & 1);"]
        own = ["y[0, i] = row;", "y[0, i, 1] += s;", "s += x[0, s & 7];", "row[2] = s + 1;",
               f"s += x[1, (s & 1023) / 1020 * {last}];", "let old = total;",
               f"var u = x[i]; for j in 0..{min(last, 8)} {{ u += i32(u8(x[j])) + i32(i8(row)); }}"
               " s += u[3];"]
        carried = ["total = total * 5 + s;", "if s < total { total = s; y[1, 0, 0] = i; }",
                   "for j in 0..3 { total = total * 3 + row[j]; }", "y[1, 1, s & 3] += i;",
                   "y[0, i, 1] ^= total;", "s = total & 3; total += s + row[s];",
                   f"for j in 0..{last} {{ peak = max(peak, t[j]); }}",
                   f"for j in 0..{last} {{ peak = min(f32(x[i, j] & 1), peak); }}",
                   "y[0, i, 2] = y[0, max(i - 1, 0), 2] * 3 + s;",
                   f"total += x[2, (total & 1023) / 1020 * {last}];"]
        rest = [*self.choose.shuffled(own)[:3], *self.choose.shuffled(carried)[:pick([1, 1, 2])]]
        rest = self.choose.shuffled(rest) if self.choose.chance(0.4) else rest
        self.lines += [f"for i in {pick([0, 1])}..{last} step {pick([1, 1, 2])} {{", *start, *rest,
                       "}", "y[1, 2, 2] += total + i32(peak * 9);"]

    def program(self):
        self.lines.append("var total = k; var peak = f32(k & 3);")
        self.choose.several(1, 2, self.choose.pick([self.nest, self.scores]))
        shape = f"{self.size}, {self.size}"
        ports = f"in x: i32[{shape}], out y: i32[2, {shape}], param k: i32"
        return "\n".join([
            f"kernel update({ports}) {{", "    y[0] = x;", "    y[1] = x * 3;",
            *(f"    {line}" for line in self.lines), "}", f"graph main({ports}) {{",
            "    node n = update(k = k);", "    connect x -> n.x;", "    connect n.y -> y;",
            "}", ""])


def write_triangles(choose):
    return Triangles(choose).program()
