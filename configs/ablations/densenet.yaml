# Row 1 of the paper's ablation: a plain 3D DenseNet of depth 30, on 32 frames.
base: tsdcfn.yaml
model:
  init_args:
    network:
      init_args:
        block_layers: [8, 8, 9] # With the stem, three transitions and the classifier: 30.
        growth: 24
        compression: 0.5
        non_local: none
        pyramid_bins: []
data:
  init_args:
    frames: 32
    batch_size: 4
    length_scales: [1]
    size_scales: [1]
    augmentation: {min_area: 1, min_duration: 1, flip: 0, colour: 0, grey: 0, erase: 0}
