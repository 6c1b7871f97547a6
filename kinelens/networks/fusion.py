"""Fusion of batch normalization into the preceding convolution, for inference."""

import itertools

from timm.layers import BatchNormAct2d
from timm.models import FeatureListNet
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

# In these modules, a normalization declared directly after a convolution is its only consumer.
_SEQUENTIAL_MODULES = {
    "timm.models._efficientnet_blocks",
    "timm.models.efficientnet",
    "timm.models.mobilenetv3",
    "timm.models.resnet",
}


def fuse_batch_norm(network: nn.Module) -> nn.Module:
    """Modify `network` in place. Its outputs are unchanged, but it can no longer be trained."""
    for parent in list(filter(_is_sequential, network.eval().modules())):
        output_names = getattr(parent, "return_layers", ())
        children = list(parent.named_children())
        for (conv_name, conv), (norm_name, norm) in itertools.pairwise(children):
            if type(conv) is not nn.Conv2d or not isinstance(norm, nn.BatchNorm2d):
                continue
            is_fusable = type(norm) in {nn.BatchNorm2d, BatchNormAct2d} and norm.track_running_stats
            if is_fusable and conv_name not in output_names:
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
    return network


def _is_sequential(module: nn.Module) -> bool:
    module_class = type(module)
    return (
        module_class.forward in (nn.Sequential.forward, FeatureListNet.forward)
        or module_class.__module__ in _SEQUENTIAL_MODULES
    )
