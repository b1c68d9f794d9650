"""Writing data that is in memory as a file that Forage reads."""

import sys
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

# Data is written in blocks of about this size, so that no whole copy of it is made in this process.
BLOCK_BYTES = 8 << 20

# A DataFrame under one of these keys gives its columns as named parts.
NAMED_ROLES = ("observations", "actions", "next_observations")


def is_instance(value: object, module: str, name: str) -> bool:
    """Does not import the module, without which there can be no such value."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_frame(value: object) -> TypeGuard["pd.DataFrame"]:
    return is_instance(value, "pandas", "DataFrame")


def is_series(value: object) -> TypeGuard["pd.Series[Any]"]:
    return is_instance(value, "pandas", "Series")


def write(data: object, folder: Path, name: str) -> Path:
    """Writes data into a new folder, and returns the path to give Forage. Errors call the data by its name."""
    folder.mkdir()
    if is_frame(data):
        return write_table(data, folder / "table.parquet", name)
    if isinstance(data, Mapping):
        return write_arrays(data, folder / "arrays.npz", name)
    if is_instance(data, "minari", "MinariDataset"):
        return minari_folder(data, folder / "episodes")
    raise TypeError(
        f"{name} is a {type(data).__name__}; give a path, a dictionary of arrays, a DataFrame or a Minari dataset"
    )


def column_order(data: object) -> dict[str, list[str]]:
    """Returns keys that keep the order of the DataFrames among some arrays, whose parts Forage would sort by name."""
    if not isinstance(data, Mapping):
        return {}
    roles = [role for role in ("observations", "actions") if is_frame(data.get(role))]
    return {f"data.{role}": [str(column) for column in data[role].columns] for role in roles}


def numbers(value: object, name: str) -> NDArray[Any]:
    """Returns a value as an array of numbers, with no copy if it is one."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} has rows of different shapes") from error
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"{name} is not an array: {error}") from error
    if array.dtype.kind not in "biuf":
        found = f"an array of {array.dtype}" if array.ndim else f"a {type(value).__name__}"
        raise TypeError(f"{name} must be real numbers or bools, and is {found}")
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked values; fill them or drop their rows")
    return array


def leaves(arrays: Mapping[Any, Any], name: str, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Yields the arrays of nested dictionaries, under paths such as observations/arm."""
    for key, value in arrays.items():
        path, own_name = f"{prefix}{key}", f"{name}[{key!r}]"
        if is_frame(value) and path in NAMED_ROLES:
            value = dict(with_unique_columns(value, own_name).items())
        if isinstance(value, Mapping):
            yield from leaves(value, own_name, path + "/")
        elif value is not None:
            yield path, numbers(value, own_name)


def write_arrays(arrays: Mapping[Any, Any], path: Path, name: str) -> Path:
    """Unlike np.savez, this always writes row by row. Forage would need a second copy of a column-major array."""
    members = dict(leaves(arrays, name))
    if not members:
        raise ValueError(f"{name} has no arrays")
    with zipfile.ZipFile(path, "w") as archive:
        for key, array in members.items():
            with archive.open(key + ".npy", "w", force_zip64=True) as file:
                header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
                np.lib.format.write_array_header_1_0(file, header)
                for block in np.array_split(np.atleast_1d(array), 1 + array.nbytes // BLOCK_BYTES):
                    file.write(block.tobytes())
    return path


def with_unique_columns(table: "pd.DataFrame", name: str) -> "pd.DataFrame":
    names = [str(column) for column in table.columns]
    if repeated := sorted({column for column in names if names.count(column) > 1}):
        raise ValueError(f"{name} has more than one column named {repeated[0]!r}")
    return table


def table_columns(table: "pd.DataFrame", name: str) -> dict[str, Any]:
    """Returns the columns, and those levels of the index that have a name. Times without one are called "time"."""
    import pandas as pd

    columns: dict[str, Any] = {str(key): column for key, column in with_unique_columns(table, name).items()}
    for level in map(table.index.get_level_values, range(table.index.nlevels)):
        label = "time" if level.name is None and isinstance(level, pd.DatetimeIndex) else level.name
        if label is not None:
            columns.setdefault(str(label), level.to_series())
    return columns


def object_column(column: "pd.Series[Any]") -> Any:
    """Returns arrays as flat lists. Values of no one type become text, as they would in a CSV file."""
    import pyarrow as pa

    if len(column) and isinstance(column.iloc[0], np.ndarray):
        column = column.map(np.ravel)
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError):
        return pa.array(column.astype("string"))


def write_table(table: "pd.DataFrame", path: Path, name: str) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = table_columns(table, name)
    # Python objects are converted at once, since the type that suits them depends on all of them.
    for key, column in columns.items():
        if column.dtype == object:
            columns[key] = object_column(column)
        elif column.dtype == "category" and column.cat.categories.dtype.name.startswith("interval"):
            columns[key] = column.cat.rename_categories(str)  # as pd.cut makes, and Parquet cannot hold
        elif column.dtype.kind == "c":
            raise TypeError(f"{name}[{key!r}] has complex numbers")

    def block(rows: slice) -> Any:
        return pa.table({key: c[rows] if hasattr(c, "type") else c.iloc[rows] for key, c in columns.items()})

    step = max(1, BLOCK_BYTES // (8 * max(1, len(columns))))
    schema = block(slice(step)).schema
    try:
        with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False, write_statistics=False) as writer:
            for first in range(0, len(table), step):
                writer.write_table(block(slice(first, first + step)))
    except pa.ArrowNotImplementedError as error:
        raise TypeError(f"{name} has a column that a table cannot hold; drop it: {error}") from error
    return path


def minari_folder(dataset: Any, copy: Path) -> Path:
    """Returns the dataset's own folder. A selection of its episodes, or one that is not stored as HDF5, is copied."""
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    storage = dataset.storage
    if storage.FORMAT == "hdf5" and np.array_equal(dataset.episode_indices, range(storage.total_episodes)):
        return Path(storage.data_path).parent
    copy.mkdir()
    spaces = dataset.observation_space, dataset.action_space
    written = MinariStorage.new(copy / "data", *spaces, dataset.env_spec, data_format="hdf5", jpeg_encoding=False)
    fields = ("observations", "actions", "rewards", "terminations", "truncations")
    written.update_episodes(
        EpisodeBuffer(**{field: getattr(episode, field) for field in fields}) for episode in dataset.iterate_episodes()
    )
    return copy
