# The paper's margin experiment at 0.1.
base: ../../expression.yaml
model:
  init_args:
    margin: 0.1
