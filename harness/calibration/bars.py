"""A bar that a release must clear, on one of its rates or means."""

from dataclasses import dataclass

from harness.calibration.quantities import MEAN, RATE, Quantity
from harness.calibration.sample import Sample
from harness.errors import InputError
from harness.inputs.problems import listed, quoted, suggestion
from harness.inputs.stated_bars import StatedBars, bars_by_name
from harness.verdicts.table import Verdicts

SCORE = "score"


@dataclass(frozen=True)
class Bar:
    name: str | None
    """None for the plain bar, on the overall rate."""
    value: float
    quantity: Quantity
    ends: tuple[float, float] = (0, 1)

    @property
    def share(self) -> float:
        """The value as an outcome from 0 to 1."""
        low, high = self.ends
        return (self.value - low) / (high - low)

    def value_of(self, share: float) -> float:
        low, high = self.ends
        return low + share * (high - low)


def read_bars(stated: StatedBars, verdicts: Verdicts) -> list[Bar]:
    """Raises InputError for a bar on something that the verdicts lack, or beyond its range."""
    rows = Sample.whole(verdicts)
    bars = []
    for name, value in bars_by_name(stated).items():
        quantity = _named(name, rows)
        low, high = quantity.ends(rows)
        if not low <= value <= high:
            what = "a mean score" if quantity.is_mean else "a rate"
            raise InputError(
                f"The bar on {name} must be {what} from {low:g} to {high:g}, not {value:g}."
            )
        bars.append(Bar(name, value, quantity, (low, high)))
    return bars


def _named(name: str | None, rows: Sample) -> Quantity:
    verdicts = rows.verdicts
    if name is None and verdicts.scale and verdicts.pass_at is None:
        low, high = verdicts.scale
        mark = high - 1 if high - low > 1 else 0.8
        raise InputError(
            f"{verdicts.name} holds scores, so a bar on the pass rate needs the lowest score that "
            f"passes, such as --pass-at {mark}. Or gate the mean, with --bar {SCORE}={mark}."
        )
    if name is None:
        return RATE
    named = {
        question.id.casefold(): Quantity(question, bool(rows.about(question).scale))
        for question in verdicts.questions
    }
    if MEAN.exists_in(rows):
        named[SCORE] = MEAN
    if name.casefold() in named:
        return named[name.casefold()]
    known = f"A bar may name {listed(named)}, or" if named else "A bar here must"
    raise InputError(
        f"{verdicts.name} has no question or score named {quoted(name)}.{suggestion(name, named)} "
        f"{known} be a plain rate, such as --bar 0.8."
    )
