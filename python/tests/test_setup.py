"""Which set-up a first use asks for. A stand-in takes the request, since a real one compiles for minutes."""

import importlib.util
import json
import os
from pathlib import Path
from typing import Any

import pytest

from forage import ForageError, _setup


@pytest.fixture
def asked(monkeypatch: pytest.MonkeyPatch) -> list[dict[str, Any]]:
    """Gives the test an empty cache, and returns the set-ups that it asks for."""
    requests: list[dict[str, Any]] = []
    monkeypatch.setenv("FORAGE_CACHE", str(Path.cwd()))
    monkeypatch.setattr(_setup, "setup", lambda **choice: requests.append(choice))
    return requests


def own_torch() -> str:
    found = importlib.util.find_spec("torch")
    assert found and found.origin
    return os.path.dirname(found.origin)


def choose(route: str, library: str) -> None:
    """Records a choice whose bindings are not built, as after an upgrade of Forage."""
    torch = {"version": "2.10.0", "libraries": [library], "includes": ["include"]}
    Path("install.json").write_text(json.dumps({"format": 1, "choice": {"route": route}, "parts": {"torch": torch}}))


def test_a_cache_that_is_ready_is_left_alone(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_setup, "setup", lambda **choice: pytest.fail(f"set-up was asked for {choice}"))
    _setup.ensure_once.cache_clear()
    _setup.ensure_setup()


def test_an_empty_cache_takes_the_environments_pytorch(asked: list[dict[str, Any]]) -> None:
    _setup.ensure_setup()
    assert asked == [{"torch": own_torch()}]


@pytest.mark.parametrize(("route", "library"), [("conda", "purged.so"), ("torch", __file__)])
def test_an_earlier_choice_is_kept(asked: list[dict[str, Any]], route: str, library: str) -> None:
    choose(route, library)
    _setup.ensure_setup()
    assert asked == [{}]


def test_a_pytorch_that_was_deleted_is_replaced(asked: list[dict[str, Any]]) -> None:
    choose("torch", "deleted.so")
    _setup.ensure_setup()
    assert asked == [{"torch": own_torch()}]


def test_a_pytorch_that_does_not_suit_gives_way_to_a_download(
    asked: list[dict[str, Any]], monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    def setup(**choice: Any) -> None:
        if "torch" in choice:
            raise ForageError("it is too old")
        asked.append(choice)

    monkeypatch.setattr(_setup, "setup", setup)
    _setup.ensure_setup()
    assert asked == [{"route": "auto"}]
    assert "it is too old" in capsys.readouterr().err
