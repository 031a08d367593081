"""A plain two-layer BiLSTM of 128 units on word ids, as the baseline for punctuation."""

from collections import Counter

import numpy as np
import torch

WINDOW, BATCH = 128, 16


def marks_by_bilstm(keys, marks, test_keys, epochs):
    torch.manual_seed(0)
    ids = {key: i for i, (key, count) in enumerate(Counter(keys).most_common(), 1) if count > 1}
    x, test = (torch.tensor([ids.get(key, 0) for key in part]) for part in (keys, test_keys))
    y = torch.from_numpy(marks).long()
    table, out = torch.nn.Embedding(len(ids) + 1, 128), torch.nn.Linear(256, 4)
    lstm = torch.nn.LSTM(128, 128, 2, batch_first=True, bidirectional=True)
    optimiser = torch.optim.Adam(
        [p for part in (table, lstm, out) for p in part.parameters()], 3e-3, fused=True
    )
    batch = int(np.clip(len(x) // WINDOW // 40, 1, BATCH))
    steps = epochs * len(x) // (WINDOW * batch)
    for step in range(steps):
        places = torch.randint(len(x) - WINDOW, (batch, 1)) + torch.arange(WINDOW)
        optimiser.param_groups[0]["lr"] = 3e-3 * min(1, 2 * (1 - step / steps))
        logits = out(lstm(table(x[places]))[0])
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), y[places].flatten()).backward()
        optimiser.step()
        optimiser.zero_grad()
    with torch.no_grad():
        return out(lstm(table(test[None]))[0])[0].argmax(1).numpy()
