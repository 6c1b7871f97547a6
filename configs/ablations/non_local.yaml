# Row 3 of the paper's ablation: with non-local attention, on 32 frames.
base: tsdcfn.yaml
model:
  init_args:
    network:
      init_args:
        non_local: layer
        pyramid_bins: []
data:
  init_args:
    frames: 32
    batch_size: 4
    length_scales: [1]
    size_scales: [1]
    augmentation: {min_area: 1, min_duration: 1, flip: 0, colour: 0, grey: 0, erase: 0}
