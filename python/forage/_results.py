"""What the commands return. Each has the command's JSON as `fields`, and its tables as DataFrames."""

import html
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._program import Json, StrPath

if TYPE_CHECKING:
    import pandas as pd

# Forage marks text that a spreadsheet would take for a formula.
SPREADSHEET_MARK = re.compile(r"^'")

# The columns of a report's files that hold text, however it looks.
TEXT_COLUMNS = ("folder", "task", "group", "algo", "metric")


def frame(rows: Any) -> "pd.DataFrame":
    import pandas as pd  # only now, since it takes longer to import than all that acting needs

    return pd.DataFrame(rows)


def read_csv(path: Path) -> "pd.DataFrame":
    import pandas as pd

    types = dict.fromkeys(TEXT_COLUMNS, str)
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=["", "NaN"])
    return table.replace(SPREADSHEET_MARK, "", regex=True).rename(columns=lambda name: SPREADSHEET_MARK.sub("", name))


def inline(page: Path) -> str:
    """Returns a frame for a notebook, which keeps the page's styles apart from the notebook's."""
    style = "width:100%;height:800px;border:0;background:white"
    return f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(page.read_text("utf-8"))}" style="{style}"></iframe>'


class Run:
    """A run folder, read as it is now. It serves wherever a path does."""

    def __init__(self, folder: StrPath, fields: Json | None = None) -> None:
        self.folder = Path(folder).absolute()
        self.fields = fields or {}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def info(self) -> Json:
        """All of run.json, such as `status`, `step`, `settings`, `figures` and `problems`."""
        info: Json = json.loads((self.folder / "run.json").read_bytes())
        return info

    @property
    def metrics(self) -> "pd.DataFrame":
        """A row for each `step` that logged something, and a column for each metric."""
        return read_csv(self.folder / "metrics.csv")


class Fit:
    """A finished fit. It serves wherever a policy's path does, and a notebook shows its report."""

    def __init__(self, folder: StrPath, fields: Json) -> None:
        self.folder = Path(folder).absolute()
        self.fields = fields
        self.chosen: str = fields["chosen"]
        self.verdict: Literal["better", "undecided"] = fields["verdict"]
        # Discounted returns: the policy's with its 95% interval, and the log's. Without rewards they are None.
        self.estimate: float | None = fields["estimate"]
        self.low: float | None = fields["low"]
        self.high: float | None = fields["high"]
        self.log_estimate: float | None = fields["log_estimate"]
        self.policy = Path(fields["policy"]).absolute()
        # The run that trained the chosen policy, which has its metrics and any critic.
        self.run = next(Run(each["run"]) for each in fields["candidates"] if each["name"] == self.chosen)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Fit({str(self.folder)!r}, chosen={self.chosen!r}, verdict={self.verdict!r})"

    @property
    def candidates(self) -> "pd.DataFrame":
        """A row for each, from cautious to bold."""
        import pandas as pd

        return pd.json_normalize(self.fields["candidates"])

    def _repr_html_(self) -> str:
        return inline(self.folder / "report.html")


class Sweep:
    """A sweep's folder. It serves wherever a path does."""

    def __init__(self, fields: Json) -> None:
        self.folder = Path(fields["out"]).absolute()
        self.fields = fields

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Sweep({str(self.folder)!r}, {self.fields['runs']} runs)"

    @property
    def runs(self) -> "pd.DataFrame":
        """A row for each run, with the whole path of its `folder`."""
        return frame([run | {"folder": str(self.folder / run["folder"])} for run in self.fields["list"]])


@dataclass
class Evaluation:
    """Some episodes of one policy."""

    fields: Json

    @property
    def return_mean(self) -> float:
        return float(self.fields["return_mean"])

    @property
    def episodes(self) -> "pd.DataFrame":
        """A row for each, with its `return`."""
        return frame({"return": self.fields["returns"]})


@dataclass
class Ranking:
    """Policies in the order of their estimated returns."""

    fields: Json

    @property
    def decided(self) -> bool:
        """Whether the first is clearly the best."""
        return bool(self.fields["decided"])

    @property
    def ranking(self) -> "pd.DataFrame":
        """Best first, with `policy`, `estimate`, `low`, `high` and `off_data`."""
        return frame(self.fields["ranking"])

    def _repr_html_(self) -> str:
        return self.ranking.to_html()


@dataclass
class Report:
    """A comparison of runs. A notebook shows its page."""

    fields: Json = field(repr=False)
    files: dict[str, Path] = field(init=False)

    def __post_init__(self) -> None:
        self.files = {Path(path).name.removeprefix("forage-"): Path(path).absolute() for path in self.fields["files"]}

    @property
    def groups(self) -> "pd.DataFrame":
        """Each algorithm or grid point over all tasks, with `mean`, `iqm`, `low` and `high`."""
        return frame(self.fields["groups"])

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each task, group and measure."""
        return read_csv(self.files["report.csv"])

    @property
    def runs(self) -> "pd.DataFrame":
        """A row for each run, with its results and the settings that differ."""
        return read_csv(self.files["report-runs.csv"])

    @property
    def curves(self) -> "pd.DataFrame":
        """A row for each value that a run logged."""
        return read_csv(self.files["report-curves.csv"])

    def _repr_html_(self) -> str:
        return inline(self.files["report.html"])
