name: report
time: 10m

setup:
  run: |
    rmdir "$SORTIE_ENV"   # micromamba makes the folder itself
    micromamba create --yes --quiet --prefix "$SORTIE_ENV" --file environment.yml
  inputs: [environment.yml]
  on: login # before the job is queued, where there is internet
activate: |
  eval "$(micromamba shell hook --shell bash)"
  micromamba activate "$SORTIE_ENV"

run: python report.py
