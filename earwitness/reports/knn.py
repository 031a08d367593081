"""The accuracy tables of `knn`."""

from collections.abc import Sequence

from earwitness.isolated.study import Accuracy
from earwitness.reports import layout

TITLES = {"digit": "Digit recognition, speaker left out", "speaker": "Speaker recognition, digit left out"}


def accuracy_table(results: Sequence[Accuracy]) -> str:
    """A column for each kind of features; rows for all clips, each digit and each person."""
    first = results[0]
    rows = [
        ("overall", [result.accuracy for result in results]),
        *((f"digit {name}", [result.by_digit[name] for result in results]) for name in first.by_digit),
        *((f"person {name}", [result.by_person[name] for result in results]) for name in first.by_person),
    ]
    windows = ["window", *(result.window or "-" for result in results)]
    cells = ([name, *(f"{100 * share:.1f}" for share in shares)] for name, shares in rows)
    return layout.table(["features", *(result.features for result in results)], [windows, *cells])


def report(results: Sequence[Accuracy]) -> str:
    first = results[0]
    parts = [f"{first.clips} clips of {len(first.by_digit)} digits by {len(first.by_person)} people"]
    for task, k in dict.fromkeys((result.task, result.k) for result in results):
        table = accuracy_table([result for result in results if (result.task, result.k) == (task, k)])
        parts.append(f"{TITLES[task]}: % correct by {k}-NN\n{table}")
    return "\n\n".join(parts)
