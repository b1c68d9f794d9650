import json
import os
import subprocess
import tarfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import ROOT, TINY, Arrays, bandit

import forage


def command(*words: str | os.PathLike[str], given: str = "") -> str:
    return subprocess.check_output([os.environ["FORAGE_PROGRAM"], *words], input=given, text=True)


def acted_in_go(policy: str | os.PathLike[str], lines: list[Any]) -> Any:
    printed = command("act", policy, given="\n".join(map(json.dumps, lines)))
    return np.array([json.loads(line) for line in printed.splitlines()])


def test_every_form_of_a_policy_acts_as_go_does(run: forage.Run, monkeypatch: pytest.MonkeyPatch) -> None:
    observations = bandit()["observations"][:20]
    want = acted_in_go(run, observations.tolist())
    for name in ("a.pt", "a.onnx"):
        command("export", run, "--out", name)
    policies = [forage.load(path) for path in (run.folder, run.folder / "policy.safetensors", "a.pt")]
    monkeypatch.setenv("FORAGE_PROGRAM", "gone")
    for policy in [*policies, forage.load("a.onnx")]:
        np.testing.assert_allclose(policy.act(observations), want, rtol=1e-5, strict=False)
        assert policy.act(observations[3].tolist()) == pytest.approx(want[3], rel=1e-5)
        assert [policy.act(given).shape for given in (observations[0], observations[:1])] == [(1,), (1, 1)]
    actions, _ = policies[0].module()(torch.tensor(observations, dtype=torch.float32))
    np.testing.assert_allclose(actions.detach(), want, rtol=1e-5)


def test_q_values_are_in_the_datas_units(run: forage.Run) -> None:
    data, policy = bandit(5000), forage.load(run)
    values = policy.q(data["observations"], data["actions"])
    assert np.abs(values - data["rewards"]).mean() < 0.15 * data["rewards"].std()
    assert policy.q(data["observations"][-1], data["actions"][-1]) == pytest.approx(values[-1], rel=1e-5)
    with pytest.raises(ValueError, match="observations has 5000 rows, and actions has 2"):
        policy.q(data["observations"], data["actions"][:2])
    with pytest.raises(forage.ForageError, match="the critic is in a run's folder"):
        forage.load(run.folder / "policy.safetensors").q([0, 0, 0], 500)


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ([1, 2], r"observation has the shape \(2,\); the policy takes \(3,\)"),
        (np.zeros((3, 5)), r"observation has the shape \(3, 5\)"),
        ([[0, 0, 0], [0, 1e39, 0]], "observation has NaN or infinity in row 1"),
        (["a", "b", "c"], "observation must be real numbers"),
        ({"level": 1}, "the policy's data had no names"),
        ({"observation": [0, 0, 0], "action_mask": [1]}, "the policy has no choices"),
    ],
)
def test_a_wrong_observation_is_refused(run: forage.Run, observation: Any, message: str) -> None:
    with pytest.raises((TypeError, ValueError), match=message):
        forage.load(run).act(observation)


def test_novelty_is_that_of_go(run: forage.Run) -> None:
    policy, observations = forage.load(run), [[0, 0, 0], [0.5, 50, 0.005], [0, -999, 0]]
    printed = command("act", run, "--novelty", given="\n".join(map(json.dumps, observations)))
    want = [json.loads(line)["novelty"] for line in printed.splitlines()]
    np.testing.assert_allclose(policy.novelty(observations), want, rtol=1e-4)
    assert policy.familiar([*observations, [0, np.nan, 0]]).tolist() == [True, True, False, False]
    assert policy.familiar(observations[0])


def test_parts_are_found_by_name(data: Arrays) -> None:
    o = data["observations"]
    parts = {"level": o[:, 0], "arm": {"angles": o[:, 1:]}}
    actions = {"valve": data["actions"], "push": o[::-1, :2]}
    run = forage.train("bc", {"observations": parts, "actions": actions}, steps=5, **TINY)
    policy = forage.load(run)
    one = {"note": "ignored", "level": o[4, 0], "arm": {"angles": o[4, 1:].tolist()}}
    want = acted_in_go(run, [one])[0]
    table = pd.DataFrame({"note": "ignored", "arm/angles": list(o[:, 1:]), "level": o[:, 0]})
    for action in policy.act(one), policy.act(parts)[4], policy.act(table)[4], policy.act(table.iloc[4]):
        np.testing.assert_allclose(action, want, rtol=1e-5, atol=1e-4)
    assert policy.act(table[:1]).shape == (1, 3)
    named = policy.act_named(one)
    assert [*named["push"], named["valve"]] == policy.act(one).tolist()
    with pytest.raises(ValueError, match="lacks 'level'; its nearest name is 'levle'"):
        policy.act({"levle": 0, "arm/angles": [0, 0]})
    with pytest.raises(ValueError, match="different numbers of rows"):
        policy.act(parts | {"level": 0})


