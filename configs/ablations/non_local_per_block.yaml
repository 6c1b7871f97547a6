# The placement in the paper's section 2.3: one non-local block per dense block.
base: tsdcfn.yaml
model:
  init_args:
    network:
      init_args:
        non_local: block
