# Row 6 of the paper's ablation: with non-local attention, pyramid pooling and augmentation.
# On tsdcfn.yaml it changes nothing.
base: tsdcfn.yaml
model:
  init_args:
    network:
      init_args:
        non_local: layer
        pyramid_bins: [4, 3, 2, 1]
data:
  init_args:
    length_scales: [1, 2]
    size_scales: [0.875, 1, 1.125]
    # The paper also mirrors clips. Add flip: 0.5 if that cannot turn one class into another.
    augmentation: {min_area: 0.5, min_duration: 0.6}
