# A separate backbone for each view.
base: ../../expression.yaml
model:
  init_args:
    network:
      init_args: {shared: false}
