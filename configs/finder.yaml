# The head detector of `lesson`, from COCO or YOLO head boxes. See docs/detector.md.
demo: demo/finder.yaml
trainer:
  max_epochs: 14
  check_val_every_n_epoch: 3
  gradient_clip_val: 2.0
model:
  class_path: lightning_modules.finder.FinderModule
  init_args:
    pretrained: timm/mobilenetv3_large_100.ra_in1k
    network:
      class_path: kinelens.networks.student_finder.StudentFinder
      init_args: {backbone: mobilenetv3_large_100.ra_in1k, full_heads: true}
    frozen_modules:
      [trunk.model.conv_stem, trunk.model.bn1, trunk.model.blocks.0, trunk.model.blocks.1]
    backbone_rate: 0.3
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 3.0e-3, weight_decay: 0.05}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
      init_args: {warmup: 0.05}
data:
  class_path: datamodules.finder.FinderDataModule
  init_args:
    crop_size: 256
    batch_size: 8
    min_crops_per_epoch: 2400
