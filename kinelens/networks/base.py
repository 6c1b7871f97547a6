"""The base class of the networks that a config can name."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from torch import nn


class Network(nn.Module):
    """A module that records its constructor arguments, so that a checkpoint can rebuild it.

    Attributes:
        init_args: The arguments by name, with defaults applied and without `num_classes`.
    """

    init_args: dict[str, Any]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # A metaclass or `__new__` would hide the signature from jsonargparse; `wraps` does not.
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            cls.__init__ = _record_init_args(cls.__init__)  # type: ignore[method-assign]


def _record_init_args(init: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(init)
    def call_and_record(self: Network, /, *args: Any, **kwargs: Any) -> None:
        init(self, *args, **kwargs)
        bound_args = inspect.signature(functools.partial(init, self)).bind(*args, **kwargs)
        bound_args.apply_defaults()
        init_args: dict[str, Any] = {}
        for name, value in bound_args.arguments.items():
            kind = bound_args.signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_KEYWORD:
                init_args |= value
            elif kind is not inspect.Parameter.VAR_POSITIONAL or value:
                init_args[name] = value
        init_args.pop("num_classes", None)
        # The most derived constructor returns last, so its arguments replace its parents'.
        self.init_args = init_args

    return call_and_record
