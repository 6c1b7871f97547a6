# The five-branch network at a size that trains on a laptop. See docs/expressions.md.
demo: demo/expression.yaml
trainer:
  max_epochs: 7
  check_val_every_n_epoch: 3
  callbacks:
    - class_path: callbacks.attention_plot.AttentionPlot
model:
  class_path: lightning_modules.expression.ExpressionModule
  init_args:
    pretrained: timm/resnet18.tv_in1k
    network:
      class_path: kinelens.networks.expression.FiveBranches
      init_args: {backbone: resnet18, resolution: 64, dropped_stages: 1}
    margin: 0.05
    branch_weights: [0.2, 0.2, 0.2, 0.2, 0.2]
    class_weighting: none
    backbone_rate: 1
    optimizer:
      class_path: timm.optim.Muon
      init_args: {lr: 3.0e-3, momentum: 0.9, nesterov: true, weight_decay: 0.05}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  class_path: datamodules.expression.ExpressionDataModule
  init_args:
    size: 48
    batch_size: 64
    labels: votes
