# The paper's third experiment: learning rate. drill_rod.yaml has 0.0001.
base: drill_rod.yaml
model:
  init_args:
    optimizer:
      init_args:
        lr: 0.001
