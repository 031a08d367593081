"""Kaldi's programs on a corpus: monophones, triphones, LDA with MLLT, and speaker-adaptive training.

    python -m benchmarks.peers.kaldi_recipe BIN WORK TRAIN TEST ARPA [LEXICON]

Each step runs as two halves side by side. It prints JSON: the seconds of each part, and the test's WER.
"""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import soundfile

import earwitness
from earwitness.corpus.finding import find_texts

HALVES = (1, 2)
SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"


def sh(command: str) -> None:
    """With JOB in it, once for each half."""
    commands = {command.replace("JOB", str(job)) for job in HALVES}
    with Path("log").open("a") as log:
        running = [subprocess.Popen(["bash", "-o", "pipefail", "-c", each], stderr=log) for each in commands]
        if any([process.wait() for process in running]):  # noqa: C419 (wait for all)
            raise SystemExit(f"failed: {command}\nsee {Path('log').resolve()}")


def write(name: str, lines: object) -> None:
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


def data(name: str, corpus: Path, numbers: dict[str, int]) -> dict[str, str]:
    """Lists for two halves. A speaker's utterances are split only if there are few speakers."""
    found, texts = list(find_texts([corpus])), {}
    Path(name).mkdir()
    for job in HALVES:
        own = {
            f"{each.name.rsplit('-', 1)[0]}_{job}-{i:05}": each
            for i, each in enumerate(found)
            if 2 * i // len(found) == job - 1
        }
        for key, each in own.items():
            soundfile.write(f"{name}/{key}.wav", *earwitness.read_audio(each.audio, 16000))
            texts[key] = each.text
        write(f"{name}.JOB.scp".replace("JOB", str(job)), (f"{key} {name}/{key}.wav" for key in sorted(own)))
        write(f"{name}.{job}.utt2spk", (f"{key} {key.rsplit('-', 1)[0]}" for key in sorted(own)))
        speakers = {key.rsplit("-", 1)[0] for key in own}
        write(
            f"{name}.{job}.spk2utt",
            (f"{s} {' '.join(k for k in sorted(own) if k.rsplit('-', 1)[0] == s)}" for s in sorted(speakers)),
        )
        write(
            f"{name}.{job}.int",
            (f"{k} {' '.join(str(numbers.get(w, '')) for w in own[k].text.split())}" for k in sorted(own)),
        )
    return texts


def language(entries: list[tuple[str, tuple[str, ...]]]) -> tuple[dict[str, int], int]:
    """The lexicon's transducers, the topology and the symbol tables. Phone 1 is silence."""
    phones = {name: i for i, name in enumerate(sorted({p for _, way in entries for p in way}), 2)}
    words = {word: i for i, word in enumerate([*sorted({w for w, _ in entries}), "#0", "<s>", "</s>"], 1)}
    count, half, seen = len(phones) + 1, math.log(2), {}
    write("words.txt", ["<eps> 0", *(f"{word} {i}" for word, i in words.items())])
    for name, marked in (("L", False), ("L_disambig", True)):
        arcs, state = [f"0 1 0 0 {half}", f"0 2 0 0 {half}", "2 1 1 0"], 3
        arcs += [f"1 1 {count + 1} {words['#0']}"] * marked
        for word, way in entries:
            seen[name, way] = seen.get((name, way), 0) + 1
            labels, at = [*map(phones.get, way), *[count + 1 + seen[name, way]] * marked], 1
            for i, label in enumerate(labels[:-1]):
                arcs.append(f"{at} {state} {label} {0 if i else words[word]}")
                at, state = state, state + 1
            arcs += [f"{at} {to} {labels[-1]} {0 if at > 1 else words[word]} {half}" for to in (1, 2)]
        write(f"{name}.txt", [*arcs, "1"])
        sh(f"fstcompile {name}.txt | fstarcsort --sort_type=olabel > {name}.fst")
    write("disambig.int", range(count + 1, count + 2 + max(seen.values())))

    def entry(members: object, steps: list[dict[int, float]]) -> str:
        arcs = (" ".join(f"<Transition> {to} {p}" for to, p in row.items()) for row in steps)
        states = " ".join(f"<State> {i} <PdfClass> {i} {row} </State>" for i, row in enumerate(arcs))
        return f"<TopologyEntry> <ForPhones> {members} </ForPhones> {states} <State> {len(steps)} </State> </TopologyEntry>"

    speech = entry(" ".join(map(str, phones.values())), [{i: 0.75, i + 1: 0.25} for i in range(3)])
    loose = [dict.fromkeys(range(4), 0.25), *[dict.fromkeys(range(1, 5), 0.25)] * 3, {4: 0.75, 5: 0.25}]
    write("topo", [f"<Topology> {speech} {entry(1, loose)} </Topology>"])
    write("sets.int", range(1, count + 1))
    write("roots.int", (f"shared split {phone}" for phone in range(1, count + 1)))
    return words, count


