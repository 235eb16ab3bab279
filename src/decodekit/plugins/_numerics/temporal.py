"""A convolution and a GRU recurrence with gradients written out, for speed on a CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


class ThreeTaps(torch.autograd.Function):
    """A same-padded convolution of width 3, as one matrix product of all frames with all taps.

    Takes trials x time x channels, in any memory order, and `Conv1d`'s weight.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        taps = weight.permute(2, 0, 1).flatten(0, 1)
        products = (x.flatten(0, 1) @ taps.T).view(*x.shape[:2], 3, -1)
        y = products[:, :, 1].clone()
        y[:, 1:] += products[:, :-1, 0]
        y[:, :-1] += products[:, 1:, 2]
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, Tensor]:
        x, weight = ctx.saved_tensors
        width = len(weight)
        # For each frame, the gradient at the frames before it, at it and after it: taps 2, 1, 0.
        padded = functional.pad(dy, (0, 0, 1, 1)).flatten(1)
        spread = padded.unfold(1, 3 * width, width).flatten(0, 1)
        d_taps = (x.flatten(0, 1).T @ spread).view(-1, 3, width)
        dx = None
        if ctx.needs_input_grad[0]:
            dx = (spread @ weight.flip(2).permute(2, 0, 1).flatten(0, 1)).view(x.shape)
        return dx, d_taps.flip(1).permute(2, 0, 1)


class GruRecurrence(torch.autograd.Function):
    """The recurrence of `torch.nn.GRU` from a zero state, for all directions at once.

    `drive` is time x directions x trials x 3H: the input's share of the reset, update and new
    gates. `weight` (directions x 3H x H) and `bias` (directions x 3H) apply to the state.
    """

    @staticmethod
    def forward(ctx: Any, drive: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        size = weight.shape[2]
        states = drive.new_zeros(len(drive) + 1, *drive.shape[1:3], size)
        # The derivatives of each state by the state's share of the three gates, by the input's
        # share of the new gate, and by the state before it.
        slopes = drive.new_empty(*drive.shape[:3], 5, size)
        transposed, bias = weight.mT.contiguous(), bias[:, None]
        for given, before, after, slope in zip(drive, states, states[1:], slopes, strict=False):
            recurrent = torch.baddbmm(bias, before, transposed)
            gates = (given[..., :-size] + recurrent[..., :-size]).sigmoid_()
            reset, update = gates.split(size, -1)
            gated = reset * recurrent[..., -size:]
            new = (given[..., -size:] + gated).tanh_()
            torch.lerp(new, before, update, out=after)
            if any(ctx.needs_input_grad):
                by_reset, by_update, by_new, by_drive, by_state = slope.unbind(2)
                open_reset, open_update = (1 - gates).split(size, -1)
                torch.mul(open_update, 1 - new * new, out=by_drive)
                torch.mul(by_drive, reset, out=by_new)
                torch.mul(by_drive, gated.mul_(open_reset), out=by_reset)
                torch.mul(after - new, open_update, out=by_update)
                by_state.copy_(update)
        ctx.save_for_backward(states, slopes, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states, slopes, weight = ctx.saved_tensors
        n_steps, n_directions, n_trials, _, size = slopes.shape
        d_drive = slopes.new_empty(n_steps, n_directions, n_trials, 3, size)
        d_recurrent = slopes.new_empty(n_directions, n_steps, n_trials, 3 * size)
        carried = torch.zeros_like(states[0])
        for step in reversed(range(n_steps)):
            parts = slopes[step] * (carried + d_states[step])[:, :, None]
            d_drive[step, :, :, :2], d_drive[step, :, :, 2] = parts[:, :, :2], parts[:, :, 3]
            d_recurrent[:, step] = d_gates = parts[:, :, :3].flatten(2)
            carried = torch.baddbmm(parts[:, :, 4], d_gates, weight)
        d_gates = d_recurrent.flatten(1, 2)
        d_weight = d_gates.mT @ states[:-1].transpose(0, 1).flatten(1, 2)
        return d_drive.flatten(3), d_weight, d_gates.sum(1)
