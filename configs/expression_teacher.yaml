# DINOv2-S fine-tuned on faces: the teacher for expression_distill.yaml. Meant for a GPU.
# See docs/expressions.md.
cpu_config: configs/expression_fast.yaml
trainer:
  max_epochs: 4
  gradient_clip_val: 1.0
model:
  class_path: lightning_modules.expression.ExpressionModule
  init_args:
    pretrained: timm/vit_small_patch14_dinov2.lvd142m
    network:
      class_path: kinelens.networks.face_transformer.FaceTransformer
      init_args: {backbone: vit_small_patch14_dinov2, resolution: 140, drop_path: 0.1}
    class_weighting: none
    backbone_rate: 0.1
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 5.0e-4, weight_decay: 0.05}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  class_path: datamodules.expression.ExpressionDataModule
  init_args:
    size: 48
    batch_size: 256
    labels: votes
    min_faces_per_epoch: 125000 # Five passes over FERPlus between validations.
    augmentation: {blur: 0.2, jpeg: 0.2, mask: 0.35}
