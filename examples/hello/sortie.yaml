name: hello
nodes: 2
time: 5m
run: bash hello.sh
