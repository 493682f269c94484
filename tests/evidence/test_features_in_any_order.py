"""Slices, cascades, criteria, raters, transcripts, probes and improved judges, in any order."""

import json
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from hypothesis.stateful import initialize, rule
from werkzeug.test import Client

import harness
from harness import Judge, Run, report
from harness.api.shelf import Shelf
from harness.app.viewing import make_viewer
from harness.inputs.tables import read_rows
from harness.validation import repeat
from tests.endpoint import write_jsonl
from tests.evidence import promises
from tests.evidence.desk import RELEASES, SMALL_MARKET, Desk
from tests.evidence.desk_judges import CHEAP, DEAR, PRICE_OF_A_CALL, SHARP, DeskJudges
from tests.evidence.desk_raters import CARELESS, Raters
from tests.evidence.stories import SEED, STORIES, Story, chances, tell

ITEMS = 150
ITEMS_OF_A_CASCADE = 260
"""Both judges grade the first 200."""
BY = "market"
LOST_REPLY = "A paid reply was lost."
DRIFT_CALLS = 2 * repeat.SIZE
"""What a record's drift check may ask again on purpose, of a cascade's two judges."""
REFUSALS = [lambda ticket: ticket.flaw == "right", lambda ticket: ticket.market == SMALL_MARKET]


@dataclass
class Graded:
    folder: Path
    tickets: list
    judge: Judge
    pasted: set
    """The ids of the items that the judge's rubric quotes."""


