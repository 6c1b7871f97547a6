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
  gradient_clip_val: 2.0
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
  class_path: lightning_modules.behaviour.BehaviourModule
  init_args:
    network:
      class_path: networks.behaviour.BehaviourNetwork
      init_args:
        backbone: test_efficientnet
        dropped_stages: 0
        dropout: 0.2
    optimizer:
      class_path: torch.optim.SGD
      init_args:
        lr: 0.001
        momentum: 0.0
        dampening: 0.0
        weight_decay: 0.05
        nesterov: false
        maximize: false
        foreach: null
        differentiable: false
        fused: null
    scheduler:
      class_path: lightning_modules.schedules.WarmupCosine
      init_args:
        warmup: 0.1
    backbone_rate: 0.4
    label_smoothing: 0.05
    class_weighting: balanced
    pretrained: null
    weights: null
data:
  class_path: datamodules.classroom.ClassroomDataModule
  init_args:
    root: /moved/away/crops
    size: 32
    batch_size: 8
    finder:
      class_path: experiment.finders.StarterFinder
      init_args:
        threshold: 0.4
        size: 1024
        every_seconds: 6.0
        ckpt_path: null
    renamed:
      lookup: looking_up
      raise_hand: raising_hand
      read: reading
      write: writing
      turn_head: turning
      stand: standing
      discuss: discussing
    group_labels:
    - discussing
    augment: true
    min_crops_per_epoch: 0
    test_groups: null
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