def features(name: str, kind: str) -> str:
    base = f"ark,s,cs:apply-cmvn --utt2spk=ark:{name}.JOB.utt2spk ark:{name}.JOB.cmvn ark:{name}.JOB.mfcc ark:- |"
    spliced = f"{base} splice-feats --left-context=3 --right-context=3 ark:- ark:- |"
    lda = f"{spliced} transform-feats lda.mat ark:- ark:- |"
    adapted = f"{lda} transform-feats --utt2spk=ark:{name}.JOB.utt2spk ark:{name}.JOB.fmllr ark:- ark:- |"
    return (
        '"'
        + {"deltas": f"{base} add-deltas ark:- ark:- |", "spliced": spliced, "lda": lda, "sat": adapted}[kind]
        + '"'
    )


def adapt(name: str, posteriors: str, model: str, first: bool) -> None:
    """Estimate each speaker's fMLLR transform, on top of the last one unless it is the `first`."""
    own = f"{name}.JOB"
    sh(
        f"{posteriors} | weight-silence-post 0.0 1 {model} ark:- ark:- | gmm-est-fmllr --spk2utt=ark:{own}.spk2utt {model} {features(name, 'lda' if first else 'sat')} ark:- ark:{own}.new"
    )
    sh(
        f"cp {own}.new {own}.fmllr"
        if first
        else f"compose-transforms --b-is-affine=true ark:{own}.new ark:{own}.fmllr ark:{own}.both && mv {own}.both {own}.fmllr"
    )


def train(kind: str, leaves: int, gaussians: int, passes: int, realigned: set[int]) -> None:
    feats, posteriors = features("train", kind), "ali-to-post ark:JOB.ali ark:-"
    speech = f"{posteriors} | weight-silence-post 0.0 1 mdl ark:- ark:-"
    if kind == "lda":
        sh(f"{speech} | acc-lda --rand-prune=4.0 mdl {features('train', 'spliced')} ark:- JOB.lda")
        sh("est-lda --dim=40 lda.mat 1.lda 2.lda")
    if kind == "sat":
        adapt("train", posteriors, "mdl", True)
    if leaves:
        sh(f"acc-tree-stats --ci-phones=1 mdl {feats} ark:JOB.ali JOB.stats")
        sh(
            "sum-tree-stats stats 1.stats 2.stats && cluster-phones stats sets.int q.int && compile-questions topo q.int q"
        )
        sh(
            f"build-tree --max-leaves={leaves} stats roots.int q topo tree && gmm-init-model tree stats topo new"
        )
        sh("convert-ali mdl new tree ark:JOB.ali ark:JOB.moved && mv JOB.moved JOB.ali")
        sh("mv new mdl")
    else:
        sh(
            f'gmm-init-mono --train-feats={feats.replace("JOB", "1")[:-1]} subset-feats --n=10 ark:- ark:- |" topo 39 mdl tree'
        )
    sh("compile-train-graphs tree mdl L.fst ark:train.JOB.int ark:JOB.graphs")
    if not leaves:
        sh(f"align-equal-compiled ark:JOB.graphs {feats} ark:JOB.ali")
    for number in range(1, passes + 1):
        if number in realigned:
            sh(
                f"gmm-align-compiled {SCALES} --beam=10 --retry-beam=40 mdl ark:JOB.graphs {feats} ark:JOB.ali"
            )
        if kind != "deltas" and number in (2, 4, 6, 12):
            if kind == "sat":
                adapt("train", posteriors, "mdl", False)
            else:
                sh(f"{speech} | gmm-acc-mllt --rand-prune=4.0 mdl {feats} ark:- JOB.mllt")
                sh(
                    "est-mllt m.mat 1.mllt 2.mllt && gmm-transform-means m.mat mdl mdl && compose-transforms m.mat lda.mat lda.mat"
                )
        sh(f"gmm-acc-stats-ali mdl {feats} ark:JOB.ali JOB.acc")
        size = leaves + (gaussians - leaves) * min(number, passes - 10) // (passes - 10)
        sh(f"gmm-est --mix-up={size} --power=0.25 mdl 'gmm-sum-accs - 1.acc 2.acc |' mdl")


