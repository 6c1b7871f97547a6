method: grid
parameters:
  model.optimizer.lr: {values: [0.1, 0.01]}
