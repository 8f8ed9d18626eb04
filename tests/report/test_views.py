"""The report's array, patterns, timeline and CPU plan, held against what is known without them."""

import collections
import json
import re
import unittest
from itertools import combinations, product
from pathlib import Path

from commands import AIEC, sample
from report.pages import ReportTest

VIEWS = Path(__file__).absolute().parent / "lib" / "views.adf"
REFUSALS = Path(__file__).absolute().parents[1] / "array" / "refusals"
DEVICES = ["generic", "npu1", "npu2", "ve2302", "ve2802", "vc1902"]

SLIDE = """
const slide = (name, value) => {
    const slider = document.querySelector(`input[name=${name}]`);
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
};
"""

# Each window's coordinates, as views.adf spells them.
WALKS = {
    "stencil": [list(product(range(r - 1, r + 2), range(c - 1, c + 3)))
                for r in range(6) for c in range(0, 8, 2)],
    "deep": [list(product(range(2), [2 - b], range(1, 3), [2 * d + 1], range(6)))
             for d in range(2) for b in range(3)],
    "tilings": [list(product(range(r, r + 4), range(c, c + 4))) for c in (-1, 3) for r in (-1, 3)]
    + 2 * [list(product(range(4), range(2)))],
}


def line_of(comment):
    return next(number for number, line in enumerate(VIEWS.read_text().splitlines(), 1)
                if line.endswith(f"// {comment}"))


