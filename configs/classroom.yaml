# Students' behaviours, from crops or from boxes on classroom images. See docs/classroom.md.
demo: demo/classroom.yaml
trainer:
  max_epochs: 12
  check_val_every_n_epoch: 4
  gradient_clip_val: 2.0
model:
  class_path: lightning_modules.behaviour.BehaviourModule
  init_args:
    pretrained: timm/convnext_atto.d2_in1k
    network:
      class_path: kinelens.networks.behaviour.BehaviourNetwork
      init_args: {backbone: convnext_atto}
    label_smoothing: 0.05
    backbone_rate: 0.4
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 1.0e-3, weight_decay: 0.05}
    scheduler:
      class_path: kinelens.schedulers.WarmupCosine
data:
  class_path: datamodules.classroom.ClassroomDataModule
  init_args:
    size: 96
    batch_size: 32
    finder:
      class_path: kinelens.inference.finders.StarterFinder
    # The labels of SCBehavior (Wang and others 2023).
    renamed:
      lookup: looking_up
      raise_hand: raising_hand
      read: reading
      write: writing
      turn_head: turning
      stand: standing
      discuss: discussing
    group_labels: [discussing]
