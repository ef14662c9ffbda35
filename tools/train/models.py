"""The PyTorch definitions of the `mmt` and `text-classifier` families.

Their `state_dict` names are the ones that libmmt loads, and their results are the ones that it is held to.
"""

import torch
from torch import Tensor, nn


class PatchEmbedding(nn.Module):
    def __init__(self, channels: int, patch: int, dim: int) -> None:
        super().__init__()
        self.proj = nn.Conv2d(channels, dim, kernel_size=patch, stride=patch)

    def forward(self, pixels: Tensor) -> Tensor:
        """[batch, channels, height, width] -> [batch, patches, dim], in raster order."""
        patches: Tensor = self.proj(pixels)
        return patches.flatten(2).transpose(1, 2)


class TextEmbedding(nn.Module):
    def __init__(self, vocab_size: int, max_tokens: int, dim: int) -> None:
        super().__init__()
        self._emb = nn.Embedding(vocab_size, dim)
        self.pos_emb = nn.Parameter(0.02 * torch.randn(1, max_tokens, dim))

    def forward(self, ids: Tensor) -> Tensor:
        """[batch, tokens] -> [batch, tokens, dim]."""
        words: Tensor = self._emb(ids)
        return words + self.pos_emb[:, : ids.shape[1]]


class Block(nn.Module):
    """A pre-norm Transformer block."""

    def __init__(self, dim: int, heads: int, mlp_dim: int, dropout: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(dim)
        self.attn = nn.MultiheadAttention(dim, heads, dropout=dropout, batch_first=True)
        self.norm2 = nn.LayerNorm(dim)
        self.mlp = nn.Sequential(
            nn.Linear(dim, mlp_dim),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(mlp_dim, dim),
            nn.Dropout(dropout),
        )

    def forward(self, x: Tensor, key_bias: Tensor | None = None) -> Tensor:
        """x: [batch, tokens, dim]. key_bias, [batch, tokens], is added to the scores of each key."""
        normed = self.norm1(x)
        x = x + self.attn(normed, normed, normed, key_padding_mask=key_bias, need_weights=False)[0]
        output: Tensor = x + self.mlp(self.norm2(x))
        return output


class FusedEncoder(nn.Module):
    """The `mmt` family: one encoder over a class token, a picture's patches and a text's tokens.

    `forward` gives the fused vector and never calls `head`: logits are `model.head(model(pixels, ids))`.
    With `classes=0` there is no head.
    """

    def __init__(
        self,
        *,
        image_size: tuple[int, int] = (224, 224),
        patch: int = 16,
        channels: int = 3,
        vocab_size: int = 1000,
        max_tokens: int = 32,
        dim: int = 256,
        depth: int = 4,
        heads: int = 4,
        mlp_dim: int = 1024,
        classes: int = 10,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.image_size = image_size
        self.heads = heads
        patches = (image_size[0] // patch) * (image_size[1] // patch)
        self.cls_ = nn.Parameter(0.02 * torch.randn(1, 1, dim))
        self.pos_embed = nn.Parameter(0.02 * torch.randn(1, 1 + patches + max_tokens, dim))
        self.patch_embed = PatchEmbedding(channels, patch, dim)
        self.text_embed = TextEmbedding(vocab_size, max_tokens, dim)
        self.blocks = nn.ModuleList(Block(dim, heads, mlp_dim, dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(dim)
        if classes:
            self.head = nn.Linear(dim, classes)

    def sequence(self, pixels: Tensor, ids: Tensor) -> Tensor:
        """The first block's input: [batch, 1 + patches + tokens, dim]."""
        cls = self.cls_.expand(pixels.shape[0], -1, -1)
        x = torch.cat([cls, self.patch_embed(pixels), self.text_embed(ids)], dim=1)
        return x + self.pos_embed[:, : x.shape[1]]

    def forward(self, pixels: Tensor, ids: Tensor) -> Tensor:
        """pixels: [batch, channels, height, width] in [0, 1]; ids: [batch, tokens] -> [batch, dim]."""
        x = self.sequence(pixels, ids)
        for block in self.blocks:
            x = block(x)
        vector: Tensor = self.norm(x[:, 0])
        return vector


class TextClassifier(nn.Module):
    """The `text-classifier` family: one self-attention over word embeddings, a mean and a linear layer."""

    def __init__(
        self, *, vocab_size: int, classes: int, dim: int = 256, heads: int = 8, pad_id: int = 1
    ) -> None:
        super().__init__()
        self.heads = heads
        self.pad_id = pad_id
        self.embedding = nn.Embedding(vocab_size, dim)
        self.mha = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.fc = nn.Linear(dim, classes)

    def vector(self, ids: Tensor) -> Tensor:
        """[batch, tokens] -> [batch, dim]. Padding is masked as a key, but its rows count in the mean."""
        x = self.embedding(ids)
        mixed: Tensor = self.mha(x, x, x, key_padding_mask=ids == self.pad_id, need_weights=False)[0]
        return mixed.mean(dim=1)

    def forward(self, ids: Tensor) -> Tensor:
        """[batch, tokens] -> logits, [batch, classes]."""
        logits: Tensor = self.fc(self.vector(ids))
        return logits
