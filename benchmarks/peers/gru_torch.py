"""The lie detector on padded `nn.GRU`: `gru_torch.py CORPUS HIDDEN EPOCHS`."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


class Padded(nn.Module):
    def __init__(self, width: int, hidden: int, pooling: str = "last") -> None:
        super().__init__()
        self.gru, self.classifier, self.pooling = nn.GRU(width, hidden), nn.Linear(hidden, 2), pooling

    def forward(self, inputs: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        states = self.gru(inputs)[0]
        if self.pooling == "mean":
            real = torch.arange(len(inputs))[:, None] < lengths
            return self.classifier((states * real[..., None]).sum(0) / lengths[:, None])
        return self.classifier(states[lengths - 1, torch.arange(len(lengths))])


def read(folders: list[Path]) -> list[tuple[torch.Tensor, int]]:
    lines = [(f, line.split()) for f in folders for line in (f / "transcripts.txt").read_text().splitlines()]
    return [(torch.tensor(np.load(f / f"{w[0]}.mfcc.npy")).float(), int(w[1][0] == "L")) for f, w in lines]


def main(corpus: str, hidden: str, epochs: str) -> None:
    torch.set_num_threads(1)  # its best: the products are tiny
    torch.set_flush_denormal(True)  # vanishing gradients would slow it
    folders = sorted(Path(corpus).iterdir())
    a, b = round(0.6 * len(folders)), round(0.8 * len(folders))
    training, validation, test = read(folders[:a]), read(folders[a:b]), read(folders[b:])
    scale, centre = torch.std_mean(torch.cat([frames for frames, _ in training]), 0)
    network = Padded(13, int(hidden))
    optimiser = torch.optim.Adam(network.parameters(), 0.01)

    def run(batch: list[tuple[torch.Tensor, int]]) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = nn.utils.rnn.pad_sequence([(frames - centre) / scale for frames, _ in batch])
        lengths, labels = torch.tensor([(len(frames), label) for frames, label in batch]).T
        return network(inputs, lengths), labels

    for _ in range(int(epochs)):
        for batch in torch.randperm(len(training)).split(16):
            optimiser.zero_grad()
            nn.functional.cross_entropy(*run([training[i] for i in batch])).backward()
            optimiser.step()
        with torch.no_grad():
            print(nn.functional.cross_entropy(*run(validation)))
    with torch.no_grad():
        logits, labels = run(test)
    print((logits.argmax(1) == labels).float().mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
