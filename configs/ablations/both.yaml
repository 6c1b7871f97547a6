# Row 5 of the paper's ablation: with non-local attention, pyramid pooling and no augmentation.
base: tsdcfn.yaml
model:
  init_args:
    network:
      init_args:
        non_local: layer
        pyramid_bins: [4, 3, 2, 1]
data:
  init_args:
    length_scales: [1]
    size_scales: [1]
    augmentation: {min_area: 1, min_duration: 1, flip: 0, colour: 0, grey: 0, erase: 0}
