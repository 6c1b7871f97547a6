trainer: {max_epochs: 2, enable_progress_bar: false}
model:
  class_path: lightning_modules.teacher_action.TeacherActionModule
  init_args:
    network:
      class_path: networks.tsdcfn.TSDCFN
      init_args: {block_layers: [1, 1], growth: 4, bottleneck: 4, non_local: none, stem_channels: 4, stem_stride: 2, pyramid_bins: [2, 1]}
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.1, momentum: 0.9, weight_decay: 0.0001}
    scheduler:
      class_path: lightning_modules.schedules.WarmupCosine
data:
  class_path: datamodules.teacher_action.TeacherActionDataModule
  init_args: {frames: 4, size: 16, batch_size: 4}
