# The drill-rod paper's third experiment: learning rate. See docs/studies.md.
name: drill_rod_rate
method: grid
metric: {name: best/val_accuracy, goal: maximize}
program: kinelens_app
command: ["${interpreter}", -m, kinelens_app, fit, --config, configs/drill_rod.yaml, --data.root, "${envvar:KINELENS_DATA}", "${args}"]
parameters:
  model.optimizer.lr: {values: [0.0001, 0.0005, 0.001]}
  seed_everything: {values: [0, 1, 2]}
