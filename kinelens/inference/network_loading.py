"""Rebuilding a checkpoint's network without Lightning, and describing one for that."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import nn

from kinelens.networks.base import Network
from kinelens.networks.building import build_network
from kinelens.runs.allowlist import collect_class_paths, validate_class_paths
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.class_specs import Spec, describe_instance, instantiate_spec
from kinelens.runs.config_files import ConfigFile


def read_trusted_class_paths(config_paths: Sequence[Path | str]) -> set[str]:
    """Return the class paths that the user's config files name."""
    return collect_class_paths([ConfigFile.read(path).settings for path in config_paths])


def load_network(checkpoint: Checkpoint, trusted_class_paths: set[str] | None = None) -> nn.Module:
    """Return the network with its weights. `trusted_class_paths` may be outside Kinelens."""
    spec = checkpoint.get_network_spec()
    validate_class_paths({"model": spec}, checkpoint.path, trusted_class_paths or set())
    factory = instantiate_spec(spec, Callable[[int], nn.Module], checkpoint.path)
    network = build_network(factory, len(checkpoint.class_names))
    checkpoint.validate_shapes(network)
    network.load_state_dict(checkpoint.network_weights)
    return network


def describe_network(
    network: nn.Module, class_count: int, factory_spec: Spec | None
) -> Spec | None:
    """Return the spec that rebuilds `network` from a class count, or None if there is none.

    A user's built network is described by its attributes, which is checked by rebuilding it.
    """
    spec = factory_spec or describe_instance(network)
    if factory_spec or isinstance(network, Network):
        return spec
    parameter_names = list(inspect.signature(type(network)).parameters)
    if not parameter_names:
        return None
    spec["init_args"].pop(parameter_names[0], None)
    with suppress(Exception), torch.device("meta"):  # A user's constructor can raise anything.
        if repr(type(network)(class_count, **spec["init_args"])) == repr(network):
            return spec
    return None
