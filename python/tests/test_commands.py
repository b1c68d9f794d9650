import html
import json
import os
import signal
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, TINY, Arrays

import forage


def test_a_stopped_run_continues_to_the_weights_of_an_unbroken_one(data: Arrays) -> None:
    keys: dict[str, Any] = TINY | {"steps": 40, "log__every": 10, "eval": {"every": 20}, "validation.share": 0.2}
    rows: list[dict[str, float]] = []
    whole = forage.train("iql", data, out="whole", callback=rows.append, **keys)
    pd.testing.assert_frame_equal(pd.DataFrame(rows), whole.metrics, check_like=True, rtol=1e-12)

    stopped = forage.train("iql", data, callback=lambda row: np.less(row["step"], 20), **keys)
    assert (stopped.info["status"], stopped.info["step"]) == ("stopped", 20)
    continued = forage.train("iql", data, **keys)
    assert (continued.folder, continued.fields["resumed_from"]) == (stopped.folder, 20)
    assert continued.info["weights_sha256"] == whole.info["weights_sha256"]


def test_only_other_data_or_settings_get_another_folder(data: Arrays) -> None:
    first = forage.train("bc", data, steps=2, **TINY).folder
    assert forage.train("bc", data, steps=3, log__every=1, **TINY).folder == first
    assert forage.train("bc", data, steps=2, seed=1, **TINY).folder != first
    data["actions"][7] += 1
    assert forage.train("bc", data, steps=2, **TINY).folder != first


@pytest.mark.parametrize("raised", [KeyboardInterrupt, ZeroDivisionError])
def test_ctrl_c_and_a_failing_callback_save_the_run(data: Arrays, raised: type[BaseException]) -> None:
    def callback(row: dict[str, float]) -> None:
        if row["step"] == 30 and raised is ZeroDivisionError:
            raise raised
        if row["step"] == 30:
            os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with pytest.raises(raised):
        forage.train("bc", data, out="a", steps=10**9, log__every=10, callback=callback, **TINY)
    signal.signal(signal.SIGINT, before)
    info = forage.Run("a").info
    assert (info["status"], info["checkpoint_step"]) == ("stopped", 30)


def test_progress_is_shown_and_warnings_always(data: Arrays, capsys: pytest.CaptureFixture[str]) -> None:
    forage.train("bc", data, steps=7, **TINY)
    assert "7/7 steps" in capsys.readouterr().err
    forage.train("bc", data, steps=7, force=True, progress=False, **TINY)
    said = capsys.readouterr().err
    assert "action.low" in said
    assert all(line.startswith("warning: ") for line in said.splitlines())


def test_an_error_has_forages_message_and_leaves_no_folder(data: Arrays) -> None:
    with pytest.raises(forage.ForageError, match='^unknown key "expectle"; did you mean "expectile"') as caught:
        forage.train("iql", data, expectle=0.9)
    assert caught.value.exit_status == 1
    with pytest.raises(TypeError, match="^hidden is a set"):
        forage.train("iql", data, hidden={64})
    with pytest.raises(TypeError, match="eval.every is given twice"):
        forage.train("iql", data, eval__every=1, eval={"every": 2})
    assert os.listdir() == []


def test_text_stays_text(data: Arrays) -> None:
    texts = [
        "no",
        "null",
        "1e3",
        "[a, b]",
        "a: b # c",
        "$(touch x) `id` 'q' \"q\" \\",
        "é😀\x7f\x85\u2028\n",
        " ",
        "*a",
    ]
    options = {f"o{i}": text for i, text in enumerate(texts)} | {"none": None, "small": 1e-8, "list": ["1", 1, None]}
    Path("echoing.py").write_text(
        "import gymnasium, json\n"
        "def make(**options):\n"
        "    json.dump(options, open('got.json', 'w'))\n"
        "    return gymnasium.make('Pendulum-v1', max_episode_steps=2).env\n"
        "gymnasium.register('Echo-v0', make, max_episode_steps=2)\n"
    )
    keys: dict[str, Any] = {f"env__{name}": value for name, value in options.items()}
    data["actions"] /= 1000
    run = forage.train("bc", data, out="-a=b $x", steps=np.int64(2), init=None, log__name="null", **TINY)
    assert [run.info["settings"][key] for key in ("init", "log.name")] == ["", "null"]
    forage.evaluate("-a=b $x", "gym:echoing:Echo-v0", episodes=1, **keys)
    assert json.loads(Path("got.json").read_text()) == options


