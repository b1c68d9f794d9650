"""The temporary files of one command."""

import os
import re
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _data
from ._keys import dotted, yaml
from ._program import Json


class Scratch:
    """Writes a call's arguments as files, and makes messages about those files name the arguments."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.arguments: dict[str, str] = {}  # by the path that each was written to

    def data(self, data: object, name: str = "data") -> list[str]:
        """Returns a path for a dataset, or for each of a list of them."""
        if data is None:
            return []
        if isinstance(data, list | tuple):
            return [path for i, item in enumerate(data) for path in self.data(item, f"{name}[{i}]")]
        if isinstance(data, str | os.PathLike):
            return [os.fspath(data)]
        path = _data.write(data, self.folder / str(len(list(self.folder.iterdir()))), name)
        if path.is_relative_to(self.folder):
            self.arguments[str(path)] = name
        return [str(path)]

    def keys(self, keywords: Mapping[str, Any], data: object = None) -> Json:
        """Returns dotted keys, with those that the data calls for."""
        keys = _data.column_order(data[0] if isinstance(data, list | tuple) and data else data) | dotted(keywords)
        if keys.get("validation.data") is not None:
            keys["validation.data"] = self.data(keys["validation.data"], "validation__data")
        return keys

    def config(self, keys: Json) -> Path:
        path = self.folder / "keys.yaml"
        path.write_text(yaml(keys))
        return path

    def identify(self, settings: Json) -> str:
        """Returns a short name for some settings, in which a temporary file counts by its content."""
        text = yaml(dict(sorted(settings.items())))
        checksum = zlib.crc32(text.replace(yaml(self.folder)[1:-1], "").encode())
        for path in map(Path, self.arguments):
            for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
                with file.open("rb") as stream:
                    while block := stream.read(_data.BLOCK_BYTES):
                        checksum = zlib.crc32(block, checksum)
        return f"{checksum:08x}"

    def reword(self, message: str) -> str:
        for path, name in self.arguments.items():
            message = message.replace(path, name)
        return re.sub(rf"{re.escape(str(self.folder / 'keys.yaml'))}:\d+: ", "", message)


@contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="forage-") as folder:
        yield Scratch(Path(folder).absolute())
