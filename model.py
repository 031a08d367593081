"""The truth-or-lie network of section 2.5. `train.py` trains whatever is defined here."""

from torch import Tensor, nn

from earwitness.deception.recurrence import summarise


class LieDetector(nn.Module):
    """A one-layer, unidirectional GRU over MFCC frames, and a linear layer to two logits: truth, lie.

    `gru` may be changed to any of torch's recurrent layers (more layers, bidirectional, an LSTM).
    Those run on torch's own code, which is slower than the kernel that this one gets.
    """

    def __init__(self, input_size: int, hidden_size: int, pooling: str = "last") -> None:
        super().__init__()
        self.gru = nn.GRU(input_size, hidden_size)
        self.classifier = nn.Linear(hidden_size, 2)
        self.pooling = pooling  # "last": the state at the last real frame; "mean": over real frames

    def forward(self, inputs: Tensor, inputs_lengths: Tensor) -> Tensor:
        """(frames, batch, features) and (batch,) -> (batch, 2) logits. Padding never changes them."""
        return self.classifier(summarise(self.gru, inputs, inputs_lengths, self.pooling))