def test_a_gymnasium_id_needs_no_prefix() -> None:
    run = forage.train("dqn", env="FrozenLake-v1", steps=30, learning_starts=10, eval__episodes=1, **TINY)
    assert run.info["env"] == "gym:FrozenLake-v1"
    policy, env = forage.load(run), gymnasium.make("FrozenLake-v1")
    env.step(policy.act(env.reset(seed=0)[0]))
    states = np.arange(16)
    values = policy.q(states.repeat(4), np.tile(range(4), 16)).reshape(16, 4)
    assert policy.act(states).tolist() == values.argmax(1).tolist()
    with pytest.raises(ValueError, match="observation has 16, which is not one of"):
        policy.act(16)
    with pytest.raises(forage.ForageError, match="has no summary of its data"):
        policy.novelty(0)


def test_a_sweep_of_arrays_is_extended_reported_and_ranked(data: Arrays) -> None:
    data["actions"] /= 1000
    algos = {"bc": {}, "-<b>": {"algo": "iql", "grid": {"expectile": [0.6, 0.9]}}}
    keys: dict[str, Any] = TINY | {"steps": 4, "eval__episodes": 1, "env__max_episode_steps": 5}
    forage.sweep(algos=algos, tasks=[{"data": data, "env": "Pendulum-v1"}], set=keys)
    sweep = forage.sweep(algos=algos, data=data, env="Pendulum-v1", seeds=range(2), **keys)
    assert sweep.runs["status"].value_counts().to_dict() == {"skipped": 3, "done": 3}

    report = forage.report(sweep)
    assert set(report.runs["group"]) == set(report.groups["name"]) == set(sweep.runs["group"])
    first = sweep.runs.iloc[0]
    curve = report.curves.query("metric == 'eval/return_mean'").set_index("folder")["value"]
    evaluation = forage.evaluate(first["folder"], episodes=3)
    assert evaluation.episodes["return"].mean() == pytest.approx(evaluation.return_mean)
    assert curve[Path(first["folder"]).name] == forage.Run(first["folder"]).metrics["eval/return_mean"].iloc[-1]
    assert html.escape(report.files["report.html"].read_text()) in report._repr_html_()

    ranking = forage.select(sweep.runs["folder"][:2], data, steps=5, hidden=[8], threads=1).ranking
    assert set(ranking["policy"]) == set(sweep.runs["folder"][:2])
    assert ranking["estimate"].is_monotonic_decreasing


def test_a_fit_of_arrays_serves_as_a_policy_and_is_found_again(data: Arrays) -> None:
    fit = forage.fit(data, effort="quick", steps=8)
    chosen = fit.candidates.set_index("name").loc[fit.chosen]
    assert (chosen["estimate"], chosen["algo"]) == (fit.estimate, fit.run.info["algo"])
    actions = forage.load(fit).act(data["observations"])
    np.testing.assert_array_equal(actions, forage.load(str(chosen["policy"])).act(data["observations"]))
    assert html.escape((fit.folder / "report.html").read_text()) in fit._repr_html_()
    written = fit.policy.stat().st_mtime_ns
    assert forage.fit(data, effort="quick", steps=8).fields == fit.fields
    assert fit.policy.stat().st_mtime_ns == written


def test_a_sweep_refuses_what_it_cannot_do(data: Arrays) -> None:
    with pytest.raises(ValueError, match="Slurm's jobs cannot read it"):
        forage.sweep(algos=["bc"], data=data, on="slurm")
    with pytest.raises(TypeError, match="steps belongs in the sweep's file"):
        forage.sweep("paper.yaml", steps=3)
    with pytest.raises(forage.ForageError, match='^unknown algorithm "bcc"'):
        forage.sweep(algos=["bcc"], data=data)


def test_the_notebook_runs_and_its_policy_beats_the_data() -> None:
    names: dict[str, Any] = {}
    for cell in json.loads((ROOT / "examples" / "notebook" / "tank.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)  # noqa: S102
    assert names["learned"] > names["logged"] / 2  # Both are costs, below zero.
