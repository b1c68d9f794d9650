"""Writes datasets with h5py, NumPy, Minari and d3rlpy into a folder, and reads Forage's from it.

Every sound file holds the same two episodes: three steps that end in a terminal, and then two
that end in a timeout. Step i has the observation (i, 10+i, 20+i), the action (i/8, -i/8) and the
reward i. The observation that ends an episode is its last one plus 0.5.
"""

import json
import os
import sys
import warnings

import gymnasium as gym
import h5py
import numpy as np

os.chdir(sys.argv[1])
warnings.simplefilter("ignore")

STEP = np.arange(5)
OBS = (STEP[:, None] + [0, 10, 20]).astype("f4")
ACT = (STEP[:, None] * [1 / 8, -1 / 8]).astype("f4")
CHOICE = np.array([0, 2, 1, 0, 2])
REW = STEP.astype("f4")
TERMINAL, TIMEOUT = STEP == 2, STEP == 4
NEXT = np.where((TERMINAL | TIMEOUT)[:, None], OBS + 0.5, OBS + 1).astype("f4")
EPISODES = [slice(0, 3), slice(3, 5)]
FLAT = {"observations": OBS, "actions": ACT, "rewards": REW, "terminals": TERMINAL, "timeouts": TIMEOUT}


def flat(name, options=None, file_options=None, **changes):
    """Returns an open file of the usual columns, but without those that are changed to None."""
    file = h5py.File(name, "w", **(file_options or {}))
    for key, values in {**FLAT, **changes}.items():
        if values is not None:
            file.create_dataset(key, data=values, **(options or {}))
    return file


def with_final(rows):
    return np.concatenate([OBS[rows], NEXT[rows][-1:]])


def flat_files():
    for dtype in ["f2", "f4", "f8", ">f4", ">f8", "g", "i1", "u1", "i2", ">i2", "u2", "i4", "u4", "i8", ">u8"]:
        typed = {key: FLAT[key].astype(dtype) for key in ("observations", "rewards", "terminals", "timeouts")}
        flat(f"type_{dtype.replace('>', 'big_')}.h5", **typed).close()
    flat("columns.h5", rewards=REW[:, None], terminals=TERMINAL[:, None], timeouts=TIMEOUT[:, None]).close()
    flat("gzip.h5", {"compression": "gzip", "shuffle": True, "fletcher32": True}).close()
    flat("user_block.h5", file_options={"userblock_size": 1024}).close()
    flat("latest.h5", {"chunks": True}, {"libver": ("v110", "v110"), "track_order": True}).close()
    flat("newest.h5", {"compression": "gzip"}, {"libver": "latest"}).close()
    flat("no_rewards.h5", rewards=None).close()
    flat("discrete.h5", actions=CHOICE).close()
    flat("fraction.h5", terminals=[0, 0, 0.99, 0, 0]).close()
    flat("text.h5", rewards=[b"a"] * 5).close()
    flat("wide_rewards.h5", rewards=ACT).close()
    with h5py.File("odd_names.h5", "w") as file:
        file.update({"log/q": OBS[:, :2], "log/v": OBS[:, 2], "u": ACT, "gain": REW, "fell": TERMINAL})
        file["trial"] = 2**40 + (STEP > 2)
    with flat("parts.h5", observations=None) as file:
        file.update({"observations/b": OBS[:, 2], "observations/a/x": OBS[:, :2]})
        file.update({"next_observations/b": NEXT[:, 2], "next_observations/a/x": NEXT[:, :2]})
        file["observations/camera"] = np.zeros((5, 4, 4, 3), "u1")

    long = np.arange(200_000 * 3, dtype="f8").reshape(-1, 3) % 1000  # many blocks, and worth compressing
    for name, options in {"lzf": {"compression": "lzf"}, "chunked": {"chunks": (7001, 2)}, "plain": {}}.items():
        with h5py.File(f"long_{name}.h5", "w") as file:
            file.create_dataset("observations", data=long, **options)
            file.create_dataset("actions", data=long[:, 1] / 2000, dtype="f4")
    np.savez_compressed("long.npz", obs=np.asfortranarray(long), act=(long[:, 1] / 2000).astype("f4"))

    short = {"obs": OBS, "action": ACT, "reward": REW[:, None], "done": TERMINAL.astype("f4"), "truncated": TIMEOUT}
    np.savez("short.npz", **short, infos=np.array([{}] * 5))
    np.savez_compressed("fortran.npz", **{**short, "obs": np.asfortranarray(OBS.reshape(5, 1, 3).astype(">f8"))})
    cube = np.arange(5 * 2 * 3).reshape(5, 2, 3)
    np.savez("cube.npz", **{**short, "obs": np.asfortranarray(cube)})
    np.savez("pickled.npz", **{**short, "obs": np.array([{}] * 5)})
    finals = np.concatenate([with_final(rows) for rows in EPISODES])
    np.savez("imitation.npz", obs=finals, acts=ACT, rews=REW, terminal=[True, False], indices=[3])
    np.savez("bad_indices.npz", obs=finals, acts=ACT, rews=REW, terminal=[True, False], indices=[9])


