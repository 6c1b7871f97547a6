# The most accurate recipe for a few hundred clips. See docs/tsdcfn.md.
demo: demo/tsdcfn.yaml
trainer:
  max_epochs: 12
  check_val_every_n_epoch: 3
model:
  class_path: lightning_modules.teacher_action.TeacherActionModule
  init_args:
    pretrained: timm/vit_small_patch14_dinov2.lvd142m
    network:
      class_path: kinelens.networks.frame_classifier.FrameClassifier
      init_args:
        backbone: vit_small_patch14_dinov2.lvd142m
        tuned_layers: 4
        frame_step: 2
        train_frames: 2
        motion_channels: 16
        motion_weight: 0.25
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 2.0e-3, weight_decay: 0.05, fused: true}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
    backbone_rate: 0.025
    label_smoothing: 0.1
data:
  class_path: datamodules.teacher_action.TeacherActionDataModule
  init_args:
    frames: 8
    size: 168
    batch_size: 16
    min_clips_per_epoch: 320
    augmentation: {min_area: 0.35, min_duration: 0.5, colour: 0.4, grey: 0.2, erase: 0.25}
