# segmentation.yaml with a tuned encoder and twice the epochs. See docs/segmentation.md.
base: segmentation.yaml
demo: demo/segmentation.yaml
trainer:
  max_epochs: 12
  check_val_every_n_epoch: 6
model:
  init_args:
    tuning_steps: 300
    backbone_rate: 0.1