def linked_files():
    with h5py.File("source.h5", "w") as file:
        file.update(first=OBS[:3], second=OBS[3:], whole=OBS)
        file.create_dataset("blank", (2, 3), "f4")

    def virtual(name, *pieces):
        layout = h5py.VirtualLayout((5, 3), "f4")
        for rows, path, key in pieces:
            layout[rows] = h5py.VirtualSource(path, key, OBS[rows].shape)
        with flat(name, observations=None) as file:
            file.create_virtual_dataset("observations", layout)

    first = (EPISODES[0], "source.h5", "first")
    virtual("virtual.h5", first, (EPISODES[1], "source.h5", "second"))
    virtual("virtual_no_file.h5", first, (EPISODES[1], "gone.h5", "second"))
    virtual("virtual_no_array.h5", first, (EPISODES[1], "source.h5", "gone"))
    virtual("virtual_blank.h5", first, (EPISODES[1], "source.h5", "blank"))
    virtual("virtual_short.h5", (slice(0, 5), "source.h5", "first"))
    virtual("virtual_gap.h5", first, first)
    virtual("virtual_cycle.h5", (slice(0, 5), ".", "observations"))
    for name, link in {
        "external": h5py.ExternalLink("source.h5", "whole"),
        "external_broken": h5py.ExternalLink("gone.h5", "whole"),
        "soft_broken": h5py.SoftLink("/gone"),
    }.items():
        with flat(f"{name}.h5", observations=None) as file:
            file["observations"] = link
    with flat("cycle.h5", observations=None) as file:
        file["observations/again"] = file.create_group("observations")


def unwritten_files():
    with flat("unwritten.h5", observations=None) as file:
        file.create_dataset("observations", (5, 3), "f4")
    with flat("unwritten_chunk.h5", observations=None) as file:
        file.create_dataset("observations", (5, 3), "f4", chunks=(2, 3), compression="gzip")[:4] = OBS[:4]
    with h5py.File("huge.h5", "w") as file:
        for key in ("observations", "actions"):
            file.create_dataset(key, (2**30, 1000), "f4", chunks=(1000, 1000))[0] = 1
    with h5py.File("beyond_memory.h5", "w") as file:  # each chunk is there, if only as one byte
        for key in ("observations", "actions"):
            array = file.create_dataset(key, (2**20, 2**22), "i1", chunks=(2**9, 2**22), compression="gzip")
            for row in range(0, 2**20, 2**9):
                array.id.write_direct_chunk((row, 0), b"x")
    for name, options in {
        "unknown_filter": {"compression": 32015, "allow_unknown_filter": True},
        "damaged_gzip": {"compression": "gzip"},
        "damaged_lzf": {"compression": "lzf"},
    }.items():
        with flat(f"{name}.h5", observations=None) as file:
            array = file.create_dataset("observations", (5, 3), "f4", chunks=(5, 3), **options)
            array.id.write_direct_chunk((0, 0), b"\xff" * 20)
    with flat("short_lzf.h5", observations=None) as file:
        array = file.create_dataset("observations", (5, 3), "f4", chunks=(5, 3), compression="lzf")
        array.id.write_direct_chunk((0, 0), b"\x00x")


