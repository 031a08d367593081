"""The figures of docs/train-recogniser.md: `python -m benchmarks.recogniser_accuracy [PART ...]`.

KALDI_BIN names the folder of Kaldi's programs, as conda-forge's `kaldi` installs them.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein

import earwitness
from benchmarks.harness import ROOT, SHARED, scratch, time_command
from earwitness.corpus.finding import Transcribed, find_texts
from earwitness.transcripts.formats import read_kaldi

SUBWORDS = 400


def command(*args: object) -> str:
    timing = time_command(["-m", "earwitness", *args], 1)
    return f"{timing.seconds:.1f} s, {timing.megabytes:.0f} MB"


def scored(test: Path, model: Path, lm: Path) -> str:
    took = command(
        "transcribe", test, "--model", model, "--lm", lm, "-o", out := model.with_suffix(".txt"), "--force"
    )
    heard = read_kaldi(out)
    pairs = [(each.text, heard[each.name]) for each in find_texts([test])]
    wer, cer = (
        sum(Levenshtein.distance(units(a), units(b)) for a, b in pairs) / sum(len(units(a)) for a, _ in pairs)
        for units in (str.split, str)
    )
    return f"{wer:.1%} WER, {cer:.1%} CER; decoding {took}"


def language_models(corpus: Path, folder: Path, subwords: bool) -> list[Path]:
    paths = {None: folder / "words.arpa"} | ({SUBWORDS: folder / "subwords.arpa"} if subwords else {})
    for size, path in paths.items():
        earwitness.write_arpa(path, earwitness.train_language_model(corpus, subwords=size))
    return list(paths.values())


def compare(name: str, folder: Path, lexicon: Sequence[Path] = ()) -> None:
    train, test = SHARED / name / "train", SHARED / name / "test"
    models, flags = language_models(train, folder, not lexicon), ["--lexicon", *lexicon] if lexicon else []
    for kind, more in (("gmm-only", ["--gmm-only"]), ("default", [])):
        print(
            name,
            kind,
            "training",
            command("am", "train", train, "-o", model := folder / f"{kind}.npz", *flags, *more),
        )
        for lm in models:
            print(name, kind, lm.stem, scored(test, model, lm), flush=True)
    if programs := os.environ.get("KALDI_BIN"):
        args = (
            "-m",
            "benchmarks.peers.kaldi_recipe",
            programs,
            folder / "kaldi",
            train,
            test,
            models[0],
            *lexicon,
        )
        print(
            name, "Kaldi", json.loads(subprocess.check_output([sys.executable, *args], cwd=ROOT)), flush=True
        )


def an4(folder: Path) -> None:
    compare("an4", folder, [SHARED / "lexicons/an4.txt"])


def mboshi(folder: Path) -> None:
    compare("mboshi", folder)


def timit(folder: Path) -> None:
    """How far words' starts and ends are from TIMIT's own."""
    corpus, truth = SHARED / "timit/corpus", earwitness.read_transcript_file(SHARED / "timit/words.ctm")
    models: dict[str, object] = {"wav2vec2": "facebook/wav2vec2-base-960h"}
    for name, lexicon in (("letters", None), ("CMUdict", next(SHARED.glob("lexicons/cmudict*")))):
        models[name] = folder / f"{name}.npz"
        earwitness.train_recogniser(
            [corpus, SHARED / "librispeech/enrol"], models[name], lexicon=lexicon, gmm_only=True
        )
    for name, model in models.items():
        took = command("align", corpus, "--model", model, "-o", out := folder / f"{name}.ctm")
        pairs = [(clip.words, truth[key].words) for key, clip in earwitness.read_transcript_file(out).items()]
        errors = np.abs([np.subtract(a.span, b.span) for pair in pairs for a, b in zip(*pair, strict=True)])
        print(
            f"timit {name}: {1000 * errors.mean():.1f} ms off, over {errors.size} boundaries; {took}",
            flush=True,
        )


def _corpus(folder: Path, clips: Sequence[Transcribed]) -> Path:
    (folder / "all").mkdir(parents=True)
    for number, clip in enumerate(clips):
        (folder / "all" / f"{number}{clip.audio.suffix}").symlink_to(clip.audio)
    (folder / "all/transcripts.txt").write_text(
        "".join(f"{i} {clip.text}\n" for i, clip in enumerate(clips)), "utf-8"
    )
    return folder


def loop(folder: Path) -> None:
    """Half an hour of Mboshi harvests two joined hours, whose text lacks some sentences and has others."""
    rng, clips = np.random.default_rng(0), list(find_texts([SHARED / "mboshi/train"]))
    clips = [clips[i] for i in rng.permutation(len(clips))]
    corpora, spoken, unspoken = [_corpus(folder / "seed", clips[:580])], clips[580:2880], iter(clips[2880:])
    with soundfile.SoundFile(audio := folder / "long.wav", "w", 16000, 1) as out:
        for clip in spoken:
            out.write(earwitness.read_audio(clip.audio, 16000)[0])
    lines = (
        next(unspoken).text if rng.random() < 0.05 else clip.text for clip in spoken if rng.random() > 0.05
    )
    (text := folder / "long.txt").write_text("\n".join(lines), "utf-8")
    (lm,) = language_models(SHARED / "mboshi/train", folder, False)
    for name in ("seed", "harvested"):
        done = earwitness.train_recogniser(corpora, model := folder / f"{name}.npz", gmm_only=True)
        found = earwitness.harvest_recording(audio, text, folder / f"by-{name}", model=model)
        kept = f"harvests {found.seconds_kept / 60:.0f} of {found.seconds / 60:.0f} min"
        print(
            f"loop {name}, {60 * done.hours:.0f} min: {scored(SHARED / 'mboshi/test', model, lm)}; {kept}",
            flush=True,
        )
        corpora.append(folder / f"by-{name}")


def main() -> None:
    parts = {part.__name__: part for part in (an4, mboshi, timit, loop)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of: {' '.join(parts)}")
    for name in parser.parse_args().parts:
        with scratch() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
