import json

import numpy as np
import PIL.Image
import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text, JSON or an array of pixels to a path in the test's folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            PIL.Image.fromarray(content.astype(np.uint8)).save(path)
        else:
            path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    return write


@pytest.fixture
def folder(write, tmp_path):
    """Writes several files, and gives their folder."""

    def folder(files):
        for name, content in files.items():
            write(name, content)
        return tmp_path

    return folder
