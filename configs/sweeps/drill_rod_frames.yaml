# The drill-rod paper's first experiment: frames per clip. See docs/studies.md.
name: drill_rod_frames
method: grid
metric: {name: best/val_accuracy, goal: maximize}
program: kinelens_app
command: ["${interpreter}", -m, kinelens_app, fit, --config, configs/drill_rod.yaml, --data.root, "${envvar:KINELENS_DATA}", "${args}"]
parameters:
  data.frames: {values: [5, 10, 15, 20, 25, 30]}
  seed_everything: {values: [0, 1, 2]}
