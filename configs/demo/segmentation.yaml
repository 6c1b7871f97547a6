# Applied when no data is given: generated recordings whose steps differ only in motion.
base: ../segmentation.yaml
trainer:
  max_epochs: 3
  check_val_every_n_epoch: 3
  max_time: "00:00:04:00"
model:
  init_args:
    pretrained: null
    network:
      class_path: kinelens.networks.segmentation.TemporalSegmenter
      init_args: {backbone: test_resnet, grid: 1, motion_grid: 2, members: 2, channels: 32, layers: 3}
data:
  init_args:
    generated: true
    fully_labelled: true
    size: 48
    views: 1
    sequence_length: 48
    batch_size: 4
