"""However a product, a filter or a convolution is spelt, the optimiser builds the same thing."""

import json
import unittest
from pathlib import Path

from bench import contractions
from runner.process import AIEC, run_well


def optimised(work, element, form):
    return run_well(AIEC, contractions.SOURCE, *contractions.options(work, element, form),
                    "--emit=opt-ir", "--target", "x86_64-linux-gnu", "--cpu", "znver4").stdout


class Spellings(unittest.TestCase):
    def check_matrix(self, work, product):
        for element in ("i8", "f32"):
            for form in contractions.forms(work):
                # These two are whole products as they are written.
                if form == "patches" or (form, element) == ("mmul for each tap", "f32"):
                    continue
                with self.subTest(element=element, form=form):
                    text = optimised(work, element, form)
                    self.assertNotIn(" = for ", text)
                    # With integers, a zero point is taken out of the product.
                    self.assertNotIn("i16[", text)
                    if form != "pixels":  # which has a loop, and so a product, for each tap
                        self.assertEqual(text.count(f"[{product}] = mmul"), 1)

    def test_a_product_is_one_mmul(self):
        self.check_matrix("product", "96, 128")

    def test_a_convolution_is_one_mmul(self):
        self.check_matrix("convolution", "112, 64")

    def test_a_border_is_a_copy_and_one_mmul(self):
        for element in ("i8", "f32"):
            for form in contractions.forms("border"):
                with self.subTest(element=element, form=form):
                    text = optimised("border", element, form)
                    self.assertEqual(text.count("[112, 64] = mmul"), 1)
                    self.assertNotIn("check_index", text)

    def test_a_filter_on_16_bits_takes_its_taps_in_pairs(self):
        for form in contractions.forms("filter"):
            with self.subTest(form=form):
                self.assertRegex(optimised("filter", "i16", form), r"var packed.*: i16\[\d+, 2\]")

    def test_estimates_agree(self):
        for work, element in contractions.INTEGERS.items():
            cycles = {form: contractions.estimated_cycles(work, element, form)
                      for form in contractions.forms(work) if form != "library"}
            with self.subTest(work=work):
                self.assertLess(max(cycles.values()), 1.3 * min(cycles.values()), cycles)

    def test_estimates_of_complex_products_agree(self):
        source = Path(__file__).parent / "lib" / "complex_products.adf"
        for element, wide in ("ci16", "ci32"), ("cf32", "cf32"):
            texts = [run_well(AIEC, source, f"-DFORM={form}", f"-DT={element}", f"-DACC={wide}",
                              "--emit=schedule").stdout for form in ("mmul", "sum", "mac", "minus")]
            cycles = [json.loads(text)["nodes"][0]["cycles_per_firing"] for text in texts]
            with self.subTest(element=element):
                self.assertLess(max(cycles), 1.3 * min(cycles), cycles)


unittest.main()
