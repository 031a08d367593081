"""What a study's intervals allow it to say. Every claim is about balanced accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from earwitness.deception.examples import REFERENCE
from earwitness.deception.study import Result

MEASURE = "balanced_accuracy"


@dataclass(frozen=True)
class Difference:
    first: Result
    second: Result
    value: float  # the first's less the second's
    low: float
    high: float

    @property
    def sign(self) -> int:
        """1 if the first is reliably better, -1 if reliably worse, else 0."""
        return (self.low > 0) - (self.high < 0)

    def __str__(self) -> str:
        verdict = ("no reliable difference", "reliably better", "reliably worse")[self.sign]
        figures = f"{self.value:+.3f} [{self.low:+.3f}, {self.high:+.3f}]"
        return f"{name(self.first)} against {name(self.second)}: {figures}, {verdict}"


def name(result: Result) -> str:
    parts = [f"GRU {result.settings.hidden_size}"] if result.settings else []
    return " + ".join(parts + [f"{result.transcripts} words"] * bool(result.transcripts))


def beats_chance(result: Result, among: int) -> bool:
    return result.estimates[MEASURE].interval(among)[0] > 0.5


def findings(results: Sequence[Result]) -> list[tuple[str, list[Difference]]]:
    """Each answer that these results can give, with the differences behind it."""
    audio, text = ([each for each in results if each.features == kind] for kind in ("audio", "text"))
    answers: list[tuple[str, list[Difference]]] = [(_chance(results), [])]
    if sizes := _differences([(larger, smaller) for smaller, larger in combinations(audio, 2)]):
        answers.append((f"Is there a trend with hidden size? {_trend(sizes)}", sizes))
    if words := _differences([(text[0], gru) for gru in audio if text]):
        answers.append((f"Are words more discriminative than the audio? {_words(words)}", words))
    if errors := _differences([(each, text[0]) for each in text if each.transcripts != REFERENCE]):
        answers.append((f"What do recognition errors cost? {_errors(errors)}", errors))
    return answers


def _differences(pairs: list[tuple[Result, Result]]) -> list[Difference]:
    estimates = [(a, b, a.estimates[MEASURE], b.estimates[MEASURE]) for a, b in pairs]
    return [Difference(a, b, x.value - y.value, *x.minus(y, len(pairs))) for a, b, x, y in estimates]


def _chance(results: Sequence[Result]) -> str:
    better = ", ".join(name(result) for result in results if beats_chance(result, len(results)))
    allowance = f", allowing for {len(results)} tries" * (len(results) > 1)
    if better:
        return f"Reliably above chance (balanced accuracy 0.5){allowance}: {better}."
    return f"No better than chance: a balanced accuracy of 0.5 or less cannot be ruled out{allowance}."


def _trend(differences: list[Difference]) -> str:
    signs = {difference.sign for difference in differences} - {0}
    if signs == {1}:
        return "Yes: larger is reliably better somewhere, and never worse. A small state may lack room."
    if signs == {-1}:
        return "Yes: smaller is reliably better somewhere, and never worse. Spare units may overfit."
    if signs:
        return "Not in one direction: some larger sizes are reliably better, and some worse."
    grus = [gru for difference in differences for gru in (difference.first, difference.second)]
    if min(gru.estimates[MEASURE].value for gru in grus) >= 0.95:
        reason = "Even the smallest scores 0.95 or more, which leaves more units little to add."
    elif any(beats_chance(gru, len(set(map(name, grus)))) for gru in grus):
        reason = "Any effect of size is within the variation between the tested speakers."
    else:
        reason = (
            "No size is shown to have found a cue that carries over to the test data, so capacity is moot."
        )
    return f"There is no reliable difference. {reason}"


def _words(differences: list[Difference]) -> str:
    signs = {difference.sign for difference in differences}
    if signs == {1}:
        return "Yes: the words do reliably better."
    if signs == {-1}:
        return "No: the audio does reliably better."
    return "There is no reliable difference." if signs == {0} else "That depends on the GRU's size."


def _errors(differences: list[Difference]) -> str:
    if not any(difference.sign for difference in differences):
        return "There is no reliable difference from the reference."
    return " ".join(
        f"{each.first.transcripts}'s words {'gain' if each.sign > 0 else 'lose'} {abs(each.value):.3f}."
        for each in differences
        if each.sign
    )
