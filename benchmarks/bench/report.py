"""Prints results as a Markdown table. A ratio above 1 means that Thalweg is faster."""

import statistics

from .timing import THALWEG, Results, Samples

MISSING = "-"


def print_report(title: str, results: Results) -> None:
    ours = results[THALWEG]
    times = {name: medians(samples) for name, samples in results.items()}
    peers = [name for name in results if name != THALWEG]
    if len(peers) > 1:
        times["best peer"] = fastest([times[peer] for peer in peers])

    columns = [["query", *ours, "total", "geometric mean", "worst"]]
    for name, seconds in times.items():
        columns.append([f"{name} ms", *time_column(list(ours), seconds)])
        if name != THALWEG:
            columns.append(["ratio", *ratio_column(list(ours), times[THALWEG], seconds)])
        if name in results:
            columns.append(["MB", *memory_column(results[name])])

    print(f"\n{title}\n")
    print_table(columns)
    print()
    for peer in peers:
        print_memory_ratio(ours, peer, results[peer])
    for name, queries in results.items():
        for query, samples in queries.items():
            if samples.failure:
                print(f"{name} {query}: {samples.failure.splitlines()[0][:300]}")


def print_memory_ratio(ours: dict[str, Samples], peer: str, theirs: dict[str, Samples]) -> None:
    both = [query for query in ours if ours[query].peak_bytes and theirs[query].peak_bytes > 0]
    ratios = {query: ours[query].peak_bytes / theirs[query].peak_bytes for query in both}
    if ratios:
        worst = max(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        print(f"Peak memory over {peer}'s: {mean:.2f} on average, {ratios[worst]:.2f} in {worst}")


def medians(queries: dict[str, Samples]) -> dict[str, float]:
    return {name: time for name, samples in queries.items() if (time := samples.median())}


def fastest(peers: list[dict[str, float]]) -> dict[str, float]:
    queries = {query for peer in peers for query in peer}
    return {query: min(peer[query] for peer in peers if query in peer) for query in queries}


def time_column(queries: list[str], seconds: dict[str, float]) -> list[str]:
    cells = [f"{seconds[query] * 1000:.1f}" if query in seconds else MISSING for query in queries]
    if len(seconds) < len(queries):
        return [*cells, MISSING, MISSING, ""]
    summaries = [sum(seconds.values()), statistics.geometric_mean(seconds.values())]
    return [*cells, *(f"{summary * 1000:.1f}" for summary in summaries), ""]


def ratio_column(queries: list[str], ours: dict[str, float], theirs: dict[str, float]) -> list[str]:
    """Its summaries cover the queries that both engines answered."""
    ratios = {query: theirs[query] / ours[query] for query in ours if query in theirs}
    cells = [f"{ratios[query]:.2f}" if query in ratios else MISSING for query in queries]
    if not ratios:
        return [*cells, MISSING, MISSING, MISSING]
    total = sum(theirs[query] for query in ratios) / sum(ours[query] for query in ratios)
    mean = statistics.geometric_mean(ratios.values())
    worst = min(ratios, key=ratios.__getitem__)
    return [*cells, f"{total:.2f}", f"{mean:.2f}", f"{worst} {ratios[worst]:.2f}"]


def memory_column(queries: dict[str, Samples]) -> list[str]:
    peaks = [samples.peak_bytes / 1e6 for samples in queries.values()]
    return [*(f"{peak:.0f}" for peak in peaks), "", "", f"{max(peaks):.0f}"]


def print_table(columns: list[list[str]]) -> None:
    widths = [max(3, *map(len, column)) for column in columns]
    head, *body = zip(*columns, strict=True)
    rule = tuple(":".rjust(width, "-") for width in widths)
    for row in [head, rule, *body]:
        print("| " + " | ".join(map(str.rjust, row, widths)) + " |")
