"""The benchmark's rows: a module for each of the library's, for plain programs and for models."""

from bench.workload import WORKLOADS
from bench.workloads import basic, dsp, linalg, models, nn, plain, plain_signals, vision

__all__ = ["WORKLOADS", "basic", "dsp", "linalg", "models", "nn", "plain", "plain_signals",
           "vision"]
