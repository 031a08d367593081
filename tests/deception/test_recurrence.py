"""LieDetector against torch's own layers, run on one unpadded sequence at a time."""

import copy

import pytest
import torch
from torch import nn

from earwitness.errors import InputError
from model import LieDetector


def alone(network, inputs, lengths):
    pooled = []
    for b, length in enumerate(lengths):
        states, last = network.gru(inputs[:length, b])
        last = (last[0] if isinstance(last, tuple) else last)[-1 - network.gru.bidirectional :]
        pooled.append(states.mean(0) if network.pooling == "mean" else last.flatten())
    return network.classifier(torch.stack(pooled))


def check(network, lengths, dtype=torch.float32):
    """Logits and every gradient, with NaN in the padding, against the oracle in float64."""
    inputs = torch.randn(len(lengths), max(lengths) + 2, network.gru.input_size, dtype=dtype).transpose(0, 1)
    for b, length in enumerate(lengths):
        inputs[length:, b] = torch.nan
    mix, outcomes = torch.randn(len(lengths), 2), []
    for call, each in ((nn.Module.__call__, network), (alone, copy.deepcopy(network).double())):
        x = inputs.to(each.classifier.weight.dtype).detach().requires_grad_()
        logits = call(each, x, torch.tensor(lengths))
        outcomes.append([logits, *torch.autograd.grad((logits * mix).sum(), [x, *each.parameters()])])
    for ours, expected in zip(*outcomes, strict=True):
        assert (ours - expected).abs().max() <= 2e-5 * expected.abs().max()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("pooling", ["last", "mean"])
@pytest.mark.parametrize(("width", "hidden"), [(13, 5), (13, 10), (13, 50), (1, 1), (40, 16), (16, 17)])
def test_the_kernel_agrees_with_torch(width, hidden, pooling, monkeypatch):
    monkeypatch.setattr(LieDetector, "summarise", None)
    monkeypatch.setattr("earwitness.deception.recurrence._PART", 1 << 17)
    check(LieDetector(width, hidden, pooling), [64, 1, 130, 65, 2])


@pytest.mark.parametrize("pooling", ["last", "mean"])
def test_it_agrees_at_20000_frames_with_a_long_memory(pooling):
    network = LieDetector(13, 10, pooling)
    network.gru.bias_hh_l0.data[10:20] += torch.linspace(0, 8, 10)
    check(network, [20_000])


def test_saturated_gates_agree():
    network = LieDetector(13, 10)
    network.gru.weight_ih_l0.data[::2] *= 300
    inputs, lengths = torch.randn(2, 50, 13).transpose(0, 1), torch.tensor([50, 9])
    torch.testing.assert_close(network(inputs, lengths), alone(network, inputs, lengths), atol=1e-4, rtol=0)


@pytest.mark.parametrize("pooling", ["last", "mean"])
@pytest.mark.parametrize(
    ("layer", "options"),
    [
        (nn.GRU, {"num_layers": 2}),
        (nn.GRU, {"bidirectional": True, "num_layers": 2}),
        (nn.GRU, {"bias": False}),
        (nn.GRU, {"batch_first": True}),
        (nn.LSTM, {"batch_first": True}),
        (nn.LSTM, {"bidirectional": True}),
    ],
)
def test_edited_models_stay_right(layer, options, pooling):
    network = LieDetector(13, 6, pooling)
    network.gru = layer(13, 6, **options)
    network.classifier = nn.Linear(6 * (1 + network.gru.bidirectional), 2)
    check(network, [9, 20, 1])


@pytest.mark.parametrize("bidirectional", [False, True])
def test_hidden_is_the_state_before_the_first_frame(bidirectional):
    network, inputs, lengths = LieDetector(13, 6), torch.randn(9, 3, 13), torch.tensor([9, 4, 2])
    network.gru, network.classifier = (
        nn.GRU(13, network.hidden_size, bidirectional=bidirectional),
        nn.Identity(),
    )
    hidden = torch.randn(1 + bidirectional, 3, 6)
    last = network.gru(nn.utils.rnn.pack_padded_sequence(inputs, lengths), hidden)[1]
    torch.testing.assert_close(network(inputs, lengths, hidden), last.transpose(0, 1).flatten(1))


def test_float64_stays_right():
    check(LieDetector(13, 6).double(), [9, 20, 1], torch.float64)


def test_padding_and_neighbours_change_no_bit():
    network, inputs = LieDetector(13, 10), torch.randn(90, 3, 13)
    network.classifier = nn.Identity()
    together = network(inputs, torch.tensor([30, 90, 5]))
    assert torch.equal(together[:1], network(inputs[:30, :1], torch.tensor([30])))


def test_the_state_dict_is_torchs():
    expected = [f"gru.{name}" for name in nn.GRU(13, 5).state_dict()]
    assert list(LieDetector(13, 5).state_dict()) == [*expected, "classifier.weight", "classifier.bias"]


@pytest.mark.parametrize(("width", "lengths"), [(13, [0, 3]), (13, [3, 9]), (13, [3]), (12, [3, 3])])
def test_impossible_batches_never_reach_the_kernel(width, lengths):
    with pytest.raises(InputError):
        LieDetector(13, 5)(torch.zeros(8, 2, width), torch.tensor(lengths))


def test_a_gru_with_a_hook_is_run_by_torch():
    from earwitness.deception.recurrence import has_kernel

    for register in (torch.nn.GRU.register_forward_hook, torch.nn.GRU.register_forward_pre_hook):
        gru = torch.nn.GRU(3, 2)
        assert has_kernel(gru, torch.zeros(4, 1, 3))
        register(gru, lambda *_: None)
        assert not has_kernel(gru, torch.zeros(4, 1, 3))
