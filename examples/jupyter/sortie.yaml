# JupyterLab on a GPU node, in the laptop's browser. It needs `jupyter` on the cluster's PATH.
#
#   export JUPYTER_TOKEN=$(openssl rand -hex 16)
#   sortie run -d
#   sortie forward jupyter 8888      # then open http://127.0.0.1:8888 and give the token
#   sortie cancel jupyter
#
# Other users of the node can reach its loopback too, hence the token.
name: jupyter
gpus: 1
cpus: 2
memory: 4G
time: 2h
secrets: [JUPYTER_TOKEN]
run: jupyter lab --no-browser --ip 127.0.0.1 --port 8888 --port-retries 0
