# Applied when no data is given: drawn classrooms, and a tiny network.
base: ../finder.yaml
trainer:
  max_epochs: 6
  check_val_every_n_epoch: 2
  max_time: "00:00:04:00"
model:
  init_args:
    pretrained: null
    frozen_modules: []
    backbone_rate: 1
    network:
      init_args: {backbone: test_resnet, width: 32}
    optimizer:
      init_args: {lr: 1.0e-2}
data:
  init_args:
    generated: true
    size: 256
    crop_size: 64
    batch_size: 16
    min_crops_per_epoch: 320
