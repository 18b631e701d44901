# Snakemake runs in a small job of its own and submits the rules with sbatch, so the laptop can be closed.
# The time limit must cover the whole workflow.
name: words
run: snakemake --jobs 4 --latency-wait 60 --cluster 'sbatch --parsable --job-name {rule} --mem {resources.mem_mb} --time 10'
memory: 500M
time: 1h
