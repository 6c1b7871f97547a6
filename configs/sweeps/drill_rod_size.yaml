# The drill-rod paper's second experiment: resolution. See docs/studies.md.
name: drill_rod_size
method: grid
metric: {name: best/val_accuracy, goal: maximize}
program: kinelens_app
command: ["${interpreter}", -m, kinelens_app, fit, --config, configs/drill_rod.yaml, --data.root, "${envvar:KINELENS_DATA}", "${args}"]
parameters:
  data.size: {values: [16, 32, 64, 128]}
  seed_everything: {values: [0, 1, 2]}
