# The recipe for counting rods in long recordings. See docs/drill_rods.md.
# Add --data.fully_labelled true when the sheet marks all the work in its recordings.
demo: demo/drill_rod.yaml
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 5
model:
  class_path: lightning_modules.drill_rod.DrillRodModule
  init_args:
    pretrained: timm/vit_small_patch14_dinov2.lvd142m
    network:
      class_path: kinelens.networks.frame_classifier.FrameClassifier
      init_args:
        backbone: vit_small_patch14_dinov2.lvd142m
        tuned_layers: 4
        frame_step: 4
        train_frames: 2
        motion_channels: 16
        motion_weight: 0.3
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 2.0e-3, weight_decay: 0.05, fused: true}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
    backbone_rate: 0.025
    label_smoothing: 0.05
data:
  class_path: datamodules.drill_rod.DrillRodDataModule
  init_args:
    window_seconds: 1.5
    frames: 12
    size: 168
    batch_size: 16
    min_clips_per_epoch: 580 # A small data set is repeated, to keep the step count.
    augmentation:
      min_area: 0.4
      min_duration: 0.75
      colour: 0.3
      grey: 0.3
      dark: 0.25
      dust: 0.25
      erase: 0.15
