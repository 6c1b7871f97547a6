"""The embedded-Gaussian non-local block."""

from torch import Tensor, nn

from kinelens.networks.attention import compute_attention


class NonLocal(nn.Module):
    """Residual self-attention over all positions of a clip.

    The 1×1×1 convolutions are linear layers over channels, which need no copy in
    channels-last layout.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        inner_channels = max(channels // 2, 1)
        self.theta_phi_g = nn.Linear(channels, 3 * inner_channels)
        self.output = nn.Linear(inner_channels, channels)
        nn.init.kaiming_normal_(self.theta_phi_g.weight, nonlinearity="linear")
        nn.init.zeros_(self.theta_phi_g.bias)
        # Initialize as the identity: with unscaled scores, random attention is nearly one-hot.
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, features: Tensor) -> Tensor:
        channels_last = features.movedim(1, -1)  # (B, T, H, W, C)
        positions = channels_last.flatten(1, 3)  # (B, THW, C)
        theta, phi, g = self.theta_phi_g(positions).chunk(3, dim=-1)  # each (B, THW, C/2)
        residual: Tensor = self.output(compute_attention(theta, phi, g)).view(channels_last.shape)
        return features + residual.movedim(-1, 1)
