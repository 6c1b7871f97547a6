# The six rows of the TSDCFN paper's ablation. See docs/studies.md.
name: tsdcfn_ablation
method: grid
metric: {name: best/val_accuracy, goal: maximize}
program: kinelens_app
command: ["${interpreter}", -m, kinelens_app, fit, --config, configs/tsdcfn.yaml, --data.root, "${envvar:KINELENS_DATA}", "${args}"]
parameters:
  config:
    values:
      - configs/ablations/densenet.yaml
      - configs/ablations/modified_densenet.yaml
      - configs/ablations/non_local.yaml
      - configs/ablations/pyramid_pooling.yaml
      - configs/ablations/both.yaml
      - configs/ablations/both_augmented.yaml
  seed_everything: {values: [0, 1, 2]}