class ViewsTest(ReportTest):
    def open_view(self, view, source, *options, status=0):
        self.open_report(source, *options, status=status)
        self.show(view)

    def run_script(self, script, *arguments):
        return self.browser.execute_script(SLIDE + script, *arguments)

    def test_tiles_agree_with_the_schedule(self):
        for device in DEVICES:
            with self.subTest(device):
                program = [sample("multilevel"), "--device", device]
                schedule = json.loads(self.passes(AIEC, *program, "--emit=schedule", "-o", "-"))
                expected = collections.defaultdict(lambda: [0, 0, 0, 0])
                for channel in schedule["channels"]:
                    pools = expected["tile:%d,%d" % tuple(channel["tile"])]
                    pools[channel["direction"] == "mm2s"] += 1
                    pools[2] += len(channel["descriptors"])
                for lock in schedule["locks"]:
                    expected["tile:%d,%d" % tuple(lock["tile"])][3] += 1
                self.open_view("array", *program)
                shown = self.run_script("""
                    return [...document.querySelectorAll(".tile[data-ids]")].map((tile) => [
                        tile.dataset.ids, [...tile.querySelectorAll(".pool text:not(.muted)")]
                            .map((text) => parseInt(text.textContent))]);""")
                self.assertEqual({id: pools for id, pools in shown if any(pools)}, expected)
                self.assertEqual(len(self.find_all(".flow")), len(schedule["flows"]))

    def test_each_phase_has_an_array_of_its_own(self):
        program = [REFUSALS.parent / "phases" / "layers.adf", "--device", "npu1"]
        phases = json.loads(self.passes(AIEC, *program, "--emit=schedule", "-o", "-"))["phases"]
        self.open_report(*program)
        self.assertEqual(self.find("#verdict").text, f"Fits npu1, in {len(phases)} phases")
        self.assertEqual(len(self.find_all("table.phases tbody tr")), len(phases))
        self.show("array")
        for option, phase in zip(self.find_all("#phase option"), phases, strict=True):
            option.click()
            self.assertEqual(len(self.find_all(".flow")), len(phase["flows"]))
            self.assertEqual(len(self.find_all(".floor .chip.node")), len(phase["nodes"]))
        self.run_script("""report.choose(Object.keys(report.entities).find(
            (id) => report.entities[id].name === "l[0].core[0, 0]"));""")
        self.assertEqual(self.find("#phase").get_property("selectedIndex"), 0)
        self.show("timeline")
        self.assertEqual(len(self.find_all("#view-timeline .row.phases")), 1)

    def test_a_tile_lists_and_highlights_what_it_holds(self):
        self.open_view("array", VIEWS, "--top", "slotted", "--device", "npu1")
        self.find(".tile:has(.chip.node) > text").click()
        # Two windows of 1 KiB in two slots each, and the stack.
        self.assertIn("5 KiB of 64 KiB", self.find("#source .facts").text)
        self.assertIn("k.x 2 × 1 KiB", self.find("#source .facts").text)
        self.show("timeline")
        self.assertEqual(self.texts("#view-timeline .related code"), ["k"])

    def test_what_finds_no_room_is_marked(self):
        self.open_view("array", VIEWS, "--top", "too_large", "--device", "npu1", status=1)
        self.assertIn("large.x (128 KiB) finds no room in memory", self.find(".shortages").text)
        self.assertEqual(self.texts(".tile.culprit .chip.node text"), ["large"])
        self.assertEqual(self.texts(".tile:not(.culprit) .chip.node text"), ["small"])
        self.show("cpu")
        self.assertIn("4 of 4", self.find("#view-cpu dl").text)

    def test_a_jam_is_marked(self):
        said = self.open_report(REFUSALS / "links.adf", status=1)
        self.show("array")
        tile = "tile:%s,%s" % re.search(r"from tile \((\d+), (\d+)\)", said).groups()
        self.assertEqual(self.find(".tile.culprit").get_attribute("data-ids"), tile)
        self.assertTrue(self.find_all(".flow"))

    def positions(self, places):
        """What the view says at each (window, element)."""
        return self.run_script("""
            return arguments[0].map(([index, element]) => {
                slide("window", index);
                slide("element", element);
                return document.querySelector(".position").textContent;
            });""", places)

    def test_positions_follow_the_source(self):
        for graph, windows in WALKS.items():
            with self.subTest(graph):
                self.open_view("patterns", VIEWS, "--top", graph)
                places = [(w, e) for w, window in enumerate(windows) for e in range(len(window))]
                for (w, e), text in zip(places, self.positions(places), strict=True):
                    at = windows[w][e]
                    seen = f"{list(at)} of the tiling" if graph == "tilings" else f"x{list(at)}"
                    self.assertIn(seen, text.split(", which")[0])
                    if graph == "stencil":
                        edge = [min(max(at[0], 0), 5), min(max(at[1], 0), 7)]
                        self.assertEqual(f"reads as x{edge}" in text, edge != list(at))
                    if graph == "tilings":
                        self.assertEqual("zero" in text, not 0 <= min(at) <= max(at) < 6)

    def test_any_stretch_is_painted_on_its_cells(self):
        for graph in ["stencil", "deep"]:
            self.open_view("patterns", VIEWS, "--top", graph)
            order = [at for window in WALKS[graph] for at in window]
            stretches = list(combinations(range(0, len(order) + 1, 13), 2))
            painted, cells = self.run_script("""
                const { data, walk, sheet } = report;
                const { parts } = data.patterns[0], { dims } = parts[0];
                const layout = sheet.layOut(parts, dims, 2);
                const view = { layout, size: [1e5, 1e5], origin: [0, 0], scale: [8, 8] };
                return [arguments[0].map(([from, to]) => walk.stretch(parts, dims, from, to)
                    .flatMap((nest) => sheet.rectangles(view, nest))
                    .map(({ corner, size }) => [...corner, ...size].map((pixels) => pixels / 8))),
                    arguments[1].map((at) => sheet.cellOf(layout, at))];""", stretches, order)
            cells = [tuple(cell) for cell in cells]
            self.assertEqual(len(set(cells)), len(set(order)))
            for (begin, end), rectangles in zip(stretches, painted, strict=True):
                covered = [cell for x, y, width, height in rectangles
                           for cell in product(range(x, x + width), range(y, y + height))]
                self.assertEqual(sorted(covered), sorted(cells[begin:end]))

    def test_a_gibibyte_costs_nothing(self):
        self.open_report(VIEWS, "--top", "deep")
        small = Path("report.html").stat().st_size
        self.open_view("patterns", VIEWS, "--top", "huge")
        self.assertLess(Path("report.html").stat().st_size, small + 1000)
        column, row = divmod(60_000_001, 8192)
        self.assertIn(f"x[{4 * row + 3}, {4 * column + 2}]", self.positions([(60_000_001, 14)])[0])

    def test_a_chosen_connection_brings_up_its_pattern(self):
        self.open_view("timeline", sample("multilevel"))
        next(row for row in self.find_all("#view-timeline .row") if "k2.src" in row.text).click()
        self.show("patterns")
        self.assertEqual(self.find("#view-patterns h2").text,
                         "middle u32[2, 8, 32], read for k2.src")

    def bars(self, kind):
        paths = self.find_all(f"#view-timeline .row.{kind} :is(.even, .odd)")
        return [(float(left), float(left) + float(width)) for path in paths
                for left, width in re.findall(r"M([\d.]+) 1h([\d.]+)", path.get_attribute("d"))]

    def period(self):
        return float(self.find(".period").get_attribute("data-ns"))

    def test_a_second_slot_overlaps_copy_and_compute(self):
        for slots in (1, 2):
            program = [VIEWS, "--top", "slotted", "--device", "generic", "-D", f"SLOTS={slots}"]
            schedule = json.loads(self.passes(AIEC, *program, "--emit=schedule", "-o", "-"))
            self.open_view("timeline", *program)
            overlaps = any(min(a[1], b[1]) - max(a[0], b[0]) > 1
                           for a in self.bars("in") for b in self.bars("compute"))
            self.assertEqual(overlaps, slots == 2)
            # 64 windows of 1 KiB, at 4 bytes in each cycle of 1 ns; and 32 cycles for the locks.
            copy, compute = 256, schedule["nodes"][0]["cycles_per_firing"] + 32
            self.assertAlmostEqual(
                self.period(), 64 * (max(copy, compute) if slots == 2 else copy + compute), 3)

    def test_the_summary_the_timeline_and_the_schedule_agree(self):
        for name in ["multilevel", "matmul_leaky", "edges", "echo"]:
            with self.subTest(name):
                source = sample(name)
                schedule = json.loads(self.passes(AIEC, source, "--emit=schedule", "-o", "-"))
                self.open_view("timeline", source)
                self.assertAlmostEqual(self.period(), schedule["estimate"]["ns_per_iteration"], 3)
                self.assertIn(self.texts(".period")[0], self.texts(".figures dd"))
                busy = dict(zip(self.texts(".row.compute code"),
                                self.texts(".row.compute .number")))
                self.assertEqual(busy, dict(zip(self.texts(".cores td:nth-child(1)"),
                                                self.texts(".cores td:nth-child(2)"))))

    def test_a_reshaped_tiling_names_the_buffer_s_own_element(self):
        Path("reshaped.adf").write_text("""
            tiling t = { .buffer_dimension = {12, 2}, .tiling_dimension = {3, 1}, .offset = {1, 1}};
            graph main(in x: i32[4, 6], out y: i32[3]) { connect x @tiling(t) -> y; }""")
        self.open_view("patterns", "reshaped.adf")
        self.assertIn("is x[2, 3] ([1, 3] of the tiling's [2, 12])", self.positions([(0, 2)])[0])

    def test_windows_are_lent_copied_or_fused(self):
        self.open_view("cpu", sample("edges"))
        ports = dict(zip(self.texts(".port td:nth-child(1)"), self.texts(".port .badge")))
        self.assertEqual(ports, {
            "gray.rgba": "lent", "gray.gray": "fused", "laplace.rows": "copied",
            "laplace.dst": "fused", "mix.edge": "fused", "mix.rgba": "lent", "mix.dst": "lent"})
        self.assertIn("every window touches padding", self.find(".port:has(.slow)").text)
        self.assertEqual(self.texts(".stage > p .badge"), ["parallel"])

    def test_the_cpu_keeps_its_own_nodes_where_the_device_has_others(self):
        Path("sum.adf").write_text("""import std.basic;
            graph main(in x: f32[1 << 20], out y: f32) {
                node s = basic.sum<f32, f32, 1 << 20>();
                connect x -> s.x;
                connect s.y -> y;
            }""")
        self.open_view("cpu", "sum.adf", "--device", "npu2")
        self.assertCountEqual(self.texts(".port td:nth-child(1)"),
                              ["s.block[0].x", "s.block[0].total", "s.combine.part", "s.combine.y"])
        self.find(".port").click()
        self.show("timeline")
        self.assertIn("s.block[3]", self.texts(".row.compute code"))

    def test_one_large_firing_is_parallel(self):
        Path("large.adf").write_text("""
            kernel k(in x: f32[500, 500], out y: f32[500, 500]) { y = exp(x); }
            graph main(in x: f32[500, 500], out y: f32[500, 500]) {
                node n = k(); connect x -> n.x; connect n.y -> y; }""")
        self.open_view("cpu", "large.adf")
        self.assertIn("share the long loops", self.find(".stage > p").text)

    def test_scalar_loops_are_those_that_no_vectoriser_took(self):
        self.open_view("cpu", VIEWS, "--top", "scalar")
        [scalar], [rescued] = self.texts("tr.scalar"), self.texts("tr.rescued")
        self.assertRegex(scalar, rf"adf:{line_of('carried')} .* 'last' \(line {line_of('cause')}\)")
        self.assertIn(f"adf:{line_of('summed')} ", rescued)
        self.find("tr.scalar .badge").click()
        self.assertIn("// carried", self.find("#source .here").text)
        self.open_view("cpu", VIEWS, "--top", "scalar", "-O0")
        self.assertEqual(len(self.find_all("tr.scalar")), 3)

    def test_state_keeps_firings_scalar_and_on_one_thread(self):
        self.open_view("cpu", VIEWS, "--top", "ordered")
        self.assertRegex(self.texts("tr.scalar")[0], rf"adf:{line_of('stateful')} .* 'sum'")
        self.assertRegex(self.find(".stage > p").text, "one thread .* state .*: k")
        self.open_view("cpu", VIEWS, "--top", "batched")
        self.assertEqual(self.find_all(".scalars"), [])


if __name__ == "__main__":
    unittest.main()
