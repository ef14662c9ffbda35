"""Tests of the installed package, against what PyTorch and transformers made of the fixtures."""

import mmt
import pytest
from known import GOLDEN


@pytest.fixture(scope="session")
def fused():
    return mmt.load(GOLDEN / "fused.safetensors", head="head", threads=2)
