# The paper's fourth experiment: no batch normalisation.
base: drill_rod.yaml
model:
  init_args:
    network:
      init_args:
        batch_norm: false
