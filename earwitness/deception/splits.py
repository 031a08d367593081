"""Which examples train, which choose the epoch, and which test."""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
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
            largest_fold = math.ceil(count / self.folds)
            if count < self.folds or count - largest_fold - validating < 1:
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
        """Parts with these numbers of groups, each with both classes, in about the whole's proportions."""
        classes = [{examples[i].lie for i in _originals(examples, [group])} for group in groups]
        for _ in range(_DEALS):
            part_of = _stratified(classes, sizes, rng)
            parts = [np.flatnonzero(part_of == part).tolist() for part in range(len(sizes))]
            if all({label for g in part for label in classes[g]} == {0, 1} for part in parts):
                return [[groups[g] for g in part] for part in parts]
        where, remedy = (
            ("a fold, or its validation set,", "`folds`") if self.folds else ("a part", "`train_split`")
        )
        raise InputError(
            f"{where} of the split by {self.unit} would hold only one class; "
            f"change {remedy} or `val_split`, or add {self.unit}s of the rarer class"
        )


def _stratified(classes: Sequence[Set[int | None]], sizes: list[int], rng: np.random.Generator) -> np.ndarray:
    """The number of each group's part, given the classes that each group holds.

    The groups stand in a line: truths only, then mixed, then lies only. Each part takes evenly spaced
    places along that line, and so gets its share of every kind.
    """
    places = np.concatenate([(np.arange(size) + rng.random()) / size for size in sizes])  # from 0 to 1
    owner_of_place = np.repeat(range(len(sizes)), sizes)
    kinds = np.array([(1 in each) - (0 in each) for each in classes])  # -1, 0 or 1
    line = np.argsort(kinds + rng.random(len(classes)))  # shuffled within a kind
    part_of = np.empty(len(classes), int)
    part_of[line] = owner_of_place[places.argsort()]
    return part_of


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
