# Applied when no data is given: drawn faces, and five tiny branches.
base: ../expression.yaml
cpu_config: null
trainer:
  max_epochs: 6
  check_val_every_n_epoch: 2
  max_time: "00:00:04:00"
model:
  init_args:
    pretrained: null
    network:
      init_args: {backbone: resnet18, resolution: 40, dropped_stages: 2}
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 5.0e-3}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  init_args:
    generated: true
    batch_size: 16
    min_faces_per_epoch: 0
