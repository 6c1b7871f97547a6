seed_everything: 0
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: null
  callbacks:
  - class_path: callbacks.attention_plot.AttentionPlot
    init_args:
      faces: 6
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
  class_path: lightning_modules.expression.ExpressionModule
  init_args:
    classification_weight: 1.0
    margin: 0.05
    margin_weight: 1.0
    branch_weights:
    - 0.2
    - 0.2
    - 0.2
    - 0.2
    - 0.2
    network:
      class_path: networks.expression.FiveBranches
      init_args:
        backbone: resnet18
        resolution: 16
        dropped_stages: 4
        shared: true
        dropout: 0.0
    optimizer:
      class_path: timm.optim.Muon
      init_args:
        lr: 0.003
        weight_decay: 0.05
        momentum: 0.9
        nesterov: true
        ns_steps: 5
        ns_coefficients: quintic
        eps: 1.0e-08
        safety_factor: 1.0
        adjust_lr_fn: match_rms_adamw
        conv_mode: flatten
        normalize_spatial: true
        adamw_lr: null
        fallback_lr_scale: 1.0
        betas:
        - 0.9
        - 0.999
        algo: muon
        scale_eps: false
        capturable: false
        verbose: false
    scheduler:
      class_path: lightning_modules.schedules.WarmupCosine
      init_args:
        warmup: 0.1
    backbone_rate: 1.0
    label_smoothing: 0.0
    class_weighting: none
    pretrained: null
    weights: null
data:
  class_path: datamodules.expression.ExpressionDataModule
  init_args:
    root: /moved/away/faces
    size: 48
    batch_size: 8
    labels: votes
    augmentation:
      flip: 0.5
      shift: 0.1
      zoom: 0.12
      tilt: 0.12
      light: 0.3
      blur: 0.15
      jpeg: 0.1
      mask: 0.2
    min_faces_per_epoch: 0
    conditions:
    - lower_face_masked
    - eyes_masked
    - shifted
    - blurred
    - jpeg
    subset_dir: null
    split_by: group
    split_seed: 0
    group_pattern: _(g\d+)_
    class_names: null
    skip_unreadable: false
    generated: false
    num_workers: 0
    folds: null
    fold: 0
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
