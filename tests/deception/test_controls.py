"""Real speech, relabelled: the defaults must find a cue that is there, and none that is not."""

from tools.relabel_an4 import relabel


def test_the_sex_of_unseen_speakers_is_learnt(shared, figures, tmp_path):
    found = figures("--source", relabel(shared / "data/an4", tmp_path, "sex"), "--folds", 5)
    assert found["accuracy"] >= 0.93 and found["better_than_chance"]


def test_a_random_label_per_speaker_is_not_learnt_unless_the_split_shares_speakers(shared, figures, tmp_path):
    source = relabel(shared / "data/an4", tmp_path, "random")
    assert figures("--source", source, "--folds", 3)["findings"][0].startswith("No better than chance")
    assert figures("--source", source, "--split", "utterance")["better_than_chance"]
