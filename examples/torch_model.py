"""Audit a PyTorch model of your own: here, a small denoising autoencoder.

python examples/torch_model.py
shillscan audit LOG --model examples.torch_model:Autoencoder --set model.epochs=50
"""

import torch
from torch import nn

import shillscan
from shillscan.testing import check_model

BATCH = 256


class Autoencoder:
    def __init__(self, hidden=32, epochs=30):
        self.hidden, self.epochs = hidden, epochs

    def fit(self, likes, seed):
        """`likes` is a SciPy CSR matrix, users x items."""
        torch.manual_seed(seed)
        self.likes = likes
        n_users, n_items = likes.shape
        self.network = nn.Sequential(
            nn.Dropout(0.5),
            nn.Linear(n_items, self.hidden),
            nn.Tanh(),
            nn.Linear(self.hidden, n_items),
        )
        optimiser = torch.optim.Adam(self.network.parameters(), lr=0.01)
        for _ in range(self.epochs):
            for users in torch.randperm(n_users).split(BATCH):
                profiles = torch.from_numpy(likes[users.numpy()].toarray())
                loss = nn.functional.cross_entropy(self._logits(profiles), profiles)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        self.network.eval()

    def score(self, users):
        """A row for each of these users, and a column for every item."""
        with torch.no_grad():
            return self._logits(torch.from_numpy(self.likes[users].toarray()))

    def _logits(self, profiles):
        return self.network(nn.functional.normalize(profiles))


if __name__ == "__main__":
    check_model(Autoencoder)
    log, _ = shillscan.generate_log(users=400, items=200)
    print(shillscan.audit(log, model=Autoencoder, attack="copy", defence="none", seeds=2))
