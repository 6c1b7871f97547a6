"""Converting between objects and specs: the `class_path` and `init_args` form of configs."""

import inspect
from collections.abc import Mapping
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentError, ArgumentParser

from kinelens.errors import InputError

Spec = dict[str, Any]


def instantiate_spec(spec: Any, type_hint: Any, source: Path) -> Any:
    """Build the value of type `type_hint` that `spec` describes. Validate its class paths first."""
    parser = ArgumentParser(exit_on_error=False)
    parser.add_argument("--value", type=type_hint)
    try:
        return parser.instantiate(parser.parse_object({"value": spec})).value
    except ArgumentError as error:
        raise InputError(f"{source}: its config cannot be built: {error}") from None


def get_class_path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def get_factory_class(factory: Any) -> type | None:
    """Return the class that is `factory`, or that it is a `functools.partial` of."""
    if isinstance(factory, partial):
        # jsonargparse binds the class as the last positional argument of its instantiator.
        factory = factory.args[-1] if factory.args else factory.func
    return factory if isinstance(factory, type) else None


def describe_factory(factory: Any) -> Spec | None:
    """Return the spec of a class or of a `functools.partial` of one; None for other callables."""
    if (cls := get_factory_class(factory)) is None:
        return None
    init_args = to_plain_data(factory.keywords) if isinstance(factory, partial) else {}
    return {"class_path": get_class_path(cls), "init_args": init_args}


def describe_instance(instance: object, values: Mapping[str, Any] | None = None) -> Spec:
    """Return a spec with those of `values` that name constructor parameters.

    `values` defaults to the recorded `init_args` of a Kinelens network, else to the attributes.
    """
    parameters = inspect.signature(type(instance)).parameters
    # A torch module keeps tensor arguments, such as a loss's `weight`, among its buffers.
    members = vars(instance) | getattr(instance, "_buffers", {})
    attributes = {name: value for name, value in members.items() if name in parameters}
    values = values or getattr(instance, "init_args", attributes)
    is_recorded = hasattr(instance, "init_args")
    init_args = {
        name: to_plain_data(value)
        for name, value in values.items()
        if is_recorded or name in parameters
    }
    return {"class_path": get_class_path(type(instance)), "init_args": init_args}


def to_plain_data(value: Any) -> Any:
    """Convert `value` to the built-in types that `torch.load(weights_only=True)` and YAML take."""
    if isinstance(value, Enum):
        return to_plain_data(value.value)
    for plain_type in (bool, int, float, str):
        if isinstance(value, plain_type):
            return plain_type(value)
    if value is None:
        return None
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping) or hasattr(value, "compute_groups"):  # A MetricCollection.
        return {to_plain_data(key): to_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_plain_data(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, type | partial) or inspect.isroutine(value):
        return describe_factory(value)
    return describe_instance(value) if hasattr(value, "__dict__") else None
