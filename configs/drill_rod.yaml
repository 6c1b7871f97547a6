# The drill-rod 3D CNN as in the paper (Dang and others 2020). See docs/drill_rods.md.
# To count rods in long recordings, train drill_rod_count.yaml instead.
demo: demo/drill_rod.yaml
trainer:
  max_epochs: 500
  check_val_every_n_epoch: 5
model:
  class_path: lightning_modules.drill_rod.DrillRodModule
  init_args:
    network:
      class_path: kinelens.networks.drill_rod_cnn.DrillRodCNN
      init_args:
        batch_norm: true
    optimizer:
      class_path: torch.optim.Adam
      init_args: {lr: 1.0e-4, fused: true}
data:
  class_path: datamodules.drill_rod.DrillRodDataModule
  init_args:
    frames: 10
    size: 32
    batch_size: 20
    # The paper does not specify its augmentation.
    augmentation: {min_area: 0.3, min_duration: 0.4, colour: 0.5, grey: 0.4, erase: 0.25}
