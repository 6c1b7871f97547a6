# A frozen ImageNet ResNet-18 with a temporal head: the fastest pretrained baseline.
base: teacher_pretrained.yaml
model:
  init_args:
    pretrained: timm/resnet18.a1_in1k
    network:
      class_path: kinelens.networks.frame_classifier.FrameClassifier
      init_args: {backbone: resnet18, tuned_layers: 0, motion_channels: 0}
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 2.0e-3, weight_decay: 0.05}
data:
  init_args:
    frames: 8
    size: 128
