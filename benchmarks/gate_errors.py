"""How often the gate ships a system that is exactly at the bar.

    python -m benchmarks.gate_errors [REPEATS [WORD]]

Settings with groups, copies or ties are slow, and get a tenth of the repeats, as sheets do. WORD
keeps the settings whose names have it. Exits 1 if the target is missed.
"""

import sys
import time

import numpy as np

from benchmarks.simulated_labelling import in_sheets, on_the_page
from benchmarks.simulated_releases import Setting

TARGET = 0.03
SETTINGS = {
    "the reference judge": Setting(),
    "no record": Setting(record=None),
    "a hopeful record": Setting(record=(0.7, 0.99)),
    "a gloomy record": Setting(record=(0.99, 0.5)),
    "100 items": Setting(items=100),
    "400 items": Setting(items=400),
    "a nearly perfect judge": Setting(tpr=0.99, tnr=0.98),
    "a nearly perfect judge, 100 items": Setting(tpr=0.99, tnr=0.98, items=100),
    "a perfect judge, 130 items": Setting(tpr=1, tnr=1, items=130),
    "a lenient judge": Setting(tpr=0.98, tnr=0.4),
    "a coin for a judge": Setting(tpr=0.5, tnr=0.5),
    "a coin with a good record": Setting(tpr=0.8, tnr=0.2, record=(0.9, 0.85)),
    "a judge that passes all": Setting(tpr=1, tnr=0),
    "the same with a good record": Setting(tpr=1, tnr=0, record=(0.9, 0.85)),
    "items without a verdict": Setting(no_verdict=0.1),
    "40 dev labels of 200 items": Setting(items=200, dev=40),
    "bar .5": Setting(0.5, 0.5),
    "bar .5, a judge that passes all": Setting(0.5, 0.5, tpr=1, tnr=0),
    "bar .9": Setting(0.9, 0.9),
    "bar .9, a judge that passes all": Setting(0.9, 0.9, tpr=1, tnr=0),
    "bar .95": Setting(0.95, 0.95),
    "5 groups of 40, strongly alike": Setting(items=200, group_size=40, alike=0.9),
    "15 groups of 20, strongly alike": Setting(items=300, group_size=20, alike=0.9),
    "40 groups of 10, alike": Setting(items=400, group_size=10, alike=0.7),
    "200 groups of 3, strongly alike": Setting(items=600, group_size=3, alike=0.9),
    "a good answer on 30% of rows": Setting(items=1000, copies=((0.3, 1, 1),)),
    "3 bad answers on 5% each": Setting(items=1000, copies=((0.05, 3, 0),)),
    "pairs, 30% ties, bar .5": Setting(0.5, 0.5, items=1000, tpr=0.85, ties=0.3),
    "pairs, 80% ties, bar .5": Setting(0.5, 0.5, items=1000, tpr=0.85, ties=0.8),
}


def false_ships(random, setting, repeats):
    """The share of releases for which the gate says ship after any label, even after a hold."""
    ships, _ = on_the_page(random, setting, repeats, holds=False)
    return np.isfinite(ships).mean()


def false_ships_in_sheets(random, setting, repeats):
    return np.mean([in_sheets(random, setting)[0] == "ship" for _ in range(repeats)])


def with_noise(share, repeats):
    return f"{share:6.2%} ± {np.sqrt(share * (1 - share) / repeats):.2%}"


def main(repeats=4000, word=""):
    repeats = int(repeats)
    worst = 0
    few = repeats // 10
    print(f"{'Ships at the bar, ± a standard error':38}{'on the page':18}in sheets")
    for seed, (name, setting) in enumerate(SETTINGS.items()):
        if word not in name:
            continue
        random = np.random.default_rng(seed)
        count = repeats if setting.plain else few
        page = false_ships(random, setting, count)
        sheets = false_ships_in_sheets(random, setting, few)
        worst = max(worst, page, sheets)
        print(f"  {name:35}{with_noise(page, count):18}{with_noise(sheets, few)}", flush=True)
    print(f"Worst {worst:.2%}, target {TARGET:.0%}; {time.process_time():.0f} CPU seconds")
    return 0 if worst <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
