# The five-branch attention network as in the paper (Yu, Liang and others 2022). Meant for a GPU.
# See docs/expressions.md.
demo: demo/expression.yaml
cpu_config: configs/expression_small.yaml
trainer:
  max_epochs: 40
  callbacks:
    - class_path: callbacks.attention_plot.AttentionPlot
model:
  class_path: lightning_modules.expression.ExpressionModule
  init_args:
    pretrained: timm/resnet18.a1_in1k
    network:
      class_path: kinelens.networks.expression.FiveBranches
      init_args: {backbone: resnet18, resolution: 224}
    margin: 0.05
    class_weighting: none
    backbone_rate: 1
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.01, momentum: 0.9, weight_decay: 1.0e-4}
    scheduler:
      class_path: torch.optim.lr_scheduler.MultiStepLR
      init_args: {milestones: [30], gamma: 0.1}
data:
  class_path: datamodules.expression.ExpressionDataModule
  init_args:
    size: 48
    batch_size: 64
    labels: majority
