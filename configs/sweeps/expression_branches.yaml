# One branch against five, both without the margin loss. See docs/studies.md.
name: expression_branches
method: grid
metric: {name: best/val_accuracy, goal: maximize}
program: kinelens_app
command: ["${interpreter}", -m, kinelens_app, fit, --config, configs/expression.yaml, --data.root, "${envvar:KINELENS_DATA}", "${args}"]
parameters:
  config:
    values:
      - configs/baselines/single_branch.yaml
      - configs/ablations/expression/no_margin.yaml
  seed_everything: {values: [0, 1, 2]}
