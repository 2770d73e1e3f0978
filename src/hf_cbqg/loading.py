"""Loading a checkpoint without running its code or unpickling, with one clear error for each way that can fail."""

import os
from pathlib import Path

import torch
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase

from . import packaged
from .errors import CBQGError, first_line
from .folders import FileName
from .modeling import CBQGModel

ModelName = FileName
MODEL_TYPES = ("bart", "cbqg")
_FILES = ("config.json", "model.safetensors", "tokenizer.json", "vocab.json", "merges.txt")


def load_model(
    name: ModelName | None, device: str | None = None, dtype: torch.dtype = torch.float32
) -> tuple[CBQGModel, PreTrainedTokenizerBase]:
    """A CBQG or BART checkpoint and its tokenizer, from a folder, the Hub or the package, on `device` or the best."""
    place = _device(device)
    if name is None or packaged.is_named_by(name):
        model, tokenizer = _load(packaged.BASE, torch.float32, packaged.BASE_REVISION)
        packaged.adapt(model)
        return model.to(place, dtype), tokenizer
    model, tokenizer = _load(os.fspath(name), dtype)
    return model.to(place), tokenizer


def _load(name: str, dtype: torch.dtype, revision: str | None = None) -> tuple[CBQGModel, PreTrainedTokenizerBase]:
    if Path(name).exists() and not (Path(name) / "config.json").is_file():
        raise CBQGError(f"{name} is not a model: it has no config.json. If its training was stopped, run that again.")
    # A pinned revision cannot change, so once it is here there is nothing to ask the Hub.
    is_here = revision and all(
        isinstance(try_to_load_from_cache(name, file, revision=revision), str) for file in _FILES
    )
    source = {"revision": revision, "local_files_only": bool(is_here)}
    try:
        model_type = PreTrainedConfig.get_config_dict(name, **source)[0].get("model_type")
        if model_type not in MODEL_TYPES:
            raise ValueError(f"its type is {model_type!r}, and only BART models are supported")
        model, report = CBQGModel.from_pretrained(
            name, **source, dtype=dtype, use_safetensors=True, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError(f"{len(report['missing_keys'])} of its weights are missing")
        tokenizer = AutoTokenizer.from_pretrained(name, **source, trust_remote_code=False)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("its tokenizer files are missing")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        where = "" if Path(name).exists() else " It is not a folder here, so it was looked for on the Hub."
        if revision:
            where = " The packaged model builds on it, and downloads it once (560 MB)."
        raise CBQGError(f"Cannot load the model {name}: {first_line(error)}.{where}") from error
    return model, tokenizer


def _device(name: str | None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise CBQGError(f"The device {name!r} is not available; try 'cpu' or 'cuda'.") from error
