"""Saves Thalweg's standing against DuckDB, and finds where a later run falls behind it.

Machines drift between sittings, so a baseline holds ratios to a peer rather than times.
"""

import json
import statistics
from pathlib import Path

from .report import medians
from .timing import THALWEG, Results

Standings = dict[str, dict[str, float]]
"""Thalweg's time as a share of a peer's: by the run's title and the peer, then by query."""


def standings(title: str, results: Results) -> Standings:
    ours = medians(results[THALWEG])
    yardstick = next((name for name in results if name != THALWEG), None)
    if yardstick is None:
        return {f"{title}, in seconds": ours}
    theirs = medians(results[yardstick])
    shares = {query: ours[query] / theirs[query] for query in ours if query in theirs}
    return {f"{title}, against {yardstick}": shares}


def save(path: Path, current: Standings) -> None:
    saved = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(saved | current, indent=2) + "\n")


def regressions(path: Path, current: Standings, threshold: float) -> list[str]:
    saved: Standings = json.loads(path.read_text())
    found = []
    for run, shares in current.items():
        before = saved.get(run, {})
        changes = {query: shares[query] / before[query] for query in shares if query in before}
        if not changes:
            found.append(f"{run}: not in {path}")
            continue
        changes["geometric mean"] = statistics.geometric_mean(changes.values())
        slower = {name: change for name, change in changes.items() if change > 1 + threshold}
        found += [f"{run}: {name} is {change - 1:.0%} slower" for name, change in slower.items()]
    return found
