"""The model that comes with the package: a LoRA adapter over a pinned bart-base."""

import json
import os
from pathlib import Path

import torch
from safetensors.torch import load_file

from .folders import FileName
from .modeling import CBQGModel

NAME = "default"
BASE, BASE_REVISION = "facebook/bart-base", "aadd2ab0ae0c8268c7c9693540e9904811f36177"
LICENCE = "cc-by-sa-3.0"
WEIGHTS = Path(__file__).with_name("default_model") / "adapter.safetensors"
SETTINGS = WEIGHTS.with_name("settings.json")


def is_named_by(name: FileName) -> bool:
    """A model of the user's own in a folder of that name comes first."""
    return os.fspath(name) == NAME and not Path(NAME, "config.json").is_file()


@torch.no_grad()
def adapt(base: CBQGModel) -> None:
    """Merge the adapter into the base model. Importing peft to do so would take longer than all the rest."""
    settings, weights = json.loads(SETTINGS.read_bytes()), load_file(WEIGHTS)
    for layer in {name.partition(".lora_")[0] for name in weights}:
        down, up = (weights[f"{layer}.lora_{half}.weight"].float() for half in "AB")
        weight = base.get_submodule(layer).weight
        # Not in place: each page of the mapped file would be copied first.
        weight.data = torch.addmm(weight, up, down, alpha=settings["scale"])
    base.config.update(settings["config"])
    base.generation_config.update(**settings["generation_config"])
    # It is no longer the base model, and peft would look for any other name on the Hub.
    base.name_or_path, base.config.name_or_path, base.is_packaged = None, "", True
