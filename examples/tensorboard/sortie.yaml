# It needs the Python package tensorboard, on the cluster and here. See docs/watching.md.
name: curves
time: 10m
memory: 200M
sweep:
  lr: [0.02, 0.2]
run: python train.py "$lr"
