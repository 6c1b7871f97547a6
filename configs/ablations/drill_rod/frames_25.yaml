# The paper's first experiment: frames per clip. drill_rod.yaml has 10.
base: drill_rod.yaml
data:
  init_args:
    frames: 25
