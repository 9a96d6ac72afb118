"""The baseline: a plain PyTorch program in the style of the papers' own, which shares no code with noisylab.

A stock torchvision ResNet in float32, PIL augmentation in a DataLoader, default Adam, `.item()` in every step,
and evaluation with autograd on.

    python -m benchmarks.plain '{"method": "rent", "epochs": 2}'
"""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import DataLoader, Subset
from torchvision import datasets, models, transforms

CLASSES, RATE = 10, 0.5


@dataclass(frozen=True)
class Run:
    root: str
    method: str = "rent"
    model: str = "resnet34"
    alpha: float = 1.0
    train_size: int = 50_000
    test_size: int = 10_000
    warmup: int = 0
    epochs: int = 1
    threads: int = 1
    workers: int = 0
    device: str = "cpu"


def stack(channels: int) -> nn.Module:
    layers: list[nn.Module] = []
    for width in (32, 64, 128, 256):
        layers += [nn.Conv2d(channels, width, 3, 2, 1), nn.BatchNorm2d(width), nn.LeakyReLU()]
        channels = width
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(1024, CLASSES))


def weighted_loss(run: Run, logits: Tensor, y: Tensor, matrix: Tensor) -> Tensor:
    losses, p = F.cross_entropy(logits, y, reduction="none"), logits.detach().softmax(dim=1)
    weights = (p / (p @ matrix)).gather(1, y[:, None]).squeeze(1) + 1e-12
    if run.method == "rw":
        return (weights * losses).mean()
    if run.method == "rent":
        return losses[torch.multinomial(weights, len(y), replacement=True)].mean()
    return torch.distributions.Dirichlet(run.alpha * weights / weights.sum()).sample((len(y),)).mean(dim=0) @ losses


def twin_loss(twins: list[nn.ModuleDict], x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    losses, extra = [], x.new_zeros(())
    for twin in twins:
        x1 = twin["g1"](x) if "g1" in twin else x
        logits = twin["net"](x1)
        losses.append(F.cross_entropy(logits, y, reduction="none"))
        if "g1" in twin:
            x2 = twin["g2"](x)
            merged = F.gumbel_softmax(logits + 0.2 * x2.detach())
            channel = twin["lift"](torch.cat([merged, torch.randn_like(merged)])).view(-1, 1, 32, 32)
            noisy, blind = twin["t"](torch.cat([torch.cat([torch.randn_like(x1), x1]), channel], dim=1)).chunk(2)
            fit = F.cross_entropy(noisy, y, reduction="none")
            policy = F.cross_entropy(x2, merged.detach(), reduction="none") / (1 + fit.detach())
            extra = extra + 0.1 * (fit.mean() + policy.mean() - blind.log_softmax(dim=1).mean())
    first, second = (loss.argsort()[: int((1 - RATE) * len(y))] for loss in losses)
    return losses[0][second].mean() + losses[1][first].mean() + extra, logits


def epochs(run: Run) -> Iterator[dict[str, float]]:
    torch.set_num_threads(run.threads)
    matrix = torch.full((CLASSES, CLASSES), RATE / (CLASSES - 1)).fill_diagonal_(1 - RATE)
    augment = [transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    train = datasets.CIFAR10(run.root, transform=transforms.Compose(augment))
    train.targets = torch.multinomial(matrix[train.targets], 1).squeeze(1).tolist()
    test = datasets.CIFAR10(run.root, train=False, transform=transforms.ToTensor())
    # Workers fork, as in a program started by hand. Spawned ones would import torch in every epoch.
    workers = {"num_workers": run.workers, "multiprocessing_context": "fork" if run.workers else None}
    train_loader, test_loader = (
        DataLoader(Subset(part, range(size)), 128, shuffle=part is train, **workers)  # type: ignore[arg-type]
        for part, size in ((train, run.train_size), (test, run.test_size))
    )
    twins = []
    for _ in range(2 if run.method in ("coteaching", "causal") else 1):
        parts = {"net": models.get_model(run.model, num_classes=CLASSES)}
        if run.method == "causal":
            parts |= {"g1": nn.Conv2d(3, 3, 1), "g2": stack(3), "lift": nn.Linear(CLASSES, 1024), "t": stack(4)}
        twins.append(nn.ModuleDict(parts))
    everything, net, matrix = nn.ModuleList(twins).to(run.device), twins[0]["net"], matrix.to(run.device)
    optimizer = torch.optim.Adam(everything.parameters(), 1e-3)

    for epoch in range(run.warmup + run.epochs):
        start, total, right, test_right = time.perf_counter(), 0.0, 0, 0
        everything.train()
        for x, y in train_loader:
            x, y = x.to(run.device), y.to(run.device)
            if len(twins) > 1:
                loss, logits = twin_loss(twins, x, y)
            else:
                logits = net(x)
                loss = F.cross_entropy(logits, y) if epoch < run.warmup else weighted_loss(run, logits, y, matrix)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total, right = total + loss.item(), right + int((logits.argmax(dim=1) == y).sum().item())
        everything.eval()
        for x, y in test_loader:
            test_right += int((net(x.to(run.device)).argmax(dim=1) == y.to(run.device)).sum().item())
        accuracies = {"train_acc": right / run.train_size, "test_acc": test_right / run.test_size}
        yield {"loss": total / len(train_loader), **accuracies, "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    for row in epochs(Run(**json.loads(sys.argv[1]))):
        print(json.dumps(row), flush=True)
