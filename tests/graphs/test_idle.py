"""Graphs with nothing to compute, or nothing to move. The passes' lists are then empty."""

import unittest
from pathlib import Path

import numpy as np

from commands import AIEC, CommandTest

# Each with the ports that a run binds.
GRAPHS = {
    "graph main() { }": "",
    "graph main(out y: u8[4]) { }": "y",
    "graph main(in x: u8[4]) { }": "x",
    "graph main(in x: u8[4], out y: u8[4], param p: u8 = 1) { }": "xy",
    "graph main(out y: u8[4]) { shared s: u8[4]; connect s -> y; }": "y",
    "graph main(in x: u8[4]) { shared s: u8[4]; connect x -> s; }": "x",
    "kernel k() { } graph main() { node n = k(); }": "",
    """kernel k(in x: u8[4], out y: u8[4]) { }
       graph main(in x: u8[4], out y: u8[4]) {
           node n = k(); connect x -> n.x; connect n.y -> y;
       }""": "xy",
}


class Idle(CommandTest):
    def test_they_run_and_give_zeros(self):
        np.save("x.npy", np.ones((3, 4), np.uint8))
        for source, ports in GRAPHS.items():
            Path("g.adf").write_text(source)
            for options in "", "--dma=literal --device npu1", "--dma=literal --device vc1902":
                with self.subTest(source=source, options=options):
                    Path("y.npy").unlink(missing_ok=True)
                    self.passes(AIEC, "run", "g.adf", *options.split(), "--iterations", "3",
                                *(f"{port}={port}.npy" for port in ports))
                    if "y" in ports:
                        np.testing.assert_array_equal(np.load("y.npy"), np.zeros((3, 4)))

    def test_they_have_a_report(self):
        for source in GRAPHS:
            Path("g.adf").write_text(source)
            for device in "npu1", "vc1902":
                with self.subTest(source=source, device=device):
                    self.passes(AIEC, "report", "g.adf", "--device", device, "-o", "g.html")
                    self.assertIn(device, Path("g.html").read_text())


if __name__ == "__main__":
    unittest.main()
