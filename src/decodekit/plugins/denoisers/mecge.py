"""MECG-E: state-space (Mamba) blocks on a time course's spectrogram."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from decodekit import Size, plugin
from decodekit.plugins.denoisers._series import SeriesDenoiser, zeroed

COMPRESSION = 0.3
LONGEST_FRAME = 64
STATE_SIZE = 4
CONVOLUTION = 4


@plugin
class Mecge(SeriesDenoiser):
    """Mamba blocks that correct a spectrogram, adapted to learn from the class means.

    width: features at each time and frequency. 32 in the paper.
    layers: blocks, each bidirectional along time and then along frequency. 4 in the paper.
    """

    width: PositiveInt = 8
    layers: PositiveInt = 1
    epochs: PositiveInt = 4
    batch_size: PositiveInt = 64
    lr: PositiveFloat = 0.01

    citation = "Hung et al. 2024"

    def n_weights(self, size: Size) -> int:
        return 16 * self.layers * self.width**2

    def n_activations(self, size: Size) -> int:
        return 200 * self.layers * self.width * size.bins

    def build(self) -> nn.Module:
        return Enhancer(self.input_shape_[1], self.width, self.layers)


def selective_scan(
    inputs: Tensor, steps: Tensor, rates: Tensor, write: Tensor, read: Tensor
) -> Tensor:
    """y_t = read_t . h_t, where h_t = exp(-step_t rate) h_(t-1) + step_t input_t write_t.

    `inputs` and `steps` are batch x length x features, `write` and `read` batch x length x
    states, and `rates` states x features.
    """
    state = inputs.new_zeros(())
    outputs = []
    sequences = (part.unbind(1) for part in (inputs * steps, steps, write, read))
    for push, step, into, out in zip(*sequences, strict=True):
        state = (-rates * step[:, None]).exp() * state + into[:, :, None] * push[:, None]
        outputs.append((out[:, :, None] * state).sum(1))
    return torch.stack(outputs, dim=1)


class Mamba(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.split = nn.Linear(width, 2 * width)
        self.taps = nn.Parameter(torch.rand(CONVOLUTION, width) - 0.5)
        self.select = nn.Linear(width, width + 2 * STATE_SIZE)
        self.log_rates = nn.Parameter(
            torch.arange(1.0, STATE_SIZE + 1).log()[:, None].repeat(1, width)
        )

    def forward(self, sequence: Tensor) -> Tensor:
        length, width = sequence.shape[1:]
        values, gate = self.split(sequence).chunk(2, dim=-1)
        # A causal depthwise convolution, as shifted sums: far faster than Conv1d on short input.
        padded = functional.pad(values, (0, 0, CONVOLUTION - 1, 0))
        values = functional.silu(
            sum(tap * padded[:, lag : lag + length] for lag, tap in enumerate(self.taps))  # type: ignore[arg-type]
        )
        steps, write, read = self.select(values).split([width, STATE_SIZE, STATE_SIZE], dim=-1)
        scanned = selective_scan(
            values, functional.softplus(steps), self.log_rates.exp(), write, read
        )
        return (scanned + values) * functional.silu(gate)


class Bidirectional(nn.Module):
    """Mamba both ways along the third axis of batch x rows x columns x features, transposed."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(width, eps=1e-5)
        self.ahead, self.back = Mamba(width), Mamba(width)
        self.join = nn.Linear(2 * width, width)

    def forward(self, features: Tensor) -> Tensor:
        rows = self.norm(features).flatten(0, 1)
        both = torch.cat([self.ahead(rows), self.back(rows.flip(1)).flip(1)], dim=-1)
        return (features + self.join(both).view(features.shape)).transpose(1, 2)


class Enhancer(nn.Module):
    def __init__(self, n_bins: int, width: int, layers: int) -> None:
        super().__init__()
        self.frame = min(LONGEST_FRAME, 2 * max(1, n_bins // 2))
        self.window = nn.Buffer(torch.hamming_window(self.frame), persistent=False)
        self.encoder = nn.Sequential(nn.Conv2d(3, width, 3, padding=1), nn.PReLU(width))
        self.frequencies = nn.Parameter(torch.randn(self.frame // 2 + 1, 1, width))
        self.blocks = nn.Sequential(*(Bidirectional(width) for _ in range(2 * layers)))
        self.output = zeroed(nn.Linear(width, 2))

    def forward(self, series: Tensor) -> Tensor:
        framing = self.frame, self.frame // 2, self.frame, self.window
        spectrum = torch.stft(series, *framing, pad_mode="constant", return_complex=True)
        # Real and imaginary parts stand for the phase, which jumps at pi.
        compressed = spectrum * (spectrum.abs() + 1e-2) ** (COMPRESSION - 1)
        planes = torch.stack([compressed.abs(), compressed.real, compressed.imag], dim=1)
        features = self.encoder(planes).permute(0, 2, 3, 1) + self.frequencies
        mask, turn = self.output(self.blocks(features)).unbind(-1)
        enhanced = spectrum * torch.polar(2 * mask.sigmoid(), turn)
        return torch.istft(enhanced, *framing, length=series.shape[1])
