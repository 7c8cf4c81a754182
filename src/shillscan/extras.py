"""Optional dependencies, imported on first use."""

from importlib.util import find_spec

from shillscan.errors import InputError


def require(module: str, extra: str, needed_by: str) -> None:
    """Stop with the install command if an extra's module is missing."""
    if find_spec(module) is None:
        raise InputError(
            f"{needed_by} needs {module}, which isn't installed. "
            f'In the shillscan folder, run: pip install ".[{extra}]"'
        )


def require_torch(device: str, needed_by: str) -> None:
    """Stop with the cause unless PyTorch can run on the device."""
    require("torch", "neural", needed_by)
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            cause = "finds no GPU" if torch.version.cuda else "is a build without CUDA"
            raise InputError(f"--device cuda can't be used: PyTorch {torch.__version__} {cause}.")