def episode_files():
    with h5py.File("robomimic.h5", "w") as file:
        for name, rows in zip(("demo_2", "demo_10"), EPISODES):
            demo = file.create_group(f"data/{name}")
            demo.update(actions=ACT[rows], rewards=REW[rows], states=ACT[rows])
            demo["dones"] = TERMINAL[rows].astype("i8")
            for group, values in {"obs": OBS[rows], "next_obs": NEXT[rows]}.items():
                demo.update({f"{group}/eef": values[:, :2], f"{group}/object": values[:, 2:]})
                demo[f"{group}/image"] = np.zeros((len(values), 4, 4, 3), "u1")
        file["data"].attrs["env_args"] = json.dumps({"env_name": "Lift"})
        file["mask/valid"] = np.array(["demo_10"], "S")
        file["mask/train"] = ["demo_2"]
    with h5py.File("isaac.h5", "w") as file:
        for i, rows in enumerate(EPISODES):
            demo = file.create_group(f"data/demo_{i}")
            demo.update({"actions": ACT[rows], "obs/joints": OBS[rows], "states/robot/pose": ACT[rows]})

    # Minari 0.4 kept its metadata in attributes, and could link to episodes in other files.
    for name in ("minari_old.h5", "minari_ragged.h5"):
        with h5py.File(name, "w", track_order=True) as file, h5py.File(f"more_{name}", "w") as more:
            file.attrs["action_space"] = json.dumps({"type": "Box", "low": [-1, -2], "high": [1, 2]})
            for i, (home, rows) in enumerate(zip((file, more), EPISODES)):
                group = home.create_group(f"episode_{i}")
                group.update(observations=with_final(rows)[:, : 3 - i * ("ragged" in name)], actions=ACT[rows])
                group.update(rewards=REW[rows, None], terminations=TERMINAL[rows, None])
                group["truncations"] = TIMEOUT[rows, None]
            file["episode_1"] = h5py.ExternalLink(f"more_{name}", "episode_1")
    ends = {"terminations": TERMINAL, "truncations": TIMEOUT, "episode_terminals": TERMINAL | TIMEOUT}
    flat("minari_flat.h5", terminals=None, timeouts=None, **ends).close()


def row_files():
    def joined(episode):
        return np.concatenate([episode(rows) for rows in EPISODES])

    def padded(values, fill=0, steps=5):
        each = [values(rows) if callable(values) else values[rows] for rows in EPISODES]
        return np.stack([np.concatenate([v, np.full((steps - len(v), *v.shape[1:]), fill, v.dtype)]) for v in each])

    # These keep each final observation as a row.
    finals, idle = joined(with_final), joined(lambda rows: np.vstack([ACT[rows], [0, 0]]))
    ends, falls = np.isin(np.arange(7), [3, 6]), np.arange(7) == 3
    d3rlpy = {"terminals": falls, "timeouts": None, "episode_terminals": ends, "discrete_action": False}
    late = joined(lambda rows: np.append(0, REW[rows]))
    flat("d3rlpy_old.h5", observations=finals, actions=idle, rewards=late, **d3rlpy).close()
    same = {**d3rlpy, "terminals": TERMINAL, "episode_terminals": TERMINAL | TIMEOUT}
    flat("d3rlpy_unversioned.h5", rewards=REW + 1, **same).close()
    rlds = {"is_first": np.roll(ends, 1), "is_last": ends, "is_terminal": falls}
    np.savez("rlds.npz", observation=finals, action=idle, reward=joined(lambda rows: np.append(REW[rows], 0)), **rlds)
    np.savez("starts.npz", obs=OBS, actions=ACT, rewards=REW, dones=TERMINAL, episode_starts=np.isin(STEP, [0, 3]))
    np.savez("ends.npz", obs=OBS, actions=ACT, rewards=REW, episode_ends=[3, 5])
    np.savez("lengths.npz", obs=OBS, actions=ACT, rewards=REW, episode_lengths=[3, 2])

    def grid(fill):
        return {"obs": padded(OBS, fill), "actions": padded(ACT, fill), "rewards": padded(REW, fill)}

    np.savez("padded_zeros.npz", **grid(0), dones=padded(TERMINAL), timeouts=padded(TIMEOUT))
    np.savez("padded_nan.npz", **grid(np.nan), dones=padded(TERMINAL), timeouts=padded(TIMEOUT))
    np.savez("padded_lengths.npz", **{**grid(0), "obs": padded(OBS, 7)}, terminated=[True, False], lengths=[3, 2])
    np.savez("padded_finals.npz", **{**grid(0), "obs": padded(with_final, steps=6)}, dones=padded(TERMINAL))
    with h5py.File("padded_mask.h5", "w") as file:
        file.update(grid(-1), terminals=padded(TERMINAL), timeouts=padded(TIMEOUT), mask=padded(np.ones(5)))
        file["actions"][1, 2:] = 5
    twice = {key: np.stack([values, values], 1) for key, values in FLAT.items()}
    np.savez("vector.npz", **{**twice, "observations": np.stack([OBS, OBS + 100], 1)})
    step = np.arange(40)[:, None]
    state = np.stack([step + [0, 100, 200], -step - [0, 100, 200]], 2) + 1.0
    buffer = {"obs": state, "next_obs": state + [1, -1], "actions": np.cos(state), "rewards": state[..., 0], "dones": step == [9, 19, 29]}
    np.savez("unfilled_vector.npz", **{key: np.concatenate([v, np.zeros((4000, *v.shape[1:]))]) for key, v in buffer.items()})
    with h5py.File("success.h5", "w") as file:
        for i, rows in enumerate(EPISODES):
            demo = file.create_group(f"data/demo_{i}")
            demo.update({"obs/q": OBS[rows], "actions": ACT[rows], "rewards": REW[rows]})
            demo["dones"] = np.isin(STEP, [1, 2])[rows].astype("i8")


