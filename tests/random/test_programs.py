"""Holds random programs against the oracle. Without arguments, a quick batch."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from typing import Callable, NamedTuple

from borders import write_stencil
from choices import Choices, shrink
from divergence import write_divergence
from graphs import CHAINS, HAZARDS, write_program
from recurrences import write_recurrences
from runner.ways import PARTS
from triangles import write_triangles
from ways import Trials, optimised_way_of, way_of

BATCH = 200
# Among every 25 seeds, those whose program is a single kernel of one kind.
SINGLE = {7: write_stencil, 18: write_divergence, 11: write_recurrences, 23: write_recurrences,
          13: write_triangles}


class Mix(NamedTuple):
    write: Callable  # a program, from Choices
    way_of: Callable  # a seed

    def writer(self, seed):
        if self is EVERYTHING and seed % 25 in SINGLE and self.way_of(seed).dma == "fused":
            return SINGLE[seed % 25]
        is_phased = self.way_of(seed).dma == "phased-literal"
        return partial(write_program, styles=[CHAINS]) if is_phased else self.write


EVERYTHING = Mix(write_program, way_of)
PHASES = Mix(write_program, lambda seed: way_of(12 * seed + 10))
OPTIMISER = Mix(partial(write_program, styles=[HAZARDS]), optimised_way_of)
BORDERS = Mix(write_stencil, optimised_way_of)
DIVERGENCE = Mix(write_divergence, optimised_way_of)
TRIANGLES = Mix(write_triangles, optimised_way_of)
RECURRENCES = Mix(write_recurrences, optimised_way_of)


def report(trials, mix, seed, outcome, shrink_seconds):
    way = mix.way_of(seed)
    print(f"seed {seed} {outcome.verdict}: -O{way.level} --dma={way.dma} --cpu {way.cpu} "
          f"--device {outcome.device}\n{outcome.details[:2000]}", flush=True)
    text, details = mix.writer(seed)(Choices(seed)), outcome.details
    deadline, lines = time.monotonic() + shrink_seconds, text.count("\n")

    def fails(other):
        nonlocal text, details
        if time.monotonic() > deadline:
            raise TimeoutError
        again = trials.run(other, seed, way)
        if again.verdict == outcome.verdict:
            text, details = other, f"on {again.device}: {again.details}"
        return again.verdict == outcome.verdict

    with suppress(TimeoutError):
        shrink(seed, mix.writer(seed), fails)
    if shrink_seconds:
        print(f"seed {seed}, shrunk from {lines} lines:\n{text}{details[:2000]}", flush=True)


def campaign(trials, mix, seeds, shrink_seconds):
    """Gives the number of failures."""
    agreed, failed, in_a_row, began = Counter(), 0, 0, time.monotonic()
    for done, seed in enumerate(seeds, 1):
        way = mix.way_of(seed)
        outcome = trials.run(mix.writer(seed)(Choices(seed)), seed, way)
        if outcome.verdict == "agrees":
            agreed.update([f"-O{way.level}", way.cpu,
                           outcome.device if way.dma == "literal" else way.dma])
            agreed["in phases"] += way.dma == "phased-literal" and outcome.device != "generic"
            in_a_row += 1
        else:
            report(trials, mix, seed, outcome, shrink_seconds)
            failed, in_a_row = failed + 1, 0
        if done % BATCH == 0 or done == len(seeds):
            print(f"{done} programs, {failed} failed, the last {in_a_row} in a row agree; "
                  f"{done / (time.monotonic() - began):.1f} a second; go on from seed {seed + 1}",
                  flush=True)
    print("agreed:", ", ".join(f"{count} {name}" for name, count in sorted(agreed.items())))
    if mix is EVERYTHING and len(seeds) >= BATCH and not any(agreed[part] for part in PARTS):
        sys.exit("no program ran on a real part")
    if mix in (EVERYTHING, PHASES) and len(seeds) >= BATCH and not agreed["in phases"]:
        sys.exit("no program ran in phases")
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=BATCH)
    parser.add_argument("--shrink", type=float, default=60, metavar="SECONDS",
                        help="the most time to spend on shrinking each failure")
    parser.add_argument("--show", action="store_true", help="only print the first seed's program")
    for flag, mix, kinds in (
            ("--optimiser", OPTIMISER, "single kernels with hazards for the loop passes, at -O2"),
            ("--phases", PHASES, "runs in phases"),
            ("--borders", BORDERS, "padded stencils, at -O2"),
            ("--divergence", DIVERGENCE, "loops whose trips go different ways, at -O2"),
            ("--recurrences", RECURRENCES, "loops that carry values from sample to sample, at -O2"),
            ("--triangles", TRIANGLES, "nests that update a matrix in place, at -O2")):
        parser.add_argument(flag, dest="mix", action="store_const", const=mix, help=f"only {kinds}")
    options = parser.parse_args()
    mix = options.mix or EVERYTHING
    if options.show:
        print(mix.writer(options.first)(Choices(options.first)), end="")
        return False
    with tempfile.TemporaryDirectory() as folder, closing(Trials(folder)) as trials:
        seeds = range(options.first, options.first + options.count)
        return campaign(trials, mix, seeds, options.shrink) > 0


if __name__ == "__main__":
    sys.exit(main())
