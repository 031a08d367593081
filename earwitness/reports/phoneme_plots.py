"""The pictures of `phonemes --plot`: four classes in the plane of two MFCCs, and all the confusions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.gmm.mixture import Mixture, log_densities
from earwitness.isolated.classes import characters
from earwitness.isolated.phonemes import Model, speech_features
from earwitness.reports.plotting import figure

_SHOWN = 4  # classes
_CLIPS = 30  # of each, in the scatter
_LABELLED = 50  # classes that an axis has room to name
_AXES = {"xlabel": "MFCC 1", "ylabel": "MFCC 2"}


def marginal(mixture: Mixture) -> Mixture:
    """The mixture over the first two MFCCs, with covariance matrices."""
    variances = mixture.variances[:, :2, :2] if mixture.full else mixture.variances[:, :2, None] * np.eye(2)
    return Mixture(mixture.weights, mixture.means[:, :2], variances)


def ellipse(mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """A plane mixture's mean (2,), and points (2, n) one standard deviation from it."""
    mean = mixture.weights @ mixture.means
    offsets = mixture.means - mean
    covariance = np.tensordot(mixture.weights, mixture.variances, 1) + offsets.T * mixture.weights @ offsets
    angles = np.linspace(0, 2 * np.pi, 100)
    return mean, mean[:, None] + np.linalg.cholesky(covariance) @ [np.cos(angles), np.sin(angles)]


def _lettering(names: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """The classes' characters and the fonts that have them; their folders' names if no font does."""
    from matplotlib.font_manager import fontManager, get_font

    labels = [characters(name) for name in names]
    missing, families = {ord(letter) for letter in "".join(labels) if not letter.isascii()}, ["DejaVu Sans"]
    fonts = [font for font in fontManager.ttflist if font.weight == 400 and "Last Resort" not in font.name]
    for font in sorted(fonts, key=lambda font: font.name != families[0]):
        if missing and (found := set(filter(get_font(font.fname).get_char_index, missing))):
            missing -= found
            families.append(font.name)
    return names if missing else labels, families


def _scatter(axes: Any, mixture: Mixture, points: np.ndarray, label: str, colour: str) -> None:
    mean, outline = ellipse(mixture)
    axes.scatter(*points.T, s=6, color=colour, alpha=0.5, linewidths=0)
    axes.plot(*outline, color=colour, linewidth=2, label=label)
    axes.plot(*mean, "P", color=colour, markeredgecolor="white", markersize=10)


def _surface(axes: Any, mixture: Mixture, plane: Any, colour: str) -> None:
    grid = np.meshgrid(np.linspace(*plane.get_xlim()), np.linspace(*plane.get_ylim()))
    density = np.tensordot(mixture.weights, np.exp(log_densities(np.dstack(grid), mixture)), 1)
    axes.plot_surface(*grid, density, color=colour, linewidth=0)
    axes.set(**_AXES, zticks=[])
    axes.set_box_aspect(None, zoom=0.88)


def _confusions(axes: Any, counts: np.ndarray, labels: Sequence[str], families: list[str]) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="recognised as", ylabel="spoken", title="Decisions on the test clips")
    if len(labels) <= _LABELLED:
        size = min(10, 220 / len(labels))
        rotation = 90 if max(map(len, labels)) > 2 else 0
        axes.set_xticks(range(len(labels)), labels, family=families, size=size, rotation=rotation)
        axes.set_yticks(range(len(labels)), labels, family=families, size=size)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black" if row == column else "firebrick"
            axes.text(
                column, row, counts[row, column], ha="center", va="center", color=colour, size=0.8 * size
            )


def draw(path: Path, model: Model, test: dict[int, list[Path]], counts: np.ndarray) -> None:
    labels, families = _lettering(model.names)
    shown = {number: marginal(model.mixtures[number]) for number in list(test)[:_SHOWN]}
    with figure(path, 12, 8.5) as canvas:
        top, bottom = canvas.subfigures(2, height_ratios=(5, 3))
        plane, matrix = top.subplots(1, 2)
        for i, (number, mixture) in enumerate(shown.items()):
            frames, _ = speech_features(test[number][:_CLIPS], model.rate, static=True)
            _scatter(plane, mixture, frames[:, :2], labels[number], f"C{i}")
        plane.set(**_AXES, title="Test frames, with each model's mean and standard deviation ellipse")
        plane.legend(prop={"family": families})
        _confusions(matrix, counts, labels, families)
        for i, (number, mixture) in enumerate(shown.items()):
            axes = bottom.add_subplot(1, len(shown), i + 1, projection="3d")
            _surface(axes, mixture, plane, f"C{i}")
            axes.set_title(f"Density of {labels[number]}", family=families)