def test_a_choice_is_its_logged_value_and_obeys_masks(data: Arrays) -> None:
    o = data["observations"][:8]
    data["actions"] = np.resize([18, 20, 25], 600)
    run = forage.train("bc", data, steps=5, data__action_type="discrete", **TINY)
    policy, masks = forage.load(run), np.eye(3, dtype=bool)[np.arange(8) % 3]
    assert policy.act(o).tolist() == acted_in_go(run, o.tolist())[:, 0].tolist()
    assert policy.act(o, mask=masks).tolist() == data["actions"][:8].tolist()
    assert policy.act({"observation": o[0], "action_mask": [0, 0, 1]}) == 25
    with pytest.raises(ValueError, match="must allow an option"):
        policy.act(o[0], mask=[0, 0, 0])
    with pytest.raises(ValueError, match="give 3 bools"):
        policy.act(o, mask=masks[:2])


def test_each_row_remembers_its_own_episode(data: Arrays) -> None:
    run = forage.train("iql", data, steps=5, frame_stack=3, **TINY)
    policy, steps = forage.load(run), data["observations"][:8].reshape(4, 2, 3)
    before = [policy.act(step) for step in steps[:2]]
    policy.reset([False, True])
    actions = np.array(before + [policy.act(step) for step in steps[2:]])
    second = steps[:, 1].tolist()
    np.testing.assert_allclose(actions[:, 0], acted_in_go(run, steps[:, 0].tolist()), rtol=1e-5)
    np.testing.assert_allclose(actions[:, 1], acted_in_go(run, [*second[:2], "reset", *second[2:]]), rtol=1e-5)
    with pytest.raises(ValueError, match="2 episodes are under way"):
        policy.act(steps[0, 0])
    policy.reset()
    assert policy.act(steps[0, 0]) == pytest.approx(actions[0, 0], rel=1e-5)
    line = json.dumps({"observation": steps[:3, 0].tolist(), "action": [300]})
    assert policy.q(steps[:3, 0], [300]) == pytest.approx(float(command("q", run, given=line)))


def test_the_policies_of_the_first_release_act_as_go_does() -> None:
    with tarfile.open(ROOT / "internal/promises/testdata/0.1.0/files.tar.gz") as archive:
        files = [file for file in archive if file.name.startswith("policies/")]
        Path("policies").mkdir()
        for file in files:
            content = archive.extractfile(file)
            assert content, file.name
            Path(file.name).write_bytes(content.read())
    singles = [file.name for file in files if "team" not in file.name]
    assert "policies/lstm.pt" in singles
    for path in map(Path, singles):
        policy = forage.load(path)
        steps = np.random.default_rng(0).normal(size=(3, policy.description["observation"]["size"]))
        actions = np.reshape([policy.act(step) for step in steps], (3, -1))
        want = acted_in_go(path.with_suffix(".safetensors"), steps.tolist())
        np.testing.assert_allclose(actions, want, rtol=1e-4, atol=1e-5, err_msg=str(path))


@pytest.mark.parametrize("algo", ["flowbc", "fql"])
def test_chunks_act_as_in_go_and_noise_samples(algo: str, data: Arrays) -> None:
    run = forage.train(algo, data, out="run", steps=20, chunk=3, **TINY)
    policy, observations = forage.load(run), data["observations"][:7]
    np.testing.assert_allclose(
        [policy.act(o) for o in observations], acted_in_go(run, observations.tolist()), rtol=1e-5
    )

    def first(noise: Any) -> Any:
        policy.reset()
        return policy.act(observations, noise=noise)

    noise = np.random.default_rng(1).standard_normal((7, policy.noise_size))
    assert not np.allclose(first(noise), first(None))
    np.testing.assert_array_equal(first(np.random.default_rng(1)), first(noise))
    sampled, _ = policy.module()(torch.tensor(observations).float(), noise=torch.tensor(noise).float())
    np.testing.assert_allclose(sampled.detach(), first(noise), rtol=1e-5)
    with pytest.raises(ValueError, match="noise must be 3 finite numbers"):
        first([0, 0])


def test_a_decision_transformer_hears_rewards_as_in_go(data: Arrays) -> None:
    run = forage.train("dt", data, out="run", steps=20, context=3, learning_rate=0.02, **TINY)
    policy, steps = forage.load(run), list(zip(data["observations"][:6], data["rewards"], strict=False))
    assert policy.target_return == pytest.approx(data["rewards"].reshape(-1, 20).sum(1).max())
    lines = "\n".join(json.dumps({"observation": o.tolist(), "reward": r}) for o, r in steps)
    want = [json.loads(line) for line in command("act", run, "--target-return", "9000", given=lines).splitlines()]
    policy.target_return = 9000
    np.testing.assert_allclose([policy.act(o, reward=r) for o, r in steps], want, rtol=1e-5)
    module, state = policy.module(), None
    for (o, r), action in zip(steps, want, strict=True):
        acted, state = module(torch.tensor(o[None]).float(), state, reward=r, target_return=9000)
        np.testing.assert_allclose(acted.detach()[0], action, rtol=1e-5)
    with pytest.raises(ValueError, match="give reward"):
        policy.act(steps[0][0])
    with pytest.raises(ValueError, match="give reward"):
        module(torch.zeros(1, 3), state)
