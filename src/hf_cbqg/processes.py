"""Joining the other processes of a launcher such as `accelerate launch`."""

import atexit

import torch
from accelerate import PartialState


def join_processes() -> PartialState:
    """A process group that this opens on the CPU is closed at exit."""
    was_open = torch.distributed.is_available() and torch.distributed.is_initialized()
    state = PartialState(cpu=not torch.accelerator.is_available())
    if state.backend == "gloo" and not was_open:
        # Left open, Gloo's threads can free a tensor while Python shuts down, which aborts the process.
        atexit.register(state.destroy_process_group)
    return state
