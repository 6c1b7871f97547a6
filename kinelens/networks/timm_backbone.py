"""A timm model without its classifier."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from statistics import fmean
from typing import Any

import timm
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn


class TimmBackbone(nn.Module):
    """Maps RGB images (N, 3, H, W) in 0..1 to features, using the model's own mean and std.

    `forward` returns the last feature map (N, `width`, h, w), or (N, `width`) if `pooled`.

    Args:
        name: A timm model name. Its pretrained tag, if any, selects the mean and std.
        pooled: Return the model's embedding. For a ViT, that is the class token concatenated
            with the mean patch token.
        stage_count: The number of feature maps that `forward_stages` returns.
        dropped_stages: The number of final stages to remove.
        grayscale: Take images (N, 1, H, W) that have zero mean and unit variance.
        input_size: The input's height and width, for models that need a fixed size.
        options: Passed to `timm.create_model`.
    """

    model: Any
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        name: str,
        *,
        pooled: bool = False,
        stage_count: int = 1,
        dropped_stages: int = 0,
        grayscale: bool = False,
        input_size: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise ValueError(f"timm has no model named '{name}'")
        self.name, self.pooled, self.grayscale = name, pooled, grayscale
        self._is_vit = name.startswith("vit_")
        self._options: dict[str, Any] = options | ({"in_chans": 1} if grayscale else {})
        if input_size and timm.get_pretrained_cfg_value(name, "fixed_input_size"):
            self._options["img_size"] = input_size
        elif self._is_vit:
            self._options |= {"dynamic_img_size": True, "dynamic_img_pad": True}

        if pooled:
            self._options["num_classes"] = 0
            self.model = self._create_model()
            width = getattr(self.model, "head_hidden_size", self.model.num_features)
            self.widths: list[int] = [width * 2 if self._is_vit else width]
        else:
            indices = tuple(range(-stage_count - dropped_stages, -dropped_stages))
            self._options |= {"features_only": True, "out_indices": indices}
            # This wrapper class determines the state-dict keys of face models with a `conv_stem`.
            if grayscale and hasattr(self._create_reference_model(), "conv_stem"):
                self._options["feature_cls"] = "getter"
            try:
                self.model = self._create_model()
                self.widths = self.model.feature_info.channels()
            except IndexError, AssertionError:
                raise ValueError(
                    f"{name} has fewer than {stage_count + dropped_stages} stages "
                    f"(dropped_stages={dropped_stages})"
                ) from None
        self.width = self.widths[-1]
        self.model.to(memory_format=torch.channels_last)
        self._register_normalization()

    def forward(self, images: Tensor) -> Tensor:
        if not self.pooled:
            return self.forward_stages(images)[-1]
        if not self._is_vit:
            return self.model(self._normalize_images(images))
        tokens = self.model.forward_features(
            self._normalize_images(images)
        )  # (N, prefix + patches, C)
        patch_tokens = tokens[:, self.model.num_prefix_tokens :]
        return torch.cat([tokens[:, 0], patch_tokens.mean(dim=1)], dim=1)

    def forward_stages(self, images: Tensor) -> list[Tensor]:
        """Return `stage_count` feature maps (N, `widths[i]`, h, w), the finest first."""
        feature_maps = self.model(self._normalize_images(images))
        if getattr(self.model, "output_fmt", None) == "NHWC":
            return [feature_map.movedim(-1, 1) for feature_map in feature_maps]
        return feature_maps

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        """Load the complete RGB model's weights. timm adapts the input layer to `grayscale`."""
        # timm loads some models non-strictly, so check for missing parameters first.
        reference = self._create_reference_model()
        missing_keys = {name for name, _ in reference.named_parameters()} - weights.keys()
        convert = getattr(sys.modules[type(reference).__module__], "checkpoint_filter_fn", None)
        if missing_keys and convert:
            with suppress(KeyError):  # Raised for another architecture's keys.
                missing_keys -= convert(dict(weights), reference).keys()
        if missing_keys:
            raise ValueError(
                f"{len(missing_keys)} tensors are missing, such as {min(missing_keys)}"
            )
        overlay = {"state_dict": dict(weights)}
        loaded_model = self._create_model(pretrained=True, pretrained_cfg_overlay=overlay)
        self.model.load_state_dict(loaded_model.state_dict())

    def migrate_state_dict(self, state_dict: dict[str, Tensor], prefix: str) -> None:
        """Update a state dict of Kinelens 0.2.0 in place, preserving the outputs."""
        is_stored = any(key.startswith(f"{prefix}model.") for key in state_dict)
        if self.pooled or not is_stored or f"{prefix}mean" in state_dict:
            return
        mean, std = (0.0, 1.0) if self.grayscale else (0.45, 0.226)
        state_dict[f"{prefix}mean"] = torch.full(self.mean.shape, mean)
        state_dict[f"{prefix}std"] = torch.full(self.std.shape, std)
        removed_prefixes = tuple(f"{prefix}model.blocks.{i}." for i in self._removed_block_indices)
        for key in [key for key in state_dict if key.startswith(removed_prefixes)]:
            del state_dict[key]

    def _load_from_state_dict(
        self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        self.migrate_state_dict(state_dict, prefix)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def _create_model(self, **options: Any) -> Any:
        model: Any = timm.create_model(self.name, **self._options, **options)
        self._removed_block_indices = range(0)
        # timm's feature extractors for EfficientNet and MobileNet keep the dropped stages.
        if isinstance(model, timm.models.EfficientNetFeatures | timm.models.MobileNetV3Features):
            block_count = model.feature_info.get("stage")[-1]
            self._removed_block_indices = range(block_count, len(model.blocks))
            model.blocks = model.blocks[:block_count]
        return model

    def _create_reference_model(self) -> nn.Module:
        with torch.device("meta"):
            return timm.create_model(self.name, num_classes=0)

    def _register_normalization(self) -> None:
        config = timm.data.resolve_model_data_config(self.model)
        mean, std = config["mean"], config["std"]
        if self.grayscale:  # Standardized input is what ImageNet's mean and std produce.
            imagenet_std = fmean(IMAGENET_DEFAULT_STD)
            mean = [(fmean(mean) - fmean(IMAGENET_DEFAULT_MEAN)) / imagenet_std]
            std = [fmean(std) / imagenet_std]
        # Persistent where 0.2.0 used other values, so that each checkpoint keeps its own.
        for name, values in (("mean", mean), ("std", std)):
            buffer = torch.tensor(values, dtype=torch.float32).view(1, -1, 1, 1)
            self.register_buffer(name, buffer, persistent=not self.pooled)

    def _normalize_images(self, images: Tensor) -> Tensor:
        return ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
