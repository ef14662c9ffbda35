"""The training loop: Adam, a warm-up, a learning rate lowered on a plateau, clipping and early stopping."""

import copy
import math
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Schedule:
    learning_rate: float = 3e-4
    warmup_steps: int = 20
    clip_norm: float = 1.0
    epochs: int = 100
    patience: int = 8  # epochs without a better validation loss; the rate halves after half as many
    minutes: float = math.inf  # no epoch starts after this


class Score(NamedTuple):
    loss: float
    accuracy: float


def evaluate(model: nn.Module, batches: Iterable[tuple[Tensor, Tensor]]) -> Score:
    """Scores (logits, labels) batches. Pass a generator, so that they are computed in evaluation mode."""
    model.eval()
    with torch.no_grad():
        logits, labels = (torch.cat(parts) for parts in zip(*batches, strict=True))
    loss = nn.functional.cross_entropy(logits.float(), labels)
    return Score(loss.item(), (logits.argmax(dim=1) == labels).double().mean().item())


def fit(
    model: nn.Module,
    losses: Callable[[], Iterable[Tensor]],
    validate: Callable[[], Score],
    schedule: Schedule,
) -> Score:
    """Leaves the model with the weights of its best epoch, and returns that epoch's validation score.

    `losses` generates one epoch, a batch's loss at a time; the weights are updated between its steps.
    """
    optimizer = torch.optim.Adam(model.parameters(), lr=schedule.learning_rate, fused=True)
    warmup = torch.optim.lr_scheduler.LinearLR(optimizer, 0.01, total_iters=schedule.warmup_steps)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer, factor=0.5, patience=max(schedule.patience // 2 - 1, 0)
    )
    best, best_epoch, best_weights = validate(), 0, copy.deepcopy(model.state_dict())
    deadline = time.monotonic() + 60 * schedule.minutes

    for epoch in range(1, schedule.epochs + 1):
        model.train()
        for loss in losses():
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(model.parameters(), schedule.clip_norm, error_if_nonfinite=True)
            optimizer.step()
            warmup.step()

        score = validate()
        print(
            f"epoch {epoch}: validation loss {score.loss:.4f}, accuracy {score.accuracy:.1%},"
            f" learning rate {optimizer.param_groups[0]['lr']:.2g}",
            file=sys.stderr,
        )
        plateau.step(score.loss)
        if score.loss < best.loss:
            best, best_epoch, best_weights = score, epoch, copy.deepcopy(model.state_dict())
        if epoch - best_epoch >= schedule.patience or time.monotonic() > deadline:
            break

    model.load_state_dict(best_weights)
    model.eval()
    return best
