"""A model folder from a live PyTorch module. Only the modules beside this one import torch."""

import os
from pathlib import Path

from .._inputs import ArrayLike


def export(
    module: object, example: tuple[ArrayLike, ArrayLike], folder: str | os.PathLike[str], **settings: object
) -> None:
    """Writes a folder that gives this module's vectors, whatever its attributes are called.

    `module(images, ids)` returns (B, dim). `example` is such a pair, with the pictures' size and the longest
    text. `folder` must be new or empty, and the settings, such as `mean` or `vocabulary`, go into it. Unless
    libmmt then equals the module in evaluation mode, nothing is written, and Error says where the two part.
    The module is left as it was.
    """
    from .proof import export_proved

    export_proved(module, example, Path(folder), settings)
