# Applied when no data is given: generated clips that differ only in motion, and a tiny TSDCFN.
base: ../tsdcfn.yaml
cpu_config: null
trainer:
  max_epochs: 10
  max_time: "00:00:04:00"
model:
  class_path: lightning_modules.teacher_action.TeacherActionModule
  init_args:
    pretrained: null
    network:
      class_path: kinelens.networks.tsdcfn.TSDCFN
      init_args:
        block_layers: [1, 2, 2]
        growth: 16
        bottleneck: 32
        stem_channels: 16
        stem_stride: 1
        non_local_from_block: 3
        pyramid_bins: [2, 1]
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 3.0e-3}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  init_args:
    generated: true
    frames: 8
    size: 24
    batch_size: 8
    # No flips: a mirrored "move_left" is "move_right".
    augmentation: {min_area: 0.7, min_duration: 0.6, flip: 0.0}
