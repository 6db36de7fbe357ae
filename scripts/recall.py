"""Recall and false alarms on planted faults under ibsim: python -m scripts.recall [FABRICS [FIRST_SEED]]"""

import sys
import tempfile

from tests.bed.planting import trial

if __name__ == "__main__":
    number, first = (int(text) for text in [*sys.argv[1:], *["40", "0"][len(sys.argv) - 1 :]])
    scores = []
    for seed in range(first, first + number):
        with tempfile.TemporaryDirectory() as folder:
            scores.append(score := trial(seed, folder))
        print(
            f"seed {seed} ({score.shape}): missed {score.missed}, false alarms {score.false_alarms}",
            flush=True,
        )
    planted, missed = sum(score.planted for score in scores), sum(len(score.missed) for score in scores)
    false_alarms = sum(len(score.false_alarms) for score in scores)
    print(
        f"{planted - missed} of {planted} faults named in {number} fabrics, with {false_alarms} false alarms"
    )
    sys.exit(bool(missed or false_alarms))
