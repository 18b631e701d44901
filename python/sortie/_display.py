"""How a run prints, at the prompt and in a notebook."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .types import RunStatus


def run_as_text(class_name: str, run_id: str, status: RunStatus | None) -> str:
    if status is None:
        return f"<{class_name} {run_id}>"
    details = [status.state, _counts(status), status.exit_code and f"exit code {status.exit_code}"]
    return f"<{class_name} {run_id} on {status.cluster}: {', '.join(str(each) for each in details if each)}>"


def run_as_html(run_id: str, status: RunStatus | None, *, is_fresh: bool) -> str:
    rows: dict[str, object] = {"Run": run_id}
    if status is not None:
        rows |= {
            "Cluster": status.cluster,
            "State": status.state if is_fresh and not status.stale else f"{status.state} (last known)",
            "Reason": status.reason,
            "Exit code": status.exit_code,
            "Tasks": _counts(status),
            "Jobs": "\n".join(f"{name}: {job.state}" for name, job in (status.jobs or {}).items()),
            "Nodes": ", ".join(status.nodes),
            "Slurm ids": ", ".join(status.slurm_ids),
            "Submitted": status.submitted_at,
            "Started": status.started_at,
            "Ended": status.ended_at,
            "Last lines": "\n".join(status.last_lines or []),
            "Next": "\n".join(status.hints or []),
        }
    cell = 'style="text-align: left; vertical-align: top; white-space: pre-wrap"'
    lines = [
        f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(str(value))}</td></tr>"
        for label, value in rows.items()
        if value not in (None, "")
    ]
    # Without these classes, a notebook would set the text between two dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>'


def _counts(status: RunStatus) -> str:
    return ", ".join(f"{count} {state}" for state, count in (status.counts or {}).items() if count)
