# The expression paper's margins. At 0 the loss is always zero: no constraint. See docs/studies.md.
name: expression_margin
method: grid
metric: {name: best/val_accuracy, goal: maximize}
program: kinelens_app
command: ["${interpreter}", -m, kinelens_app, fit, --config, configs/expression.yaml, --data.root, "${envvar:KINELENS_DATA}", "${args}"]
parameters:
  model.margin: {values: [0.0, 0.02, 0.05, 0.1]}
  seed_everything: {values: [0, 1, 2]}
