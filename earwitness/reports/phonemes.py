"""The phoneme error rates of `phonemes`, as figures and as a table."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from earwitness.isolated.classes import characters
from earwitness.isolated.phonemes import Model
from earwitness.reports import layout


def figures(model: Model, counts: np.ndarray) -> dict[str, Any]:
    """What the report and `--json` say. Rates are fractions; a class that was not tested has none."""
    rows: list[dict[str, Any]] = []
    for number, (name, row) in enumerate(zip(model.names, counts, strict=True)):
        mistaken = {
            model.names[i]: int(row[i]) for i in np.argsort(-row, kind="stable") if row[i] and i != number
        }
        clips, errors = int(row.sum()), sum(mistaken.values())
        rates = {"clips": clips, "errors": errors, "error_rate": errors / clips if clips else None}
        rows.append({"name": name, "characters": characters(name), **rates, "mistaken_for": mistaken})
    clips, errors = int(counts.sum()), int(counts.sum() - counts.trace())
    return {
        "error_rate": errors / clips,
        "mean_class_error_rate": fmean([row["error_rate"] for row in rows if row["clips"]]),
        "clips": clips,
        "errors": errors,
        "components": len(model.mixtures[0].weights),
        "covariance": "full" if model.mixtures[0].full else "diag",
        "static": model.static,
        "classes": rows,
        "confusion": counts.tolist(),
    }


def text(result: dict[str, Any]) -> str:
    rows, remarks = [], [""]
    for row in result["classes"]:
        rate = f"{100 * row['error_rate']:.1f}" if row["clips"] else "-"
        rows.append((row["name"], row["clips"], row["errors"], rate))
        mistakes = ", ".join(f"{characters(name)} x{count}" for name, count in row["mistaken_for"].items())
        shown = row["characters"] if row["characters"] != row["name"] else ""
        remarks.append(f"{shown} {mistakes and 'mistaken for ' + mistakes}".strip())
    # Terminals disagree on the width of other scripts, so those come last in each line.
    table = layout.table(("class", "clips", "errors", "PER %"), rows).split("\n")
    return "\n".join(
        [
            f"{len(rows)} classes; M = {result['components']}, {result['covariance']} covariance; "
            f"12 MFCCs{'' if result['static'] else ', level and deltas'}\n",
            *(f"{line}  {remark}".rstrip() for line, remark in zip(table, remarks, strict=True)),
            f"\nPER {result['error_rate']:.2%} ({result['errors']} of {result['clips']} clips); "
            f"mean of classes {result['mean_class_error_rate']:.2%}",
        ]
    )


def decisions(model: Model, scored: Iterable[tuple[Path, np.ndarray]]) -> list[dict[str, Any]]:
    rows = []
    for clip, joint in scored:
        best, second = np.argsort(-joint, kind="stable")[:2]
        choice = {"class": model.names[best], "characters": characters(model.names[best])}
        doubt = {"runner_up": model.names[second], "log_odds": float(joint[best] - joint[second])}
        rows.append({"file": str(clip), **choice, **doubt})
    return rows


def decision(row: dict[str, Any]) -> str:
    return f"{row['file']}\t{row['characters']}\t{row['log_odds']:.1f} over {characters(row['runner_up'])}"