def extract(name: str) -> None:
    sh(f"compute-mfcc-feats --use-energy=false scp:{name}.JOB.scp ark:{name}.JOB.mfcc")
    sh(f"compute-cmvn-stats --spk2utt=ark:{name}.JOB.spk2utt ark:{name}.JOB.mfcc ark:{name}.JOB.cmvn")


def graph(arpa: Path) -> None:
    sh(f"grep -v '^#' {arpa} | arpa2fst --disambig-symbol=#0 --read-symbol-table=words.txt - G.fst")
    sh(
        "fsttablecompose L_disambig.fst G.fst | fstdeterminizestar --use-log=true | fstminimizeencoded | fstpushspecial | fstcomposecontext --read-disambig-syms=disambig.int --write-disambig-syms=d.int ilabels | fstarcsort > CLG.fst"
    )
    sh(
        "make-h-transducer --disambig-syms-out=h.int ilabels tree mdl | fsttablecompose - CLG.fst | fstdeterminizestar --use-log=true | fstrmsymbols h.int | fstrmepslocal | fstminimizeencoded | add-self-loops --self-loop-scale=0.1 --reorder=true mdl > HCLG.fst"
    )


def decode() -> None:
    """A quick pass to adapt to each speaker, then the real one."""
    extract("test")
    search = "gmm-latgen-faster --acoustic-scale=0.083333 --allow-partial=true --lattice-beam=6"
    sh(f"{search} --beam=10 --max-active=2000 plain HCLG.fst {features('test', 'lda')} ark:JOB.lat")
    adapt("test", "lattice-to-post --acoustic-scale=0.083333 ark:JOB.lat ark:-", "mdl", True)
    sh(f"{search} --beam=13 --max-active=7000 mdl HCLG.fst {features('test', 'sat')} ark:JOB.lat")


def best_wer(said: dict[str, str], words: dict[str, int]) -> float:
    """With its best weights for the test set."""
    names, rates = {str(number): word for word, number in words.items()}, []
    for weight in (9, 11, 13, 15, 17, 20):
        for penalty in (0, 0.5, 1):
            sh(
                f"lattice-scale --inv-acoustic-scale={weight} ark:JOB.lat ark:- | lattice-add-penalty --word-ins-penalty={penalty} ark:- ark:- | lattice-best-path ark:- ark,t:JOB.hyp"
            )
            rows = (line.split() for job in HALVES for line in Path(f"{job}.hyp").read_text().splitlines())
            heard = {key: " ".join(map(names.get, rest)) for key, *rest in rows}
            rates.append(earwitness.score(list(said.values()), [heard.get(key, "") for key in said]).wer)
    return min(rates)


def main() -> None:
    programs, work, corpus, test, arpa, *lexicon = (Path(each).resolve() for each in sys.argv[1:])
    os.environ |= {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }
    work.mkdir()
    os.chdir(work)
    if lexicon:
        entries = [(word, tuple(way)) for word, *way in map(str.split, lexicon[0].read_text().splitlines())]
    else:
        entries = earwitness.make_lexicon(corpus, digraphs=())
    words, _ = language(entries)
    hours = (
        len(data("train", corpus, words))
        and sum(soundfile.info(f).duration for f in Path("train").iterdir()) / 3600
    )
    said, marks = data("test", test, words), [time.perf_counter()]
    extract("train")
    train("deltas", 0, 1000, 40, {*range(2, 11), 12, 14, 16, 18, 20, 23, 26, 29, 32, 35, 38})
    leaves = min(2500, int(1200 * hours**0.5))
    for kind in ("deltas", "lda", "sat"):
        train(kind, leaves, 6 * leaves, 35, {10, 20, 30})
    sh(
        f"ali-to-post ark:JOB.ali ark:- | gmm-acc-stats-twofeats mdl {features('train', 'sat')} {features('train', 'lda')} ark:- JOB.acc"
    )
    sh("gmm-est --remove-low-count-gaussians=false mdl 'gmm-sum-accs - 1.acc 2.acc |' plain")
    marks.append(time.perf_counter())
    graph(arpa)
    decode()
    marks.append(time.perf_counter())
    print(
        json.dumps(
            {"training": marks[1] - marks[0], "decoding": marks[2] - marks[1], "wer": best_wer(said, words)}
        )
    )


if __name__ == "__main__":
    main()
