"""Grad-CAM, non-local attention and branch attention for one network input."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.errors import InputError
from kinelens.networks.branch_attention import BranchAttention
from kinelens.networks.expression import FiveBranches
from kinelens.networks.face_views import VIEWS, extract_five_views
from kinelens.networks.non_local import NonLocal
from kinelens.networks.timm_backbone import TimmBackbone

Method = Literal["grad_cam", "hires_cam"]
_MIN_MAP_SIZE = 3


@dataclass
class Explanation:
    """Maps are (T, H, W), and scaled so that their maximum is 1.

    Args:
        images: (T, H, W, 3) in 0..1: a clip's frames, one image, or the five views of a face.
        probabilities: (classes,).
        class_index: The class that `activation_map` explains.
        layers: The names of the layers whose outputs it is computed from.
        attention_map: What the last non-local block attends to from `query`.
        query: The (t, y, x) index of the maximum of `activation_map`.
        branch_weights: The attention weight of each view of a face.
    """

    images: NDArray[np.float32]
    probabilities: NDArray[np.float32]
    class_index: int
    layers: list[str]
    activation_map: NDArray[np.float32]
    attention_map: NDArray[np.float32] | None = None
    query: tuple[int, ...] | None = None
    branch_weights: dict[str, float] = field(default_factory=dict)


class Explainer:
    """Explains a classifier of clips (3, T, H, W) or images (C, H, W), one input at a time.

    Args:
        network: It is put in evaluation mode.
        layer: The name of the module to explain. Default: the last one with a spatial output.
        method: `hires_cam` omits Grad-CAM's averaging of the gradient over positions.
    """

    def __init__(
        self, network: nn.Module, layer: str | None = None, method: Method = "grad_cam"
    ) -> None:
        self._network, self._method = network.eval(), method
        self._modules = dict(network.named_modules())
        if layer is not None and layer not in self._modules:
            names = [name for name in self._modules if name and name.count(".") < 2]
            raise InputError(f"The network has no layer '{layer}'. It has {', '.join(names[:30])}.")
        self._layers = [layer] if layer else []

    def explain_input(self, inputs: Tensor, class_index: int | None = None) -> Explanation:
        """Explain `class_index`, by default the predicted class."""
        batch = inputs[None].float()
        self._layers = self._layers or self._find_layers(batch)
        with torch.enable_grad(), self._record_outputs() as (feature_maps, outputs):
            logits = self._network(batch)[0]
            class_index = int(logits.argmax()) if class_index is None else class_index
            # Centering removes the evidence that all classes share, which softmax ignores.
            gradients = torch.autograd.grad(logits[class_index] - logits.mean(), feature_maps)
        images = self._get_images(batch)
        maps = [
            self._compute_map(self._to_volume(features), self._to_volume(gradient))
            for features, gradient in zip(feature_maps, gradients, strict=True)
        ]
        explanation = Explanation(
            images.movedim(1, -1).expand(-1, -1, -1, 3).cpu().numpy(),
            logits.detach().softmax(dim=0).cpu().numpy(),
            class_index,
            self._layers,
            _resize_map(torch.cat(maps), images),
        )
        if BranchAttention in outputs:
            weights = outputs[BranchAttention][2].attention[0].tolist()
            explanation.branch_weights = dict(zip(VIEWS, weights, strict=True))
        if NonLocal in outputs:
            shape = explanation.activation_map.shape
            peak = np.unravel_index(explanation.activation_map.argmax(), shape)
            explanation.query = tuple(map(int, peak))
            block, (features,), _ = outputs[NonLocal]
            attention = _compute_attention_row(block, features, (np.array(peak) + 0.5) / shape)
            explanation.attention_map = _resize_map(attention, images)
        return explanation

    def _find_layers(self, batch: Tensor) -> list[str]:
        """Return the last spatial layer of each pretrained backbone, or else of the network."""
        spatial_names: list[str] = []

        def record_name(module: nn.Module, _: Any, output: Any) -> None:
            is_spatial = isinstance(output, Tensor) and output.ndim in {4, 5}
            if is_spatial and min(self._to_volume(output).shape[-2:]) >= _MIN_MAP_SIZE:
                spatial_names.append(names[module])

        names = {module: name for name, module in self._modules.items()}
        with torch.no_grad(), ExitStack() as stack:
            for module in names:
                stack.enter_context(module.register_forward_hook(record_name))
            self._network(batch)
        unique_names = [name for name, count in Counter(spatial_names).items() if count == 1]
        layers = []
        for scope in [name for m, name in names.items() if isinstance(m, TimmBackbone)] or [""]:
            model = getattr(self._modules[scope], "model", None)
            if isinstance(model, VisionTransformer):  # Later, only the class token may matter.
                layers.append(names[model.blocks[-1]] + ".norm1")
            else:
                layers += [name for name in unique_names if name.startswith(scope)][-1:]
        if not layers:
            raise InputError(
                f"No layer of {type(self._network).__name__} has an output of at least "
                f"{_MIN_MAP_SIZE}×{_MIN_MAP_SIZE} positions. Name one with --layer."
            )
        return layers

    @contextmanager
    def _record_outputs(self) -> Iterator[tuple[list[Tensor], dict[type, Any]]]:
        """Yield the layers' outputs as leaves, and the last call of each type of attention."""
        feature_maps: list[Tensor] = []
        outputs: dict[type, Any] = {}

        def record_feature_map(module: nn.Module, _: Any, output: Any) -> Tensor:
            if not isinstance(output, Tensor) or output.ndim < 3:
                raise InputError(f"The output of layer '{self._layers[0]}' has no positions.")
            feature_maps.append(output.detach().requires_grad_())
            return feature_maps[-1].clone()  # The next layer may work in place.

        def record_call(module: nn.Module, args: Any, output: Any) -> None:
            outputs[type(module)] = module, args, output

        with ExitStack() as stack:
            for parameter in self._network.parameters():  # No graph before the layers is needed.
                stack.callback(parameter.requires_grad_, parameter.requires_grad)
                parameter.requires_grad_(False)
            for name, module in self._modules.items():
                if name in self._layers:
                    stack.enter_context(module.register_forward_hook(record_feature_map))
                if isinstance(module, NonLocal | BranchAttention):
                    stack.enter_context(module.register_forward_hook(record_call))
            yield feature_maps, outputs

    def _to_volume(self, output: Tensor) -> Tensor:
        """Return a layer's output as (N, C, t, h, w). N counts a backbone's frames or views."""
        if output.ndim == 3:  # A transformer's tokens: any prefix tokens, then a square of patches.
            size = int(output.shape[1] ** 0.5)
            output = output[:, -(size**2) :].mT.unflatten(2, (size, size))
        elif any(getattr(m, "output_fmt", None) == "NHWC" for m in self._modules.values()):
            is_channels_last = output.ndim == 4 and output.shape[1] == output.shape[2]
            output = output.movedim(-1, 1) if is_channels_last else output
        return output.detach() if output.ndim == 5 else output.detach()[:, :, None]

    def _compute_map(self, features: Tensor, gradients: Tensor) -> Tensor:
        if self._method == "grad_cam":
            gradients = gradients.mean(dim=(2, 3, 4), keepdim=True)
        return (features * gradients).sum(dim=1).relu().flatten(0, 1)  # (N × t, h, w)

    def _get_images(self, batch: Tensor) -> Tensor:
        """Return the images (T, C, H, W) that the maps refer to."""
        if isinstance(self._network, FiveBranches):
            views = extract_five_views(batch - batch.mean(), batch.shape[-1]) + batch.mean()
            return views.transpose(0, 1).clamp(0, 1)
        return batch[0].transpose(0, 1) if batch.ndim == 5 else batch


@torch.no_grad()
def _compute_attention_row(block: NonLocal, features: Tensor, position: np.ndarray) -> Tensor:
    """Return the weights (t, h, w) of the query at `position`, given as fractions of each axis."""
    theta, phi, _ = block.theta_phi_g(features[0].movedim(0, -1)).chunk(3, dim=-1)
    scores = phi @ theta[tuple((position * theta.shape[:3]).astype(int).tolist())]
    return scores.flatten().softmax(dim=0).view_as(scores)


def _resize_map(values: Tensor, images: Tensor) -> NDArray[np.float32]:
    size = (len(images), *images.shape[-2:])
    resized = F.interpolate(values[None, None], size, mode="trilinear")[0, 0]
    return (resized / resized.max().clamp(min=1e-30)).cpu().numpy()
