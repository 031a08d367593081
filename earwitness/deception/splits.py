"""Which examples train, which choose the epoch, and which test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.deception.examples import Example
from earwitness.errors import InputError

_DEALS = 100  # shuffles tried for one that gives every part both classes

Group = list[int]  # positions of examples that stay together


@dataclass(frozen=True)
class Split:
    """Positions in the list of examples. Augmented copies and duplicates only ever train."""

    train: list[int]
    validation: list[int]
    test: list[int]


@dataclass(frozen=True)
class Protocol:
    unit: str = "speaker"  # or "utterance", which puts a speaker on both sides
    folds: int | None = None
    train_share: float = 0.6  # unused with folds
    validation_share: float = 0.2
    seed: int = 0

    def splits(self, examples: Sequence[Example]) -> list[Split]:
        """One split, or one for each fold. Every part of each has both classes."""
        groups: dict[object, Group] = defaultdict(list)
        for i, example in enumerate(examples):
            groups[example.origin[0] if self.unit == "speaker" else example.origin].append(i)
        rng = np.random.default_rng(self.seed)
        validating = max(1, round(self.validation_share * len(groups)))
        sizes = self._sizes(len(groups), validating)
        parts = self._deal(examples, list(groups.values()), sizes, rng)
        if not self.folds:
            return [_split(examples, *parts)]
        splits = []
        for test in parts:
            rest = [group for part in parts if part is not test for group in part]
            train, validation = self._deal(examples, rest, [len(rest) - validating, validating], rng)
            splits.append(_split(examples, train, validation, test))
        return splits

    def _sizes(self, count: int, validating: int) -> list[int]:
        """Groups in each fold; or in training, validation and test."""
        if self.folds:
            if count < self.folds or count + -count // self.folds <= validating:
                raise InputError(
                    f"{count} {self.unit}s are too few for {self.folds} folds with training and validation; "
                    f"change `folds` or `val_split`, or add {self.unit}s"
                )
            return [len(fold) for fold in np.array_split(np.arange(count), self.folds)]
        training = min(round(self.train_share * count), count - validating - 1)
        if training < 1:
            raise InputError(
                f"{count} {self.unit}s are too few to split into training, validation and test; "
                f"add {self.unit}s, or change `train_split`, `val_split` or `split`"
            )
        return [training, validating, count - training - validating]

    def _deal(
        self, examples: Sequence[Example], groups: list[Group], sizes: list[int], rng: np.random.Generator
    ) -> list[list[Group]]:
        """Line up groups as truth only, mixed, lies only, and deal them evenly into parts of these sizes."""
        classes = [{examples[i].lie for i in _originals(examples, [group])} for group in groups]
        kinds = np.array([(1 in each) - (0 in each) for each in classes])
        for _ in range(_DEALS):
            places = np.concatenate([(np.arange(size) + rng.random()) / size for size in sizes])
            dealt = np.empty(len(groups), int)
            dealt[np.argsort(kinds + rng.random(len(groups)))] = np.repeat(range(len(sizes)), sizes)[
                places.argsort()
            ]
            parts = [np.flatnonzero(dealt == part) for part in range(len(sizes))]
            if all(set().union(*(classes[g] for g in part)) == {0, 1} for part in parts):
                return [[groups[g] for g in part] for part in parts]
        where, remedy = (
            ("a fold, or its validation set,", "`folds`") if self.folds else ("a part", "`train_split`")
        )
        raise InputError(
            f"{where} of the split by {self.unit} would hold only one class; "
            f"change {remedy} or `val_split`, or add {self.unit}s of the rarer class"
        )


def _originals(examples: Sequence[Example], groups: list[Group]) -> list[int]:
    return sorted(i for group in groups for i in group if not examples[i].is_copy)


def _split(
    examples: Sequence[Example], train: list[Group], validation: list[Group], test: list[Group]
) -> Split:
    return Split(
        sorted(i for group in train for i in group),
        _originals(examples, validation),
        _originals(examples, test),
    )
