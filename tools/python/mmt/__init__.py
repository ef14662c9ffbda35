"""A picture and a text in, one fused vector out.

>>> model = mmt.load("checkpoint.pt", heads=4)
>>> vectors = model.embed(images=["cat.jpg"], tokens=[[12, 7, 431]])
"""

from ._c import Error, Status, library
from ._export import export
from ._info import Info, Layout, Setting, Tensor
from ._model import Model, load, random
from ._operators import NonLocal, attention, load_nonlocal

__version__: str = library.mmt_version().decode()
__all__ = [
    "Error",
    "Info",
    "Layout",
    "Model",
    "NonLocal",
    "Setting",
    "Status",
    "Tensor",
    "attention",
    "export",
    "load",
    "load_nonlocal",
    "random",
]
