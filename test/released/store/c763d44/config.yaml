version: 1
clusters:
  lab:
    root: /run/cluster/released-root
  spare:
    ssh: guest@login:22
    preset: cedar
    root: $HOME/spare
default: lab
