# The network of expression_fast.yaml, distilled from a teacher.
# Pass --model.teacher_ckpt_path from a run of expression_teacher.yaml. Meant for a GPU.
# See docs/expressions.md.
cpu_config: configs/expression_fast.yaml
trainer:
  max_epochs: 16
model:
  class_path: lightning_modules.distillation.DistillationModule
  init_args:
    teacher_weight: 0.8
    mixup: 0.5
    pretrained: timm/resnet18.tv_in1k
    network:
      class_path: kinelens.networks.expression.SharedTrunk
      init_args: {backbone: resnet18, resolution: 80, dropped_stages: 1}
    margin: 0.05
    branch_weights: [0.2, 0.2, 0.2, 0.2, 0.2]
    class_weighting: none
    backbone_rate: 1
    optimizer:
      class_path: timm.optim.Muon
      init_args: {lr: 3.0e-3, momentum: 0.9, nesterov: true, weight_decay: 0.05}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  class_path: datamodules.expression.ExpressionDataModule
  init_args:
    size: 48
    batch_size: 768
    labels: votes
    min_faces_per_epoch: 250000 # Ten passes over FERPlus between validations.
    augmentation: {blur: 0.2, jpeg: 0.2, mask: 0.35}
