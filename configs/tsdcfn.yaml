# TSDCFN as in the paper (Zhang, Liu and Hao 2019). Meant for a GPU. See docs/tsdcfn.md.
demo: demo/tsdcfn.yaml
cpu_config: configs/tsdcfn_small.yaml
trainer:
  max_epochs: 200
  gradient_clip_val: 1.0 # Not in the paper: unscaled attention can diverge at this learning rate.
model:
  class_path: lightning_modules.teacher_action.TeacherActionModule
  init_args:
    network:
      class_path: kinelens.networks.tsdcfn.TSDCFN
      init_args:
        block_layers: [10, 10, 10, 10, 10]
        growth: 48
        bottleneck: 128
        compression: 1.0
        non_local: layer
        pyramid_bins: [4, 3, 2, 1]
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.1, momentum: 0.9, nesterov: true, weight_decay: 1.0e-4}
    scheduler:
      class_path: torch.optim.lr_scheduler.MultiStepLR
      init_args: {milestones: [90, 150], gamma: 0.1}
data:
  class_path: datamodules.teacher_action.TeacherActionDataModule
  init_args:
    frames: 16
    size: 32
    batch_size: 8
    length_scales: [1, 2] # 16 frames at batch 8, 32 frames at batch 4.
    size_scales: [0.875, 1, 1.125] # 28, 32 and 36 pixels.
    # The paper also mirrors clips. Add flip: 0.5 if that cannot turn one class into another.
    augmentation: {min_area: 0.5, min_duration: 0.6}
