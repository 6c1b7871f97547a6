# A TSDCFN that trains from scratch on a laptop. See docs/tsdcfn.md.
demo: demo/tsdcfn.yaml
trainer:
  max_epochs: 150
  check_val_every_n_epoch: 5
  gradient_clip_val: 5.0
model:
  class_path: lightning_modules.teacher_action.TeacherActionModule
  init_args:
    network:
      class_path: kinelens.networks.tsdcfn.TSDCFN
      init_args:
        block_layers: [2, 2, 3, 3]
        growth: 16
        bottleneck: 32
        stem_channels: 16
        stem_stride: 2
        non_local: layer
        non_local_from_block: 3 # Attention over the larger maps would take most of the time.
        pyramid_bins: [4, 3, 2, 1]
        dropout: 0.2
        checkpointed: false # The activations fit in memory at this size.
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.1, momentum: 0.9, nesterov: true, weight_decay: 1.0e-4}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
    label_smoothing: 0.1
data:
  class_path: datamodules.teacher_action.TeacherActionDataModule
  init_args:
    frames: 6
    size: 64
    batch_size: 16
    size_scales: [0.875, 1, 1.125]
    augmentation: {min_area: 0.25, min_duration: 0.4, colour: 0.5, grey: 0.4, erase: 0.25}
