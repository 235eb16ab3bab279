"""iTransformer: attention across channels."""

from typing import ClassVar

from pydantic import PositiveFloat, PositiveInt
from torch import nn

from decodekit import DecodekitError, Info, Size, plugin
from decodekit.plugins._classifier import NetworkDecoder, flat_head, time_embedding
from decodekit.plugins._network import Share
from decodekit.plugins._numerics.batches import chunk_size


@plugin
class ITransformer(NetworkDecoder):
    """A transformer whose tokens are the channels' whole time courses.

    Its time grows with the square of the number of channels.

    width: features of each channel.
    layers: encoder layers.
    heads: attention heads; `width` must be a multiple of it.
    dropout: the share of features dropped in the layers and before the last one.
    """

    citation: ClassVar[str] = "Liu et al. 2024"
    largest_gradient: ClassVar[float] = 4.0

    epochs: PositiveInt = 30
    lr: PositiveFloat = 3e-3
    patience: PositiveInt = 5
    width: PositiveInt = 16
    layers: PositiveInt = 1
    heads: PositiveInt = 2
    dropout: Share = 0.1

    def check(self, info: Info) -> None:
        super().check(info)
        if self.width % self.heads:
            raise DecodekitError(
                f"width ({self.width}) must be a multiple of heads ({self.heads})", key="width"
            )

    def n_weights(self, size: Size) -> int:
        return self.width * (
            size.bins + size.channels * size.classes + 8 * self.layers * self.width
        )

    def n_activations(self, size: Size) -> int:
        return 3 * size.features + 24 * self.layers * self.width * size.channels

    def memory(self, size: Size) -> int:
        """Outside training, PyTorch forms the attention matrices of a whole batch."""
        batch = max(self.batch_size, chunk_size(size.channels, size.bins))
        attention = 4 * min(batch, size.trials) * self.heads * size.channels**2
        return super().memory(size) + attention

    def build(self) -> nn.Module:
        n_channels, n_bins = self.input_shape_
        return nn.Sequential(
            time_embedding(n_bins, self.width),
            *(self._encoder_layer() for _ in range(self.layers)),
            nn.LayerNorm(self.width),
            flat_head(n_channels * self.width, self.n_classes_, self.dropout),
        )

    def _encoder_layer(self) -> nn.Module:
        layer = nn.TransformerEncoderLayer(
            self.width, self.heads, 2 * self.width, self.dropout, "gelu", batch_first=True
        )
        # Dropping attention weights would need every channels x channels matrix in memory.
        layer.self_attn.dropout = 0.0
        return layer
