"""How often `triage --log` names the culprit, under ibsim: python -m scripts.job_recall [FABRICS
[FIRST_SEED]]
"""

import sys
import tempfile
from collections import Counter

from tests.bed.job_faults import trial

if __name__ == "__main__":
    number, first = (int(text) for text in [*sys.argv[1:], *["36", "2000"][len(sys.argv) - 1 :]])
    counts = Counter()
    for seed in range(first, first + number):
        with tempfile.TemporaryDirectory() as folder:
            score = trial(seed, folder)
        counts += score.counts
        for wrong in score.wrongs:
            print(wrong, file=sys.stderr, flush=True)
    print(f"{1 - counts['wrong'] / counts['logs']:.1%} right in {number} fabrics: {dict(counts)}")
