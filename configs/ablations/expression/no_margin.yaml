# Five branches with no constraint on the occluded one's attention.
base: ../../expression.yaml
model:
  init_args:
    margin_weight: 0
