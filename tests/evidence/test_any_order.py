"""A team does its work in any order, on releases whose true rate is known."""

from dataclasses import dataclass
from pathlib import Path

from hypothesis.stateful import initialize, rule

import harness
from harness import HarnessError, Run, report
from harness.api.labelling import start_task
from harness.inputs.tables import read_rows
from tests.evidence.stories import CLEARLY, MARGIN, Story, chances, ends, tell
from tests.evidence.team import (
    BAR,
    LENIENT,
    NOISY,
    USUAL,
    Team,
    answers,
    filled,
    is_good,
    mended,
    reworded,
    true_rate,
)
from tests.releases import truth

ITEMS = 160
RUBRIC_EDITS = [
    ('"1.0"', '"1.1"'),
    ("polite", "courteous"),
    ('right?"}', 'right?", required: false}'),
    ("name: support", "name: support\nrules: [Be strict.]"),
]


@dataclass
class Graded:
    team: Team
    folder: Path
    rows: list
    model: str
    rubric: str
    sample: int | None


class TeamStory(Story):
    def __init__(self, judges, start, tally):
        super().__init__(tally)
        self.judges = judges
        self.start = start
        self.teams = [Team(self.folder / name) for name in ("ours", "theirs")]
        self.given = {team: set() for team in self.teams}
        """The answers that have a label in each folder, with the rubric that it was given under."""

    @initialize(chance=chances)
    def begin(self, chance):
        if chance.random() < 0.7:
            for team in self.teams:
                team.merge(self.start)
        self.grade_a_release(chance)
        if chance.random() < 0.6:
            self.label(chance)

    @rule(chance=chances)
    def grade_a_release(self, chance):
        rate = chance.choice([0.45, 0.6, 0.6, 0.97])
        rows = answers(next(self.names), rate, ITEMS, tnr=chance.choice([0.03, 0.03, 0.9]))
        if chance.random() < 0.2:
            rows += [row | {"id": f"c{n}"} for n, row in enumerate(chance.choices(rows[:5], k=30))]
        if chance.random() < 0.15:
            rows[:50] = [row | {"human": truth(row)} for row in rows[:50]]
        self._grade(chance, self.teams[0], rows)

    @rule(chance=chances)
    def edit_answers(self, chance):
        run = self._pick(chance)
        if chance.random() < 0.6:
            self._label(chance, run, {"n": 90})
        seen = {answer for answer, _ in self.given[run.team]}
        caught = [r for r in run.rows if (r["answer"] in seen or "human" in r) and not is_good(r)]
        kept = [row for row in run.rows if row not in caught]
        edits = [
            [reworded(run.rows[0]), *run.rows[1:]],
            kept + [mended({n: v for n, v in row.items() if n != "human"}) for row in caught],
            kept,
            run.rows + [r | {"id": r["answer"]} for r in answers(next(self.names), 0, 90, tnr=0)],
        ]
        self._grade(chance, run.team, chance.choice(edits), run.sample)
        if chance.random() < 0.5:
            self._label(chance, self.runs[-1], {"bar": BAR})

    @rule(chance=chances)
    def edit_the_rubric(self, chance):
        run = self._pick(chance)
        old, new = chance.choice(RUBRIC_EDITS)
        run.team.edit_rubric(*((new, old) if new in run.team.rubric.read_text() else (old, new)))
        self._grade(chance, run.team, run.rows)

    @rule(chance=chances)
    def change_the_judge(self, chance):
        model = chance.choice([USUAL, NOISY, LENIENT])
        self._grade_again(self._pick(chance), model, next(self.names))

    @rule(chance=chances)
    def retry(self, chance):
        run = self._pick(chance)
        self._grade_again(run, run.model, run.folder.name)

    def _grade_again(self, run, model, out):
        before = self._check(run)
        run.team.rubric.write_text(run.rubric)
        after = self._run(run.team, run.rows, out, model, run.sample)
        if before and after and before.rests_on == "own":
            self.tally["labelled rates compared"] += 1
            assert (after.gate, after.corrected_rate) == (before.gate, before.corrected_rate)

    @rule(chance=chances)
    def grade_in_the_other_clone(self, chance):
        run = self._pick(chance)
        self._grade(chance, next(team for team in self.teams if team is not run.team), run.rows)

    @rule(chance=chances)
    def label(self, chance):
        run = self._pick(chance)
        drawing = chance.choice(
            [{"bar": BAR}, {"n": 8}, {"n": 110}, {}, {"n": 20, "split": "dev"}, {"review": True}]
        )
        self._label(chance, run, drawing)
        if chance.random() < 0.4:
            self._grade_again(run, chance.choice([NOISY, LENIENT]), next(self.names))

    def _label(self, chance, run, drawing):
        with self._step():
            sheet = harness.draw_labels(run.folder, rater=self._rater(chance, run), **drawing)
            done = chance.choice(
                [sheet, sheet, sheet[: len(sheet) // 2], list(filter(is_good, sheet))]
            )
            harness.store_labels(run.folder, filled(done))
            self._note(run, done)
        self._check(run)

    @rule(chance=chances)
    def label_for_the_bar_and_skip_the_bad(self, chance):
        run = self._pick(chance)
        with self._step():
            task = start_task(run.folder, self._rater(chance, run))
            task.draw_for_bar(BAR, 30, at_once=True)
            shown = list(task.shown(task.queue))
            passed = {"right": 1, "kind": 1}
            good = [item for item in shown if is_good(item.texts)]
            labels = [task.label(item.row, passed) for item in good]
            task.save(
                labels + [task.label(i.row, {}, skipped=True) for i in shown if i not in good]
            )
            self._note(run, [item.texts for item in good])
        self._check(run)

    @rule(chance=chances)
    def import_thumbs_up(self, chance):
        run = self._pick(chance)
        graded = set(Run(run.folder).index.ids)
        liked = [row for row in run.rows if is_good(row) and row["id"] in graded][:80]
        with self._step():
            thumbs = [{"id": row["id"], "human": 1} for row in liked]
            harness.store_labels(run.folder, thumbs, rater=f"users-{run.team.folder.name}")
            self._note(run, liked)
        self._check(run)

    @rule(chance=chances)
    def merge_clones(self, chance):
        for ours, theirs in (self.teams, self.teams[::-1]):
            ours.merge(theirs)
            self.given[ours] |= self.given[theirs]
        self._check(self._pick(chance))

    @rule(chance=chances)
    def validate(self, chance):
        run = self._pick(chance)
        with self._step():
            harness.validate(run.folder, progress=False)
        self._check(self._pick(chance))

    def _rater(self, chance, run):
        return f"rater-{chance.choice([1, 1, 2])}-{run.team.folder.name}"

    def _note(self, run, rows):
        self.given[run.team] |= {(row["answer"], run.rubric) for row in rows}

    def _grade(self, chance, team, rows, sample=None):
        out = chance.choice(["latest", next(self.names)])
        if chance.random() < 0.25:
            self.judges.fails = lambda answer: "truly bad" in answer and "first" not in answer
        self._run(team, rows, out, USUAL, sample or chance.choice([None, None, None, 50]))
        self.judges.fails = lambda answer: False

    def _run(self, team, rows, out, model, sample):
        with self._step():
            folder = team.grade(rows, out, model, sample=sample)
            self.runs = [run for run in self.runs if run.folder != folder]
            self.runs.append(Graded(team, folder, rows, model, team.rubric.read_text(), sample))
            return self._check(self.runs[-1])
        return None

    def _check(self, run):
        """The invariants, on the run that a step has touched. Returns its card."""
        self.tally["checks"] += 1
        try:
            card = report(run.folder, bar=BAR)
        except HarnessError:
            self.tally["refused"] += 1
            return None
        self.tally[f"{card.decision} on {card.rests_on}"] += 1
        assert card.decision != "ship" or true_rate(run.rows) > BAR - CLEARLY, card.summary
        if card.rests_on in ("own", "carried"):
            assert card.gate.low - MARGIN < true_rate(run.rows) < card.gate.high + MARGIN

        export = self.folder / f"{next(self.names)}.jsonl"
        try:
            Run(run.folder).export(export)
            exported = report(export, bar=BAR)
        except HarnessError as error:
            raise AssertionError("The run has a card, and its export has none.") from error
        assert (exported.decision, exported.rests_on) == (card.decision, card.rests_on)
        assert ends(exported.gate) == ends(card.gate)
        assert ends(exported.corrected_rate) == ends(card.corrected_rate)

        for row in (line.values for line in read_rows(export)):
            if (row["answer"], run.rubric) in self.given[run.team]:
                assert row["human"] == is_good(row), "A label was lost."
        return card


def test_a_team_in_any_order(team, judges):
    team.validated()
    tally = tell(lambda tally: TeamStory(judges, team, tally), stories=3, steps=14)
    assert tally["checks"] > 5 * tally["refused"]
