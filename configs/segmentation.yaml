# The recipe for continuous recordings: a temporal model on cached frame features.
# See docs/segmentation.md. Add --data.fully_labelled true when the sheet marks all the work.
demo: demo/segmentation.yaml
trainer:
  max_epochs: 6
  check_val_every_n_epoch: 3
  num_sanity_val_steps: 0
model:
  class_path: lightning_modules.segmentation.SegmentationModule
  init_args:
    pretrained: timm/mobilenetv4_conv_small.e2400_r224_in1k
    network:
      class_path: kinelens.networks.segmentation.TemporalSegmenter
      init_args:
        backbone: mobilenetv4_conv_small.e2400_r224_in1k
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 3.0e-3, weight_decay: 0.05, fused: true}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
    label_smoothing: 0.05
data:
  class_path: datamodules.segmentation.SegmentationDataModule
  init_args:
    views: 4
    augmentation: {min_area: 0.7, colour: 0.2, dark: 0.3, dust: 0.3}
