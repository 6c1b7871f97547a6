# The recipe of starter:behaviour. See kinelens/pretrained/behaviour.md.
trainer:
  max_epochs: 8
  check_val_every_n_epoch: 8
  gradient_clip_val: 2.0
model:
  class_path: lightning_modules.behaviour.BehaviourModule
  init_args:
    pretrained: timm/convnext_atto.d2_in1k
    network:
      class_path: kinelens.networks.behaviour.BehaviourNetwork
      init_args: {backbone: convnext_atto, predicts_yaw: true}
    # Their gradients take half of a training step on a CPU.
    frozen_parameters: ["*.conv_dw.*", "*.stem_*", "*.stages_0.*"]
    label_smoothing: 0.05
    backbone_rate: 0.4
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 1.0e-3, weight_decay: 0.05, fused: true}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  class_path: datamodules.classroom.ClassroomDataModule
  init_args:
    size: 96
    batch_size: 32
