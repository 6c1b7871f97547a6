seed_everything: 0
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: null
  callbacks: null
  fast_dev_run: false
  max_epochs: 2
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: null
  enable_checkpointing: null
  enable_progress_bar: false
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: 5.0
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: lightning_modules.teacher_action.TeacherActionModule
  init_args:
    network:
      class_path: kinelens.networks.tsdcfn.TSDCFN
      init_args:
        block_layers:
        - 1
        - 1
        - 1
        growth: 4
        bottleneck: 8
        compression: 1.0
        stem_channels: 4
        stem_stride: 2
        non_local: layer
        non_local_from_block: 3
        pyramid_bins:
        - 4
        - 3
        - 2
        - 1
        dropout: 0.2
        checkpointed: false
    loss: null
    loss_targets: probabilities
    metrics: null
    selection_metric: accuracy
    label_smoothing: 0.1
    class_weighting: balanced
    optimizer:
      class_path: torch.optim.SGD
      init_args:
        lr: 0.1
        momentum: 0.9
        dampening: 0.0
        weight_decay: 0.0001
        nesterov: true
        maximize: false
        foreach: null
        differentiable: false
        fused: null
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
      init_args:
        warmup: 0.1
    backbone_rate: 0.05
    pretrained: null
    weights: null
    compile: false
data:
  class_path: datamodules.teacher_action.TeacherActionDataModule
  init_args:
    root: /moved/away/clips
    frames: 4
    size: 16
    batch_size: 4
    window_seconds: null
    length_scales:
    - 1.0
    size_scales:
    - 0.875
    - 1.0
    - 1.125
    augmentation:
      min_area: 0.25
      min_duration: 0.4
      flip: 0.0
      colour: 0.5
      grey: 0.4
      dark: 0.0
      dust: 0.0
      erase: 0.25
      mixup: 0.0
      splice: 0.0
    min_clips_per_epoch: 0
    region: null
    fully_labelled: false
    idle_label: idle
    video_dir: null
    frame_rate: null
    class_names: null
    label_map: null
    column_map: null
    split_by: group
    split_seed: 0
    group_pattern: _(g\d+)_
    folds: null
    fold: 0
    skip_unreadable: false
    cache_dir: null
    generated: false
    num_workers: null
init_from: null
cpu_config: null
wandb:
  mode: disabled
  project: null
  entity: null
  name: null
  group: null
  tags: []
  upload_examples: false
  upload_checkpoint: false
