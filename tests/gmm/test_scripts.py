import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from scipy.special import logsumexp
from scipy.stats import norm

import a3_gmm
import a3_gmm_structured
from earwitness.audio.features import mfcc
from earwitness.audio.reading import read_audio
from earwitness.audio.silence import digital_silence
from earwitness.gmm.frames import Frames

both = pytest.mark.parametrize("script", [a3_gmm, a3_gmm_structured])
paths = pytest.mark.parametrize("fast", [False, True], ids=["plain", "fast"])
rng = np.random.default_rng(0)
X = rng.normal(0, 30, (50, 13))


def random_theta(script, name="a", M=5):
    model = script.theta(name, M)
    model.omega, model.mu = rng.dirichlet(np.ones(M))[:, None], rng.normal(0, 9, (M, 13))
    model.Sigma[:] = rng.uniform(0.5, 20, (M, 13))
    return model


def oracle(model, frames=X):
    log_Bs = norm.logpdf(frames, model.mu[:, None], np.sqrt(model.Sigma)[:, None]).sum(axis=2)
    joint = log_Bs + np.log(model.omega)
    return log_Bs, joint - logsumexp(joint, axis=0), logsumexp(joint, axis=0).sum()


@pytest.fixture
def corpus(root, tmp_path):
    for name in ("S-1", "S-2", "S-3"):
        shutil.copytree(root / "data" / name, tmp_path / name, ignore=shutil.ignore_patterns("*.flac"))
    return tmp_path


@both
def test_utility_functions_agree_with_scipy(script):
    model = random_theta(script)
    log_Bs, log_Ps, likelihood = oracle(model)
    np.testing.assert_allclose([script.log_b_m_x(m, X, model) for m in range(5)], log_Bs, rtol=1e-9)
    np.testing.assert_allclose(script.log_b_m_x(slice(1, 4), X, model), log_Bs[1:4], rtol=1e-9)
    assert isinstance(script.log_b_m_x(2, X[3], model), float)
    assert script.logLik(log_Bs, model) == pytest.approx(likelihood, rel=1e-9)
    if script is a3_gmm:
        posteriors = [script.log_p_m_x(m, X, model) for m in range(5)]
        assert isinstance(script.log_p_m_x(2, X[3], model), float)
        assert script.log_b_m_x(2, X[3], model, [9.0] * 5) == pytest.approx(log_Bs[2, 3], rel=1e-9)
    else:
        posteriors = script.log_p_m_x(log_Bs, model)
    np.testing.assert_allclose(posteriors, log_Ps, rtol=1e-9, atol=1e-11)


def test_structured_theta():
    model = random_theta(a3_gmm_structured)
    mu, Sigma = model.mu[1], model.Sigma[1]
    expected = (mu**2 / (2 * Sigma)).sum() + 6.5 * np.log(2 * np.pi) + np.log(Sigma).sum() / 2
    assert model.precomputedForM(1) == pytest.approx(expected, rel=1e-12)
    model.reset_omega(np.full(5, 0.2))
    assert model.omega.shape == (5, 1)
    for reset in (model.reset_omega, model.reset_mu, model.reset_Sigma):
        with pytest.raises(ValueError, match="shape"):
            reset(np.ones((13, 5)))


@both
@paths
@pytest.mark.parametrize("k", [0, 2, 9])
def test_test_prints_the_best_and_judges_for_any_k(script, k, fast, capsys):
    models = [random_theta(script, name) for name in "abc"]
    expected = sorted(((oracle(model)[2], model.name) for model in models), reverse=True)
    best = "abc".index(expected[0][1])
    assert script.test(X, best, models, k, fast) == 1
    lines = capsys.readouterr().out.splitlines()
    assert lines[:1] == [expected[0][1]][:k]
    printed = [(pytest.approx(float(line.split()[1]), rel=1e-6), line.split()[0]) for line in lines[1:]]
    assert printed == expected[:k]
    assert script.test(X, (best + 1) % 3, models, k, fast) == 0


@both
@pytest.mark.parametrize(("epsilon", "maxIter", "updates"), [(0, 0, 1), (0, 3, 4), (1e9, 20, 2)])
@paths
def test_train_makes_the_updates_of_algorithm_1(script, epsilon, maxIter, updates, fast, monkeypatch):
    calls, (owner, name) = [], (Frames, "statistics") if fast else (a3_gmm, "update")
    step = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(1) or step(*args))
    model = script.train("a", rng.normal(size=(2000, 13)), 4, epsilon, maxIter, fast=fast)
    assert (len(calls), type(model), model.omega.shape) == (updates, script.theta, (4, 1))


@pytest.mark.parametrize("level", [0, 8 / 32768], ids=["zeros", "A-law silence"])
@paths
def test_digital_silence_does_not_decide_the_speaker(root, level, fast):
    def speech(name, indices, seconds):
        clips = [read_audio(root / "data" / name / f"{i}.flac")[0] for i in indices]
        return mfcc(np.concatenate([*clips, np.full(int(seconds * 16000), level, np.float32)]), 16000)

    models = [a3_gmm.train("", speech(name, range(9), s), fast=fast) for name, s in (("S-1", 1), ("S-3", 0))]
    assert a3_gmm.test(speech("S-3", [9], 0.1), 1, models, 0, fast) == 1
    assert a3_gmm.test(speech("S-3", [9], 20), 1, models, 0, fast) == 1


