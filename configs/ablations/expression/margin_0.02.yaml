# The paper's margin experiment at 0.02.
base: ../../expression.yaml
model:
  init_args:
    margin: 0.02
