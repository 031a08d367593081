"""JSON-lines manifests. Their keys vary, and one of predictions often repeats the reference."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from earwitness.errors import InputError
from earwitness.transcripts.formats import HYPOTHESIS_KEY, REFERENCE_KEY, TEXT_KEY, Record, parse_seconds

_ID_KEYS = "id utt_id utterance_id utt key audio_filepath audio path file file_name".split()
_SPEAKER_KEYS = "speaker speaker_id spk client_id recording_id recording".split()


def entries(lines: Iterable[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = f"not valid JSON ({error})"
                raise InputError(f"{path}:{number}: {cause}; put one object on each line") from error
            if not isinstance(entry, dict):
                raise InputError(f"{path}:{number}: not a JSON object; put one object on each line")
            yield number, entry


def id_key(heads: Iterable[tuple[Path, Sequence[str]]]) -> str:
    """The first of the usual keys that every manifest has, from each one's first lines."""
    keys = _ID_KEYS
    for path, head in heads:
        if first := next(entries(head, path), None):
            if not (shared := [key for key in keys if isinstance(first[1].get(key), str | int)]):
                raise InputError(f"{path}:{first[0]}: no id; give one under {' or '.join(keys)}")
            keys = shared
    return keys[0]


def text_key(head: Sequence[str], path: Path, hypothesis: bool) -> str:
    """The key that names this side, or else the only plain one."""
    side, named = ("hypothesis", HYPOTHESIS_KEY) if hypothesis else ("reference", REFERENCE_KEY)
    objects = [entry for _, entry in entries(head, path)]
    keys = dict.fromkeys(key for entry in objects for key in entry)
    texts = {key: [entry.get(key) for entry in objects] for key in keys}
    own, plain = ([key for key in texts if re.fullmatch(kind, key, re.I)] for kind in (named, TEXT_KEY))
    key, *rivals = own or plain or ["text"]
    if hypothesis and plain and not own:  # it may be the reference, beside a key such as "whisper"
        others = (other for other in texts if not re.fullmatch(REFERENCE_KEY, other, re.I))
        rivals += [other for other in others if _alike(texts[key], texts[other])]
    if rival := next((other for other in rivals if texts[other] != texts[key]), None):
        raise InputError(f'{path}: "{key}" or "{rival}" could be the {side}; name only that one "{side}"')
    return key


def _alike(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two columns share so many words that they seem to be of the same speech."""
    said, other = (
        {(i, word) for i, text in enumerate(column) if isinstance(text, str) for word in text.lower().split()}
        for column in (first, second)
    )
    return 3 * len(said & other) > max(len(said), len(other))


def records(lines: Iterable[str], path: Path, id_key: str, text_key: str) -> Iterator[Record]:
    for number, entry in entries(lines, path):
        if not isinstance(entry.get(text_key), str):
            raise InputError(f"{path}:{number}: no text; give a string under {text_key}")
        if not isinstance(entry.get(id_key), str | int):
            raise InputError(f"{path}:{number}: no id; give a string or a whole number under {id_key}")
        name = str(entry[id_key])
        speaker = next((str(entry[k]) for k in _SPEAKER_KEYS if entry.get(k) not in (None, "")), None)
        if id_key == "audio_filepath" and entry.get("offset") is not None:  # a cut of a recording
            offset, speaker = parse_seconds(entry["offset"], f"{path}:{number}"), speaker or name
            name += f"@{offset}" * (offset > 0)
        yield name, number, entry[text_key], speaker
