"""The truth-or-lie network of section 2.5. `train.py` trains whatever is defined here."""

import torch
from torch import Tensor, nn

from earwitness.deception import recurrence

FAST = True  # a compiled kernel does what `summarise` does; turn it off to make a change there count


class LieDetector(nn.Module):
    """A one-layer, unidirectional GRU over MFCC frames, and a linear layer to two logits: truth, lie.

    `gru` may be changed to any of torch's recurrent layers (more layers, bidirectional, an LSTM).

    >>> LieDetector(input_size=13, hidden_size=10)(torch.zeros(500, 3, 13), torch.tensor([120, 500, 7])).shape
    torch.Size([3, 2])
    """

    def __init__(self, input_size: int, hidden_size: int, pooling: str = "last") -> None:
        super().__init__()
        self.hidden_size = hidden_size
        self.gru = nn.GRU(input_size, hidden_size)
        self.classifier = nn.Linear(hidden_size, 2)
        self.pooling = pooling  # "last": the state at the last real frame; "mean": over real frames

    def forward(self, inputs: Tensor, inputs_lengths: Tensor, hidden: Tensor | None = None) -> Tensor:
        """(frames, batch, features) and (batch,) -> (batch, 2) logits. Padding never changes them.

        `hidden` (1, batch, hidden_size) is the state before the first frame, by default zeros.
        """
        lengths = recurrence.checked_lengths(self.gru, inputs, inputs_lengths, self.pooling)
        if FAST and hidden is None and recurrence.has_kernel(self.gru, inputs):
            summary = recurrence.summarise(self.gru, inputs, lengths, self.pooling)
        elif self.gru.bidirectional:  # its backward direction must not start in the padding
            summary = recurrence.summarise_both_ways(self.gru, inputs, lengths, self.pooling, hidden)
        else:
            summary = self.summarise(inputs, lengths.to(inputs.device), hidden)
        return self.classifier(summary)

    def summarise(self, inputs: Tensor, lengths: Tensor, hidden: Tensor | None) -> Tensor:
        """One vector for each sequence: (batch, hidden_size).

        Packing would skip the padding, but on the CPU its backward pass is quadratic in length.
        """
        real = (torch.arange(len(inputs), device=inputs.device)[:, None] < lengths)[..., None]
        inputs = inputs.where(real, 0)  # a NaN in the padding would reach the gradients
        time = int(self.gru.batch_first)  # the axis along which the layer wants its frames
        states = self.gru(inputs.transpose(0, time), hidden)[0].transpose(0, time)  # (frames, batch, units)
        if self.pooling == "mean":
            return (states * real).sum(0) / lengths[:, None]
        return states[lengths - 1, torch.arange(len(lengths), device=inputs.device)]
