"""labels/draws/: how each sample was drawn, so that its labels get the right weights."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np
from pydantic import BaseModel, Field

from harness.labels.store import Split
from harness.stats.arrays import Floats, Mask
from harness.storage.digest import digest
from harness.storage.stored import Stored
from harness.storage.workspace import Workspace

PLANNED_LOOKS = (50, 100, 200, 400)


class Stratum(BaseModel):
    verdict: str
    size: float
    items: list[str]
    """The content hashes of those that were drawn."""


class ReviewDraw(BaseModel):
    random: list[str]
    failures: list[str]
    disputed: list[str]
    """A second judge disagrees on these. They are no random sample, and stay out of every rate."""


class Draw(Stored):
    """The whole sample as it stood after one round of drawing. The newest one counts."""

    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    run: str
    population: str
    """The hash of the items that it was drawn from."""
    fingerprint: str
    """The judge whose verdicts made the strata."""
    split: Split
    strata: list[Stratum]
    rounds: int = 0
    """How often the sample was drawn or extended. A review is not a round."""
    asked: int | None = None
    """The size that the user gave the last round. None is up to the next planned look."""
    review: ReviewDraw | None = None

    @property
    def items(self) -> list[str]:
        return [content for stratum in self.strata for content in stratum.items]

    @property
    def offered(self) -> list[str]:
        """All that the tool chose, at random or not."""
        return self.items + (self.review.disputed if self.review else [])

    @property
    def looks(self) -> int:
        """Into how many parts the gate's error rate is split. Unplanned rounds get ever less."""
        return max(len(PLANNED_LOOKS), self.rounds**2 // len(PLANNED_LOOKS))

    def weights(self, rows: "Rows", labelled: Mask) -> Floats:
        """For each row of a run, how many items its label stands for. NaN is outside the sample."""
        weights = np.full(len(labelled), np.nan)
        for stratum in self.strata:
            members = rows.of(stratum.items)
            members = members[labelled[members]]
            weights[members] = stratum.size / max(len(members), 1)
        return weights

    def file(self, workspace: Workspace) -> None:
        mark = digest(self.model_dump(mode="json", exclude={"at"}))[:8]
        self.save(workspace.draws / f"{self.at:%Y-%m-%d}-{self.split}-{mark}.json")


def newest_draws(workspace: Workspace) -> list[Draw]:
    """The newest draw of each population, judge and split."""
    draws = sorted(map(Draw.load, workspace.draws.glob("*.json")), key=lambda draw: draw.at)
    return list({(draw.population, draw.fingerprint, draw.split): draw for draw in draws}.values())


class Rows:
    """Where a few contents are in a run. The same content may be in several rows."""

    def __init__(self, contents: Sequence[str], wanted: Iterable[str]) -> None:
        self.by_content: dict[str, list[int]] = {content: [] for content in wanted}
        for row, content in enumerate(contents if self.by_content else ()):
            if content in self.by_content:
                self.by_content[content].append(row)

    def of(self, contents: Iterable[str]) -> "np.typing.NDArray[np.intp]":
        """One row for each time that a content is named, as far as the run has them."""
        times = Counter(contents).items()
        rows = [row for content, n in times for row in self.by_content.get(content, [])[:n]]
        return np.array(rows, dtype=np.intp)
