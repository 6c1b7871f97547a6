# Slow R50. To start from Kinetics, pass --model.weights SLOW_8x8_R50.pyth
# from pytorchvideo's model zoo.
base: tsdcfn.yaml
trainer:
  max_epochs: 30
  check_val_every_n_epoch: 1
  gradient_clip_val: null
model:
  init_args:
    pretrained: null
    network:
      class_path: kinelens.networks.kinetics_baselines.SlowR50
      init_args: {dropout: 0.5}
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 3.0e-4, weight_decay: 0.05}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  init_args:
    frames: 8
    size: 224
    batch_size: 8
    length_scales: [1]
    size_scales: [1]