def test_silence_is_found_after_opus(root, tmp_path):
    speech = read_audio(root / "data/S-1/0.flac")[0]
    soundfile.write(tmp_path / "a.ogg", np.concatenate([speech, np.zeros(5 * 16000)]), 16000, "OPUS")
    assert digital_silence(mfcc(*read_audio(tmp_path / "a.ogg")))[-300:-10].all()


def test_odd_arguments():
    model, X = a3_gmm.theta("", 2, 3), np.random.default_rng(0).normal(size=(50, 3))
    with pytest.raises(ValueError, match="do not fit"):
        a3_gmm.log_b_m_x(0, X[:, :1], model)
    assert a3_gmm.logLik(np.array([[0, -np.inf], [0, -np.inf]]), model) == -np.inf
    assert np.array_equal(a3_gmm.train("", X, 2, 0, 3.0).mu, a3_gmm.train("", X, 2, 0, 3).mu)
    assert np.array_equal(a3_gmm.train("", X, 2, 0.1, np.inf).mu, a3_gmm.train("", X, 2, 0.1, 999).mu)


def test_the_demo_report(run, python):
    result = python("-X", "importtime", "a3_gmm.py")
    lines = result.stdout.splitlines()
    assert lines[::6] == [f"S-{i}" for i in range(1, 13)] and len(lines) == 72
    assert "demo corpus" in result.stderr and float(result.stderr.split("Accuracy: ")[1][:5]) > 0.9
    assert " torch" not in result.stderr and " numba" not in result.stderr
    assert run("--jobs", 1, main=a3_gmm_structured.main).stdout == result.stdout
    assert run("--seed", 1, main=a3_gmm.main).stdout != result.stdout
    assert len(run("--speakers", 4, "-k", 1, main=a3_gmm.main).stdout.splitlines()) == 8


@pytest.mark.parametrize("flags", [[], ["--fast"]])
def test_the_report_is_the_same_on_any_number_of_cores(run, flags, monkeypatch):
    monkeypatch.setattr("earwitness.speakers.handout._CELLS", 1 << 14)
    flags = ["--speakers", 3, *flags]
    reports = {run(*flags, *jobs, main=a3_gmm.main).stdout for jobs in ([], ["--jobs", 1], ["--jobs", 5])}
    monkeypatch.setattr("earwitness.workers.cores", lambda: 1)
    assert reports == {run(*flags, main=a3_gmm.main).stdout} != {""}


def test_one_speaker_has_no_accuracy(run):
    assert "Accuracy means nothing with one speaker" in run("--speakers", 1, main=a3_gmm.main).stderr


def test_holes_are_named_and_strays_change_nothing(run, corpus):
    clean = run("--source", corpus, main=a3_gmm.main)
    (corpus / "__MACOSX").mkdir()
    for stray in (".DS_Store", "README", "S-1/._0.wav", "S-1/README.txt", "__MACOSX/0.wav"):
        (corpus / stray).write_bytes(b"\0\1")
    strays = run("--source", corpus, main=a3_gmm.main)
    assert (strays.stdout, strays.stderr) == (clean.stdout, clean.stderr)
    for path in sorted(corpus.glob("S-2/*.npy"))[1:]:
        path.unlink()
    np.save(corpus / "S-3/10.mfcc.npy", mfcc(np.zeros(8000), 16000))
    holes = run("--source", corpus, main=a3_gmm.main)
    assert holes.stdout.splitlines()[::4] == ["S-1", "S-3"] and "S-2 -" in holes.stdout
    assert "S-2 has one utterance" in holes.stderr and "10.mfcc.npy: left out" in holes.stderr


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((40, 13), np.nan), "NaN"),
        (np.ones((13, 40)), "transposed"),
        (np.ones((40, 12)), "width 12, not 13"),
        (np.array([{}], object), "pickled"),
        (np.ones(13), "shape (13,)"),
        (np.ones((0, 13)), "shape (0, 13)"),
    ],
)
@pytest.mark.parametrize("name", ["S-1/0.mfcc.npy", "S-3/7.mfcc.npy"])
def test_bad_features_are_refused(refused, corpus, array, cause, name):
    np.save(corpus / name, array)
    message = refused("--source", corpus, main=a3_gmm.main)
    assert name in message and cause in message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-M 0", "at least 1"),
        ("-M 4000", "too few for 4000 components"),
        ("--epsilon nan", "not nan"),
        ("--maxIter x", "invalid int"),
        ("--speakers 99", "has 12 speakers"),
        ("--source nowhere", "not a folder"),
        ("--source docs", "no speakers"),
    ],
)
def test_bad_flags_are_refused(refused, flags, cause, root, monkeypatch):
    monkeypatch.chdir(root)
    assert cause in refused(*flags.split(), main=a3_gmm.main)


@pytest.mark.parametrize(("interrupt", "status"), [(False, 141), (True, 130)])
def test_a_closed_pipe_or_ctrl_c_ends_quietly(root, interrupt, status):
    command = [sys.executable, "a3_gmm.py", *["-M", "512"] * interrupt]
    with subprocess.Popen(
        command,
        cwd=root,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        child.stdout.close()
        child.stderr.readline()  # the note on the demo corpus: the run has begun
        if interrupt:
            child.send_signal(signal.SIGINT)
        assert (child.stderr.read(), child.wait()) == (b"", status)


def test_real_speakers_are_identified(run, shared):
    result = run("--source", shared / "data/an4/train", main=a3_gmm.main)
    assert float(result.stderr.split()[1]) > 0.9
