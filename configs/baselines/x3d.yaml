# X3D-S. To start from Kinetics, pass --model.weights X3D_S.pyth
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
      class_path: kinelens.networks.kinetics_baselines.X3D
      init_args: {dropout: 0.5}
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 3.0e-4, weight_decay: 0.05}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  init_args:
    frames: 13
    size: 160
    batch_size: 8
    length_scales: [1]
    size_scales: [1]