class DeskStory(Story):
    def __init__(self, cli, judges, tally, mix=None):
        """`mix` says whether there is a cascade, criteria and transcripts. By default, any."""
        super().__init__(tally)
        self.cli = cli
        self.judges = judges
        self.mix = mix
        self.raters = Raters(cli, judges.tickets)
        self.handouts = []
        self.has_record = False
        self.bought = set()
        """The calls that grading has made, and that the cache should hold."""
        (self.folder / "judge.yaml").touch()
        # One viewer stays open, as a user's does, so a page that has gone stale shows.
        self.server, address = make_viewer(Shelf(self.folder))
        self.viewer = urlsplit(address).path

    def teardown(self):
        self.server.server_close()
        super().teardown()

    @initialize(chance=chances)
    def begin(self, chance):
        self.is_cascade, *features = self.mix or [
            chance.random() < odds for odds in (0.3, 0.6, 0.5)
        ]
        self.desk = Desk(*features)
        self.judges.paid.clear()
        self.judges.errs = chance.choice([0.03, 0.25])
        self.trusts_record = chance.random() < 0.5
        settings = {"model": DEAR, "rubric": "rubric.yaml", "trust_record": self.trusts_record}
        settings |= {"first": CHEAP, "match": 0.85} if self.is_cascade else {}
        (self.folder / "rubric.yaml").write_text(json.dumps(self.desk.rubric))
        (self.folder / "judge.yaml").write_text(json.dumps(settings | {"concurrency": 4}))
        judge = Judge.from_file(workspace=self.folder)
        kind = "bad in the small market" if self.is_cascade else chance.choice(list(RELEASES))
        run = self._grade(chance, self._release(chance, kind), judge, set())
        self._label(chance, run, "rater-1", "-n", 70)
        self._check(chance, run, ["0.8"], BY)

    @rule(chance=chances)
    def grade_a_release(self, chance):
        run = self._pick(chance)
        tickets = self._release(chance, chance.choice(list(RELEASES)))
        self._check(chance, self._grade(chance, tickets, run.judge, run.pasted))

    @rule(chance=chances)
    def drop_rows(self, chance):
        run = self._pick(chance)
        is_dropped = chance.choice(
            [
                lambda ticket: chance.random() < 0.02,
                lambda ticket: ticket.flaw and ticket.id in self.raters.seen,
                lambda ticket: ticket.market == SMALL_MARKET and chance.random() < 0.9,
                lambda ticket: ticket.market == SMALL_MARKET and ticket.id in self.raters.seen,
                lambda ticket: not ticket.flaw and chance.random() < 0.4,
            ]
        )
        kept = [ticket for ticket in run.tickets if not is_dropped(ticket)]
        if len(kept) >= 30:
            self._check(chance, self._grade(chance, kept, run.judge, run.pasted))

    @rule(chance=chances)
    def drop_failures_from_an_export(self, chance):
        path = self.folder / f"{next(self.names)}.jsonl"
        Run(self._pick(chance).folder).export(path)
        first, *rows = (line.values for line in read_rows(path))
        column = chance.choice(["human", "judge"])
        kept = [row for row in rows if row.get(column) != 0]
        if len(kept) < len(rows):
            write_jsonl(path, [first, *kept])
            with self._step():
                card = report(path, bar=0.8, by=chance.choice([None, BY]))
                assert card.decision != "ship", "An export ships without its failures."

    @rule(chance=chances)
    def label_for_a_decision(self, chance):
        run = self._pick(chance)
        bars, by = self._goal(chance)
        for _ in range(chance.choice([1, 2])):
            self._label(chance, run, chance.choice(["rater-1", CARELESS]), *_words(bars, by))
        self._check(chance, run, bars, by)

    @rule(chance=chances)
    def share_and_settle(self, chance):
        run = self._pick(chance)
        drawing = chance.choice([["-n", 40], ["-n", 40, "--by", BY], _words(["0.8"], BY)])
        shares = [
            self._hand_out(chance, run, f"rater-{k}", "--share", f"{k}/2", *drawing) for k in (1, 2)
        ]
        for handout in filter(None, shares):
            self._send_back(chance, handout)
        if chance.random() < 0.7:
            rater = chance.choice([CARELESS, "rater-3"])
            if splits := self._hand_out(chance, run, rater, "--settle"):
                self.raters.send_back(splits, splits.rows, carefully=True)
                self.tally["settled"] += 1
        self._check(chance, run)

    @rule(chance=chances)
    def recheck_only_the_fails(self, chance):
        """A lenient rater passes them all. Those votes are untrue, so they are taken out again."""
        run = self._pick(chance)
        rows = Run(run.folder).to_pandas().reindex(columns=["id", "human", "label_weight"])
        fails = rows["id"][(rows["human"] == 0) & (rows["label_weight"] > 0)]
        fails = [each for each in fails if len(self.raters.seen.get(each, ())) == 1]
        if len(fails) < 12:
            return
        before = report(run.folder, bar=0.8)
        harness.store_labels(run.folder, [{"id": i, "human": "yes"} for i in fails], rater="kind")
        after = report(run.folder, bar=0.8)
        export = self.folder / f"{next(self.names)}.csv"
        Run(run.folder).export(export)
        promises.gated_alike(after, report(export, bar=0.8, trust_record=self.trusts_record))
        (Run(run.folder).workspace.labels / "kind.jsonl").unlink()
        self.tally["rechecked"] += 1
        if before.rests_on == after.rests_on == "own":
            assert after.gate.low <= before.gate.low + 0.01, "Rechecking the fails raised the gate."

    @rule(chance=chances)
    def correct_and_import_an_old_download(self, chance):
        careless = [each for each in self.handouts if each.rater == CARELESS]
        handout = chance.choice(careless or self.handouts)
        done = [r for r in handout.rows if handout.rater in self.raters.seen.get(r["id"], ())]
        downloads = list(self.raters.downloads)
        self.raters.send_back(handout, done, carefully=True)
        for run, path in downloads[-2:]:
            self.raters.store(run, path)
        self._check(chance, next(run for run in self.runs if run.folder == handout.run))

    @rule(chance=chances)
    def probe(self, chance):
        run = self._pick(chance)
        probes = chance.choice([None, ["steering"], ["verbosity", "question_order"]])
        before = report(run.folder, bar=0.8, by=BY)
        self._pay_once(lambda: harness.probe(run.folder, probes=probes, sample=12, progress=False))
        after = self._check(chance, run, ["0.8"], BY)
        assert after.experiments, "The card lacks its probes."
        assert (after.observed_rate, after.gate) == (before.observed_rate, before.gate)

    @rule(chance=chances)
    def validate_and_gate_the_next_release(self, chance):
        run = self._pick(chance)
        self._label_enough(chance, run)
        self._validate(run)
        tickets = self._release(chance, chance.choice(["good", "bad"]))
        self._check(chance, self._grade(chance, tickets, run.judge, run.pasted), ["0.8"], None)

    @rule(chance=chances)
    def improve(self, chance):
        run = self._pick(chance)
        self._label(chance, run, "rater-1", "-n", 30, "--split", "dev")
        self._label_enough(chance, run)
        if chance.random() < 0.5:
            self._validate(run)
        with self._step():
            found = self._pay_once(
                lambda: harness.improve(run.folder, models=SHARP, progress=False)
            )
            self.tally[f"improved: {bool(found.judge)}"] += 1
            if found.judge:
                judge = Judge.from_file(found.judge, workspace=self.folder)
                run = self._grade(chance, run.tickets, judge, run.pasted)
                self._validate(run)
        self._check(chance, run)

    @rule(chance=chances)
    def paste_test_items_into_the_rubric(self, chance):
        run = self._pick(chance)
        self._label_enough(chance, run)
        wrong = [t for t in run.tickets if self.judges.is_hard(t) and t.id in self.raters.seen]
        rubric = self.desk.rubric | {"rules": [f"{t.text} has the flaw {t.flaw}." for t in wrong]}
        if chance.random() < 0.5:
            examples = [t.row | {"human": "fail" if t.flaw else "pass"} for t in wrong[:8]]
            rubric = self.desk.rubric | {"examples": examples}
            wrong = wrong[:8]
        path = self.folder / f"{next(self.names)}.yaml"
        path.write_text(yaml.safe_dump(rubric))
        judge = Judge.from_file(rubric=path, workspace=self.folder)
        run = self._grade(chance, run.tickets, judge, {ticket.id for ticket in wrong})
        self._validate(run)
        self._check(chance, run)

    @rule(chance=chances)
    def browse_and_compare(self, chance):
        old = chance.choice(self.runs).folder
        new = self._pick(chance).folder
        assert self._view("").status_code == 200
        assert self._view(f"items/{new.name}", people="labelled").status_code == 200
        assert self._view("compare", old=old.name, new=new.name).status_code < 500
        self.cli("compare", old, new, "--by", BY)

    def _release(self, chance, kind):
        count = ITEMS_OF_A_CASCADE if self.is_cascade else ITEMS
        tickets = self.desk.release(f"{next(self.names)}-{chance.randrange(10**6)}", kind, count)
        self.judges.tickets |= {ticket.id: ticket for ticket in tickets}
        return tickets

    def _grade(self, chance, tickets, judge, pasted):
        rows = [ticket.row for ticket in tickets]
        folder = self.folder / "runs" / next(self.names)
        sample = len(rows) * 4 // 5 if chance.random() < 0.15 else None

        def grade(**options):
            before = self.judges.paid.copy()
            judge.run(rows, out=folder, sample=sample, progress=False, **options)
            calls = self.judges.paid - before
            again = calls.total() - len(calls.keys() - self.bought)
            assert again <= DRIFT_CALLS * self.has_record, LOST_REPLY
            self.bought |= calls.keys()

        if chance.random() < 0.3:
            grade(max_cost=chance.choice([30, 230]) * PRICE_OF_A_CALL)
        self.judges.refuses = chance.choice([*[lambda ticket: False] * 8, *REFUSALS])
        grade()
        if chance.random() < 0.3:
            Run(folder).workspace.cache.unlink()
            grade()
            self.bought.clear()
        self.judges.refuses = lambda ticket: False
        self.runs.append(Graded(folder, tickets, judge, pasted))
        return self.runs[-1]

    def _pay_once(self, command):
        result = command()
        paid = self.judges.paid.total()
        command()
        assert self.judges.paid.total() == paid, LOST_REPLY
        return result

    def _validate(self, run):
        with self._step():
            harness.validate(run.folder, progress=False)
            self.has_record = True

    def _hand_out(self, chance, run, rater, *drawing):
        path = self.folder / (next(self.names) + chance.choice([".csv", ".html"]))
        return self.raters.hand_out(run.folder, rater, path, *drawing)

    def _send_back(self, chance, handout):
        rows = handout.rows
        good = [row for row in rows if not self.judges.tickets[row["id"]].flaw]
        self.raters.send_back(handout, chance.choice([*[rows] * 4, rows[: len(rows) // 2], good]))
        self.handouts.append(handout)

    def _label(self, chance, run, rater, *drawing):
        if handout := self._hand_out(chance, run, rater, *drawing):
            self._send_back(chance, handout)

    def _label_enough(self, chance, run):
        if sum(ticket.id in self.raters.seen for ticket in run.tickets) < 100:
            self._label(chance, run, "rater-1", "-n", 100)

    def _view(self, page, **query):
        return Client(self.server.app).get(self.viewer + page, query_string=query)

    def _goal(self, chance):
        more = chance.choice([[], [], ["right=0.9"], ["cites=0.9"], ["score=0.85"]])
        return ["0.8", *more], chance.choice([None, BY])

    def _check(self, chance, run, *goal):
        """The invariants, on the run that a step has touched. Returns its card."""
        bars, by = goal or self._goal(chance)
        card = report(run.folder, bar=bars, by=by)
        self.tally[f"{card.decision} on {card.rests_on}{' by slice' * bool(by)}"] += 1
        promises.no_wrong_ship(card, run.tickets, by)
        promises.terminal_card_fits(card, str(card))
        labelled = {t.id for t in run.tickets if t.id in self.raters.seen or t.flaw == "looked_up"}
        promises.pasted_items_test_nothing(card, labelled, run.pasted)

        export = self.folder / (next(self.names) + chance.choice([".jsonl", ".csv"]))
        Run(run.folder).export(export)
        exported = report(export, bar=bars, by=by, trust_record=self.trusts_record)
        promises.gated_alike(card, exported)
        rows = Run(run.folder).to_pandas().to_dict("records")
        promises.no_label_lost(rows, self.judges.tickets, self.raters.seen)

        page = self._view(f"run/{run.folder.name}", bar=" ".join(bars), by=by or "")
        promises.viewer_agrees(card, page)
        if chance.random() < 0.2:
            source = chance.choice([run.folder, export])
            words = [*_words(bars, by), "--full", *["--trust-record"] * self.trusts_record]
            printed = self.cli("report", source, *words, "--markdown", self.folder / "card.md")
            assert printed.exit_code == card.exit_code, printed.output
        return card


def _words(bars, by):
    return [word for bar in bars for word in ("--bar", bar)] + (["--by", by] if by else [])


@pytest.fixture
def desk_judges(monkeypatch):
    scripted = DeskJudges()
    monkeypatch.setattr("harness.grading.client.Client", scripted)
    return scripted


def test_features_in_any_order(cli, desk_judges):
    tell(lambda tally: DeskStory(cli, desk_judges, tally), stories=1, steps=8 if STORIES else 3)


@pytest.mark.parametrize("number", range(STORIES or 1))
def test_every_step_once(cli, desk_judges, number):
    """Hypothesis dwells on a few steps in each story. The first of these has every feature."""
    chance = random.Random(f"{SEED} {number}")
    steps = [step for step in vars(DeskStory).values() if hasattr(step, "hypothesis_stateful_rule")]
    assert DeskStory.improve in steps
    story = DeskStory(cli, desk_judges, Counter(), None if number else (True, True, True))
    try:
        for step in [DeskStory.begin, *chance.sample(steps, len(steps))]:
            print(step.__name__)
            step(story, chance)
    finally:
        story.teardown()
    print(*sorted(story.tally.items()), sep="\n")
