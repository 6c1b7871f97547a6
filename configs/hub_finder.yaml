# For `lesson`: detect students with DETR, which needs the hub extra and downloads 160 MB once.
finder:
  class_path: kinelens.inference.finders.HubFinder
  init_args:
    model: facebook/detr-resnet-50 # Or a directory with its files.
