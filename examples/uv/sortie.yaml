# Run `uv lock` once, then `sortie run`.
name: rings
time: 10m

setup:
  run: UV_PROJECT_ENVIRONMENT="$SORTIE_ENV" uv sync --frozen --no-install-project
  inputs: [pyproject.toml, uv.lock]
activate: source "$SORTIE_ENV/bin/activate"

run: |
  python make_data.py >points.csv
  python train.py points.csv
  python evaluate.py points.csv checkpoints/last.json
