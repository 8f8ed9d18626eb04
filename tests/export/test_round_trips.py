"""Programs go out with --to vitis, come back through `aiec graph.cpp`, and give the same results.

Without arguments, a sample. Each trip takes about two seconds of C++ compilation.
"""

import argparse
import dataclasses
import importlib.util
import math
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

TESTS = Path(__file__).absolute().parents[1]
sys.path += [str(TESTS / "random"), str(TESTS / "stdlib" / "sizes")]

import table  # noqa: E402
from choices import Choices  # noqa: E402
from graphs import HAZARDS, STYLES, write_program  # noqa: E402
from round_trip import fit_of_project, random_inputs, round_trip  # noqa: E402
from runner.process import Failure, run_well  # noqa: E402

PARTS = ("ve2802", "vc1902")
EXAMPLES = TESTS.parent / "examples"
SAMPLE = [(TESTS / "export/lib/graph_forms.adf", "ve2802"),
          (TESTS / "export/lib/operations.adf", "ve2802"),
          (TESTS / "export/lib/operations.adf", "vc1902"),
          (TESTS / "export/lib/exact_floats.adf", "ve2802"),
          (TESTS / "export/lib/plain.adf", "vc1902"),
          (TESTS / "export/lib/streams.adf", "vc1902"),
          (TESTS / "export/lib/relays.adf", "vc1902"),
          (TESTS / "export/lib/packets.adf", "ve2802"),
          (TESTS / "export/lib/phases.adf", "ve2302"),
          (TESTS / "export/lib/carried.adf", "ve2802")]
# What makes the examples small. The others are so already.
SMALL_PICTURE = ["-DHEIGHT=24", "-DWIDTH=64"]
SMALL = {"abs": ["-DLENGTH=2048"], "bilinear": ["-DPOINTS=1024"], "spectrometer": ["-DAVERAGE=8"],
         "columns": ["-DHEIGHT=8"],
         **dict.fromkeys(["passthrough", "threshold", "rotate", "edge_detect", "colour_detect",
                          "denoise", "overlay"], SMALL_PICTURE)}
# Of those that a Versal takes.
SAMPLED_SEEDS = [3, 11, 45]


def trip_of_file(source, part, folder, seed=0, flags=(), exactly=False):
    words = [*flags, *random_inputs(source, [*flags], folder, seed)]
    # Random bytes would hold no frame for that example to find.
    if source.with_name("transmit.py").exists():
        run_well("env", "-C", folder, sys.executable, source.with_name("transmit.py"))
        words = [f"bytes={folder}/bytes.npy"]
    return round_trip(source, part, words, folder, exactly)


def trip_of_seed(seed, styles, part, folder):
    source = folder / "main.adf"
    source.write_text(write_program(Choices(seed), styles=styles))
    return trip_of_file(source, part, folder, seed)


def library_rows():
    for path in sorted((TESTS / "stdlib" / "sizes").glob("test_*.py")):
        if "check_table(" in path.read_text():
            with mock.patch("table.check_table") as check_table:
                spec = importlib.util.spec_from_file_location(path.stem, path)
                spec.loader.exec_module(importlib.util.module_from_spec(spec))
            for call in check_table.call_args_list:
                yield from ((call.args[0], row) for row in call.args[1] if row.runs)


def smallest_rows():
    def size(row):
        return math.prod(max(int(n), 1) for n in re.findall(r"\b\d[\d_]*", row.use.split(">")[0]))

    def smaller(module, row):
        """A picture keeps its awkward width, and loses most of its rows."""
        use = re.sub(r"^(\w+<)(\d{3,}), ", lambda m: f"{m[1]}{24 + int(m[2]) % 24}, ", row.use)
        return module, dataclasses.replace(row, use=use) if module == "vision" else row

    rows = sorted((smaller(*each) for each in library_rows()), key=lambda each: size(each[1]),
                  reverse=True)
    return reversed({(module, row.use.partition("<")[0]): (module, row)
                     for module, row in rows}.values())


def trip_of_row(module, row, part, folder):
    words = table.write_inputs(row, table.write_program(module, row, folder), folder)
    return round_trip(folder / "main.adf", part, words, folder)


def cases(options):
    """Each is a title, a part, and a function of an empty folder."""
    def file_case(source, part, flags=()):
        return f"{source.name} on {part}", part, lambda folder: trip_of_file(
            source, part, folder, flags=flags, exactly=len(sys.argv) == 1)

    def seed_case(seed):
        styles = [HAZARDS] if options.kernels else STYLES
        part = options.on or PARTS[seed % 3 == 2]
        return f"seed {seed}", part, lambda folder: trip_of_seed(seed, styles, part, folder)

    def row_case(module, row, part):
        return (f"{module}.{row.use} on {part}", part,
                lambda folder: trip_of_row(module, row, part, folder))

    if options.seeds:
        return map(seed_case, range(options.seeds[0], sum(options.seeds)))
    part = options.on or PARTS[0]
    if options.library is not None:
        rows = smallest_rows() if options.each else [
            (module, row) for module, row in library_rows() if row.sampled]
        return [row_case(module, row, part) for module, row in rows
                if options.library in f"{module}.{row.use}"]
    if options.examples is not None:
        return [file_case(source, part, SMALL.get(source.stem, []))
                for source in sorted(EXAMPLES.glob("*/*.adf")) if options.examples in str(source)]
    if options.files:
        return [file_case(source, part) for source in options.files]
    return [*(file_case(*each) for each in SAMPLE), *map(seed_case, SAMPLED_SEEDS)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="programs")
    parser.add_argument("--examples", metavar="TEXT", help="those that have this in their paths")
    parser.add_argument("--seeds", nargs=2, type=int, metavar=("FIRST", "COUNT"))
    parser.add_argument("--kernels", action="store_true", help="those seeds are single kernels")
    parser.add_argument("--library", metavar="TEXT", help="the sampled rows that have this in them")
    parser.add_argument("--each", action="store_true", help="or each entry's smallest row")
    parser.add_argument("--on", help="the part; an NPU takes --to mlir-aie")
    parser.add_argument("--fit", action="store_true", help="also map each Vitis project")
    options = parser.parse_args()
    outcomes = Counter()
    for title, part, trip in cases(options):
        with tempfile.TemporaryDirectory(prefix="aiec-test-") as folder:
            try:
                outcome, said = trip(Path(folder))
                errors = [line for line in said.splitlines() if "error:" in line]
                if options.fit and outcome.startswith(("same", "close")):
                    errors = [fit_of_project(part, Path(folder))]
                print(f"{title}: {outcome}", *errors[:1], flush=True)
            except Failure as failure:
                outcome = "failed"
                print(f"FAILED {title}: {failure}", flush=True)
        outcomes[outcome] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    uncompared = [outcome for outcome in outcomes if not outcome.startswith(("same", "close"))]
    return "failed" in outcomes or (len(sys.argv) == 1 and bool(uncompared))


if __name__ == "__main__":
    sys.exit(main())
