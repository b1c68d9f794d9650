import tracemalloc
from pathlib import Path
from typing import Any

import gymnasium
import minari
import numpy as np
import pandas as pd
import pytest
from conftest import TINY, Arrays, bandit
from minari.data_collector import EpisodeBuffer

import forage
from forage import _data


def hash_of(data: Any, **keys: Any) -> str:
    """Returns Forage's hash of the table that it trained on."""
    return str(forage.train("bc", data, steps=1, **TINY, **keys).info["data"][0]["hash"])


def table_of(data: Arrays) -> pd.DataFrame:
    table = pd.DataFrame(data["observations"], columns=["temp °C", "flow, l/s", "no"])
    return table.assign(action=data["actions"][:, 0], reward=data["rewards"], done=data["terminals"])


def test_arrays_arrive_as_numpys_own_file_has_them(data: Arrays, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_data, "BLOCK_BYTES", 1000)
    np.savez("own.npz", **data)
    awkward = {
        "observations": np.asfortranarray(data["observations"]),
        "actions": data["actions"].astype(">f8").repeat(2, axis=0)[::2],
        "rewards": data["rewards"].tolist(),
        "terminals": pd.Series(data["terminals"]),
        "timeouts": None,
    }
    assert hash_of(awkward) == hash_of(Path("own.npz"))


def test_writing_makes_no_copy_in_memory(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_data, "BLOCK_BYTES", 1 << 16)
    data = bandit(200_000)
    tracemalloc.start()
    _data.write(data | {"observations": data["observations"][:, ::-1]}, Path("written"), "data")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < data["observations"].nbytes / 10


@pytest.mark.parametrize(
    ("change", "raised", "message"),
    [
        ({"actions": np.full(600, "up")}, TypeError, r"data\['actions'\] must be real numbers or bools"),
        ({"rewards": np.ones(600, complex)}, TypeError, r"data\['rewards'\] .* complex128"),
        ({"observations": {"arm": [None] * 600}}, TypeError, r"data\['observations'\]\['arm'\] .* object"),
        ({"observations": [[1, 2], [3]]}, ValueError, r"data\['observations'\] has rows of different shapes"),
        ({"rewards": np.ma.masked_equal(np.arange(600), 3)}, ValueError, r"data\['rewards'\] has masked values"),
        ({"rewards": np.ones(599)}, forage.ForageError, r"^data: rewards: .*599"),
        ({"actions": np.ones((1, 600))}, forage.ForageError, r"^data: .*actions"),
        ({"terminals": np.ones((600, 2))}, forage.ForageError, r"^data: terminals: has the shape \[600 2\]"),
        ({"rewards": 1.0}, forage.ForageError, r"^data: rewards: "),
    ],
)
def test_a_wrong_array_is_named(data: Arrays, change: Arrays, raised: type[Exception], message: str) -> None:
    with pytest.raises(raised, match=message):
        forage.train("iql", data | change, steps=1, **TINY)


def test_what_is_no_dataset_is_named(data: Arrays) -> None:
    with pytest.raises(TypeError, match=r"^data\[1\] is a ndarray"):
        forage.train("bc", [data, data["observations"]])
    with pytest.raises(forage.ForageError, match="validation__data: .*actions 5"):
        forage.train("bc", data, validation__data=data | {"actions": np.ones((5, 1))})
    with pytest.raises(ValueError, match="more than one column named 'no'"):
        forage.train("bc", table_of(data).rename(columns={"done": "no"}))


def test_dataframes_among_arrays_keep_their_names_and_order(data: Arrays) -> None:
    observations = table_of(data).iloc[:, :3]
    actions = pd.DataFrame({"valve": data["actions"][:, 0], "fan": data["actions"][::-1, 0] / 1000})
    policy = forage.load(forage.train("bc", {"observations": observations, "actions": actions}, steps=1, **TINY))
    assert (policy.observation_names, policy.action_names) == (list(observations), ["valve", "fan"])


def test_a_dataframe_keeps_its_names_text_and_times(data: Arrays, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_data, "BLOCK_BYTES", 5000)
    table = table_of(data).assign(
        batch=[f"lot {row // 40:02}" for row in range(600)], note=pd.Series([None, 1, "x"] * 200)
    )
    table = table.astype({"batch": "category", "no": "Float64"})
    table.index = pd.date_range("2026-01-01", periods=600, freq="min", tz="Europe/Oslo")
    keys = {"data__observations": table.columns[:3], "data__episode": "batch", "data__terminals": "none"}
    table.to_csv("own.csv", index=False)
    shuffled = table.groupby("batch").sample(frac=1, random_state=0)
    assert hash_of(shuffled, data__time="time", **keys) == hash_of("own.csv", **keys)


def test_a_column_may_hold_an_array_in_each_row(data: Arrays) -> None:
    matrices = np.stack([data["observations"], data["observations"][::-1]], 1)
    table = pd.DataFrame({"observations": list(matrices), "actions": list(data["actions"]), "serial": [2**70] * 600})
    table["band"] = pd.cut(data["rewards"], 3)
    flat = {"observations": matrices.reshape(600, 6), "actions": data["actions"]}
    runs = [forage.train("bc", each, steps=2, **TINY) for each in (table, flat)]
    assert runs[0].info["weights_sha256"] == runs[1].info["weights_sha256"]


def test_a_minari_dataset_gives_only_its_chosen_episodes(data: Arrays, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("minari").absolute()))
    ends = [False] * 9 + [True]
    episodes = [
        EpisodeBuffer(
            observations=data["observations"][11 * i :][:11],
            actions=np.arange(10) % 2 + 5,
            rewards=[float(i)] * 10,
            terminations=ends,
            truncations=[False] * 10,
        )
        for i in range(4)
    ]
    spaces = {"observation_space": gymnasium.spaces.Box(-100, 100, (3,), np.float64)}
    with pytest.warns(UserWarning):  # of the author and the like, which are not given
        dataset = minari.create_dataset_from_buffers(
            "tiny-v0", episodes, action_space=gymnasium.spaces.Discrete(3, start=5), **spaces
        )
    whole = forage.train("bc", dataset, steps=1, **TINY)
    best = forage.train("bc", dataset.filter_episodes(lambda episode: episode.id >= 2), steps=1, **TINY)
    assert (whole.info["data_return"], best.info["data_return"]) == (15, 25)
    assert forage.load(best).act(np.zeros(3), mask=[False, False, True]) == 7
