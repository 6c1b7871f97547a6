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
  max_epochs: 1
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
  gradient_clip_val: null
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
  class_path: lightning_modules.drill_rod.DrillRodModule
  init_args:
    network:
      class_path: networks.frame_classifier.FrameClassifier
      init_args:
        backbone: test_efficientnet
        tuned_layers: 1
        frame_step: 4
        train_frames: 2
        motion_channels: 4
        motion_weight: 0.3
        dropout: 0.3
    optimizer:
      class_path: torch.optim.AdamW
      init_args:
        lr: 0.002
        betas:
        - 0.9
        - 0.999
        eps: 1.0e-08
        weight_decay: 0.05
        amsgrad: false
        maximize: false
        foreach: null
        capturable: false
        differentiable: false
        fused: true
    scheduler:
      class_path: lightning_modules.schedules.WarmupCosine
      init_args:
        warmup: 0.1
    backbone_rate: 0.025
    label_smoothing: 0.05
    class_weighting: balanced
    pretrained: null
    weights: null
data:
  class_path: datamodules.drill_rod.DrillRodDataModule
  init_args:
    root: /moved/away/clips
    frames: 4
    size: 32
    batch_size: 16
    region: null
    window_seconds: 1.5
    length_scales:
    - 1.0
    size_scales:
    - 1.0
    augmentation:
      min_area: 0.4
      min_duration: 0.75
      flip: 0.0
      colour: 0.3
      grey: 0.3
      dark: 0.25
      dust: 0.25
      erase: 0.15
      mixup: 0.0
      splice: 0.0
    min_clips_per_epoch: 0
    fully_labelled: false
    idle_label: idle
    split_by: group
    split_seed: 0
    group_pattern: _(g\d+)_
    class_names: null
    skip_unreadable: false
    video_dir: null
    cache_dir: null
    generated: false
    num_workers: 0
    folds: null
    fold: 0
    frame_rate: null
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
