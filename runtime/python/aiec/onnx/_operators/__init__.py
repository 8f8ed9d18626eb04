"""ONNX's operators, each as a function of tensors."""

from . import (arithmetic, control, layers, quantisation, recurrent, resize, sampling,  # noqa: F401
               shapes, spectra)
from .table import OPERATORS

__all__ = ["OPERATORS"]
