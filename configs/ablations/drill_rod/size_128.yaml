# The paper's second experiment: resolution. drill_rod.yaml has 32.
base: drill_rod.yaml
data:
  init_args:
    size: 128
