"""Each kind of advice in the report is given where it should be, and helps when it is taken."""

import json
import re
import unittest
from pathlib import Path

from commands import AIEC
from report.pages import ReportTest

ADVICE = Path(__file__).absolute().parent / "lib" / "advice.adf"
SCRIPT = Path(__file__).absolute().parents[2] / "driver" / "report" / "page" / "advice.js"

# The graph, the kind of advice, and the device.
CASES = [("core", "core", "npu1"), ("type", "type", "npu1"), ("windows", "windows", "npu1"),
         ("spread", "spread", "npu1"), ("chain", "chain", "npu1"), ("less", "less", "npu1"),
         ("reread", "reread", "npu1"), ("split", "split", "npu1"), ("narrow", "narrow", "npu1"),
         ("inside", "inside", "ve2802"), ("margin", "margin", "npu1"), ("tasks", "tasks", "npu1"),
         ("frames", "frames", "npu1"), ("depth", "depth", "npu1"), ("fork", "depth", "npu1"),
         ("spilled", "depth", "generic"), ("room", "room", "npu1"), ("delay", "delay", "npu1"),
         ("cycle", "cycle", "npu1"), ("library", "library", "npu1"),
         ("batch", "batch", "npu1"), ("align", "align", "npu1")]


class AdviceTest(ReportTest):
    def nanoseconds(self, *options):
        schedule = self.passes(AIEC, ADVICE, *options, "--emit=schedule", "-o", "-")
        return json.loads(schedule)["estimate"]["ns_per_iteration"]

    def test_every_kind_has_a_case(self):
        self.assertEqual(set(re.findall(r'yield \["(\w+)"', SCRIPT.read_text())),
                         {kind for _, kind, _ in CASES})

    def test_advice_helps(self):
        for graph, kind, device in CASES:
            with self.subTest(graph):
                options = ["--top", graph, "--device", device]
                self.open_report(ADVICE, *options)
                self.assertTrue(self.find_all(f"#advice [data-kind={kind}]"),
                                self.texts("#bottleneck, #advice b"))
                before = self.browser.execute_script("return report.data.summary.ns")
                after = self.nanoseconds(*options, "-DFIXED=true", "-DFLOAT=i16"
                                         if kind in ("type", "narrow") else "-DFLOAT=f32")
                self.assertLess(after / (2 if graph in ("frames", "batch") else 1), 0.8 * before)

    def test_slots_are_advised_as_they_can_be_had(self):
        self.open_report(ADVICE, "--top", "depth", "--device", "npu1")
        self.assertRegex(self.find("#advice b").text, r"Give k\.[xy] and k\.[xy] @depth\(2\)")
        self.open_report(ADVICE, "--top", "fork", "--device", "npu1")
        self.assertEqual(self.find("#advice b").text, "Give j.a @depth(4)")
        self.open_report(ADVICE, "--top", "spilled")
        self.assertIn("of external memory", self.find("#advice").text)

    def test_nothing_inside_the_library_is_to_be_changed(self):
        self.open_report(ADVICE, "--top", "library", "--device", "npu1")
        self.assertEqual(set(self.texts("#advice b .mention")), {"f[0]"})


if __name__ == "__main__":
    unittest.main()