def minari_files():
    import minari
    from minari.data_collector import EpisodeBuffer

    os.environ["MINARI_DATASETS_PATH"] = os.getcwd()

    def box(size):
        return gym.spaces.Box(-np.inf, np.inf, (size,))

    def write(name, space, observe, action_space, actions):
        buffers = [
            EpisodeBuffer(
                observations=observe(with_final(rows)),
                actions=actions[rows],
                rewards=list(REW[rows]),
                terminations=list(TERMINAL[rows]),
                truncations=list(TIMEOUT[rows]),
            )
            for rows in EPISODES
        ]
        minari.create_dataset_from_buffers(name, buffers, observation_space=space, action_space=action_space)

    actions = gym.spaces.Box(-1, 1, (2,))
    write("box-v0", box(3), lambda o: o, actions, ACT)
    write("discrete-v0", box(3), lambda o: o, gym.spaces.Discrete(4), CHOICE)
    for start in (-1, 3):
        write(f"from{start}-v0", box(3), lambda o: o, gym.spaces.Discrete(4, start=start), CHOICE + start)
    camera = gym.spaces.Box(0, 255, (32, 32, 3), np.uint8)
    space = gym.spaces.Dict(arm=gym.spaces.Tuple([box(1), box(1)]), goal=box(1), say=gym.spaces.Text(9), view=camera)

    def nested(o):
        view = np.zeros((len(o), 32, 32, 3), np.uint8)
        return {"arm": (o[:, :1], o[:, 1:2]), "goal": o[:, 2:], "say": ["go"] * len(o), "view": view}

    write("nested-v0", space, nested, actions, ACT)

    credits = {"author": "Ada", "author_email": "ada@example.org", "env": gym.make("Pendulum-v1")}
    buffer = EpisodeBuffer(
        observations=OBS, actions=ACT[:4, :1], rewards=list(REW[:4]), terminations=[False] * 4, truncations=TIMEOUT[1:]
    )
    minari.create_dataset_from_buffers("lab/swing/raw-v0", [buffer], **credits)

    seen = {}
    for name in ("ours-v0", "ours_discrete-v0", "ours_no_finals-v0"):
        dataset = minari.load_dataset(name)
        keys = ("observations", "actions", "rewards", "terminations", "truncations")
        episodes = list(dataset.iterate_episodes())
        assert all(action in dataset.action_space for episode in episodes for action in episode.actions)
        assert all(obs in dataset.observation_space for episode in episodes for obs in episode.observations)
        seen[name] = {key: [getattr(episode, key).tolist() for episode in episodes] for key in keys}
        seen[name]["total_steps"] = dataset.total_steps
    return seen


def d3rlpy_files():
    import d3rlpy

    for name, observations, actions in (
        ("", OBS, ACT),
        ("_discrete", OBS, CHOICE),
        ("_tuple", [OBS[:, :2], OBS[:, 2:]], ACT),
    ):
        dataset = d3rlpy.dataset.MDPDataset(observations, actions, REW, TERMINAL, TIMEOUT)
        with open(f"d3rlpy{name}.h5", "w+b") as file:
            dataset.dump(file)
    with h5py.File("d3rlpy_incomplete.h5", "w") as file, h5py.File("d3rlpy.h5") as whole:
        file.update({key: whole[key][()] for key in whole if not key.endswith("_1")})


stdout, sys.stdout = sys.stdout, sys.stderr  # d3rlpy logs to standard output
flat_files()
linked_files()
unwritten_files()
episode_files()
row_files()
d3rlpy_files()
seen = minari_files()
with h5py.File("ours.h5") as ours:
    seen["ours.h5"] = {key: ours[key][:].tolist() for key in ours}
json.dump(seen, stdout)
