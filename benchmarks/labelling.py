"""How many labels the gate needs to decide on a bar of .80, stopping at 400.

    python -m benchmarks.labelling [REPEATS]

Settings with groups or copies are slow, and get a fortieth of the repeats. Sheets get a tenth.
Exits 1 if a target is missed.
"""

import sys
import time

import numpy as np

from benchmarks.simulated_labelling import MOST, in_sheets, on_the_page
from benchmarks.simulated_releases import Setting

TARGETS = {Setting(0.95): 36, Setting(0.90): 80, Setting(0.86): 210}
RATES = (0.95, 0.90, 0.86, 0.70, 0.60)
SETTINGS = {
    **{f"{rate:.2f}, a record": Setting(rate) for rate in RATES},
    **{f"{rate:.2f}, no record": Setting(rate, record=None) for rate in RATES},
    "0.70, a hopeful record": Setting(0.70, record=(0.7, 0.99)),
    "0.95, a gloomy record": Setting(0.95, record=(0.99, 0.5)),
    "0.95, 3% without a verdict": Setting(0.95, no_verdict=0.1),
    "0.95, one answer on 30% of rows": Setting(0.95, items=1000, copies=((0.3, 1, 1),)),
    "0.95, 200 groups of 5": Setting(0.95, items=1000, group_size=5, alike=0.5),
    "0.95, 25 groups of 40": Setting(0.95, items=1000, group_size=40, alike=0.5),
}


def labels_used(random, setting, repeats):
    """Each release's labels until any decision or the limit, and whether it is still undecided."""
    decided_at = np.minimum(*on_the_page(random, setting, repeats))
    return np.minimum(decided_at, MOST), np.isinf(decided_at)


def main(repeats):
    met = True
    print(f"{'':34}{'on the page':26}in sheets")
    print(f"{'True rate':34}{'labels':14}{'undecided':12}median first, is enough, mean labels")
    for seed, (name, setting) in enumerate(SETTINGS.items()):
        random = np.random.default_rng(seed)
        count = repeats if setting.plain else max(repeats // 40, 2)
        labels, undecided = labels_used(random, setting, count)
        met &= labels.mean() <= TARGETS.get(setting, MOST)
        sheets = [in_sheets(random, setting) for _ in range(max(repeats // 10, 1))]
        first = np.median([rows[0] for _, rows in sheets])
        enough = np.mean([decision != "undecided" and len(rows) == 1 for decision, rows in sheets])
        print(
            f"  {name:32}{labels.mean():5.1f} ± {labels.std() / np.sqrt(count):<6.1f}"
            f"{undecided.mean():<12.1%}{first:4.0f} {enough:5.0%}"
            f"{np.mean([sum(rows) for _, rows in sheets]):5.0f}",
            flush=True,
        )
    print(f"Targets {'met' if met else 'MISSED'}; {time.process_time():.0f} CPU seconds")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
