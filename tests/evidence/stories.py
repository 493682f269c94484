"""What the stateful tests share: seeded choices, a tally of what happened, and how long they run.

JUDGE_TEAM_STORIES=30 makes them long, and JUDGE_TEAM_SEED tells other stories.
"""

import os
import random
import re
import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, run_state_machine_as_test

from harness import HarnessError

STORIES = int(os.environ.get("JUDGE_TEAM_STORIES", "0"))
SEED = int(os.environ.get("JUDGE_TEAM_SEED", "0"))
CLEARLY = 0.15
"""A truth this far below its bar never ships."""
MARGIN = 0.1
"""A gate misses the truth now and then, but not by this much."""
chances = st.integers(0, 2**32).map(random.Random)
"""One seed for a step's choices, since hypothesis would otherwise favour the first of each."""


class Story(RuleBasedStateMachine):
    def __init__(self, tally):
        super().__init__()
        self.tally = tally
        self.folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
        self.names = (f"run-{number}" for number in range(10**6))
        self.runs = []

    @invariant()
    def count_the_step(self):
        self.tally["steps"] += 1

    def teardown(self):
        shutil.rmtree(self.folder)

    def _pick(self, chance):
        return self.runs[-1] if chance.random() < 0.7 else chance.choice(self.runs)

    @contextmanager
    def _step(self):
        """A step ends in a result or in a HarnessError."""
        self.tally["actions"] += 1
        try:
            yield
        except HarnessError as error:
            self.tally[" ".join(re.sub(r"\S*[/\d]\S*", "", str(error)).split()[:9])] += 1


def tell(make_story, *, stories, steps):
    """`make_story` gets the tally, which is printed and returned."""
    tally = Counter()
    run_state_machine_as_test(
        seed(SEED)(lambda: make_story(tally)),
        settings=settings(
            max_examples=STORIES or stories,
            stateful_step_count=steps,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
            report_multiple_bugs=False,
        ),
    )
    print(*sorted(tally.items()), sep="\n")
    return tally


def ends(interval):
    return interval and (round(interval.low, 9), round(interval.high, 9))
