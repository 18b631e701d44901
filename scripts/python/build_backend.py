"""What pip and uv call to install sortie from a checkout or a git URL (PEP 517). It runs `npm run wheel`."""

import os
import shutil
import subprocess

NEEDS_NODE = """\
Building sortie from its source needs Node 20.17 or later, with npm, and {problem}.
Install Node (https://nodejs.org) and try again. Or run `npm run wheel` in a checkout on a machine that has Node, and
install that wheel here: it needs no Node."""


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    _require_node()
    words = ["npm", "run", "--silent", "wheel", "--", "--for-this-machine", "--out", os.path.abspath(wheel_directory)]
    built = subprocess.run(words, stdout=subprocess.PIPE, text=True)
    if built.returncode != 0:
        raise SystemExit(f"{built.stdout}`npm run wheel` failed. Its output is above.")
    return os.path.basename(built.stdout.splitlines()[-1])


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise SystemExit("sortie has no source distribution. Build a wheel, with `npm run wheel` or with --wheel.")


def _require_node() -> None:
    for program in ("node", "npm"):
        if not shutil.which(program):
            raise SystemExit(NEEDS_NODE.format(problem=f"there is no `{program}` on the PATH"))
    version = subprocess.run(["node", "-p", "process.versions.node"], stdout=subprocess.PIPE, text=True).stdout.strip()
    if [int(part) for part in version.split(".")[:2] if part.isdigit()] < [20, 17]:
        raise SystemExit(NEEDS_NODE.format(problem=f"this machine has {version or 'one that does not start'}"))
