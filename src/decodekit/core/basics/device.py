"""Where networks train."""

import re

from decodekit.errors import DecodekitError


def checked_device(device: str) -> str:
    """`device`, if this machine has it."""
    if device == "cpu":
        return device
    if not re.fullmatch(r"cuda(:\d+)?", device):
        raise DecodekitError(f"unknown device {device!r}. Choices: cpu, cuda, cuda:N")
    import torch

    if int(device.partition(":")[2] or 0) >= (count := torch.cuda.device_count()):
        raise DecodekitError(f"device {device!r} is not available: PyTorch sees {count} GPUs")
    return device
