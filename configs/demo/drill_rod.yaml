# Applied when no data is given: generated recordings whose steps differ only in motion.
base: ../drill_rod.yaml
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 1
  max_time: "00:00:04:00"
model:
  class_path: lightning_modules.drill_rod.DrillRodModule
  init_args:
    pretrained: null
    network:
      class_path: kinelens.networks.drill_rod_cnn.DrillRodCNN
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 1.0e-3}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
    label_smoothing: 0.05
data:
  init_args:
    generated: true
    fully_labelled: true
    frames: 8
    size: 24
    batch_size: 16
    window_seconds: 1.5
    min_clips_per_epoch: 400
    # No flips: a mirrored "pull_rod" is "unscrew_rod".
    augmentation: {min_area: 0.7, min_duration: 0.8, flip: 0, dark: 0, dust: 0, erase: 0}
