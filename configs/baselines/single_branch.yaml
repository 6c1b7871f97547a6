# The whole face only, with the backbone of the preceding expression config.
base: ../expression.yaml
model:
  init_args:
    network:
      class_path: kinelens.networks.expression.SingleBranch
