# The fastest branch network: one backbone pass, and each branch pools a region of the feature map.
# See docs/expressions.md.
base: expression_small.yaml
demo: demo/expression.yaml
model:
  init_args:
    network:
      class_path: kinelens.networks.expression.SharedTrunk
      init_args: {resolution: 80, dropped_stages: 1}
