# The drill-rod paper's fourth experiment: batch normalisation. See docs/studies.md.
name: drill_rod_batch_norm
method: grid
metric: {name: best/val_accuracy, goal: maximize}
program: kinelens_app
command: ["${interpreter}", -m, kinelens_app, fit, --config, configs/drill_rod.yaml, --data.root, "${envvar:KINELENS_DATA}", "${args}"]
parameters:
  model.network.batch_norm: {values: [true, false]}
  seed_everything: {values: [0, 1, 2]}
