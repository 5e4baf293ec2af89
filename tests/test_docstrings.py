"""Every public name says what it is, with an example that runs."""

import doctest
import inspect
import os
import shutil

import numpy as np
import pytest

import hybrid_tf
from hybrid_tf import layers, losses

PUBLIC = {name: getattr(module, name) for module in (hybrid_tf, layers, losses) for name in module.__all__}
METHODS = {
    "Verifier": ("load", "detect", "encode", "verify", "verify_many"),
    "Gallery": (
        "open",
        "people",
        "enroll",
        "enroll_people",
        "identify",
        "forget",
        "members",
        "photos",
        "verify",
        "rename",
        "forget_photos",
        "migrate",
    ),
    "Template": ("to_bytes", "from_bytes"),
    "FaceEncoder": ("from_preset", "from_recipe", "fit"),
    "Hybrid": (
        "from_preset",
        "from_recipe",
        "from_encoder",
        "compile",
        "fit",
        "fit_identity",
        "save_to_preset",
    ),
}
DOCUMENTED = PUBLIC | {
    f"{owner}.{name}": getattr(PUBLIC[owner], name) for owner, names in METHODS.items() for name in names
}


@pytest.fixture
def names(portraits, group_photo, own_data, verifier, tmp_path, monkeypatch):
    """What the examples take for granted: the public names, a verifier, and files in the working folder."""
    shutil.copytree(portraits, tmp_path, dirs_exist_ok=True)
    group_photo.save(tmp_path / "group.png", compress_level=1)
    (tmp_path / "data").symlink_to(own_data)
    (tmp_path / "small.toml").write_text('base = "smoke"\nregions = ["nose_small_colour"]\nheads = 1')
    monkeypatch.chdir(tmp_path)
    return PUBLIC | {"verifier": verifier, "np": np, "os": os}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_runs(name, names):
    example = doctest.DocTestParser().get_doctest(
        inspect.cleandoc(DOCUMENTED[name].__doc__), names, name, None, 0
    )
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed
