# The TSDCFN paper's two attention placements, and none. See docs/studies.md.
name: tsdcfn_non_local
method: grid
metric: {name: best/val_accuracy, goal: maximize}
program: kinelens_app
command: ["${interpreter}", -m, kinelens_app, fit, --config, configs/tsdcfn.yaml, --data.root, "${envvar:KINELENS_DATA}", "${args}"]
parameters:
  model.network.non_local: {values: [layer, block, none]}
  seed_everything: {values: [0, 1, 2]}
