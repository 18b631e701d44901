"""Says which Python runs the job, and where."""

import platform
import sys

from tabulate import tabulate

print(tabulate([["node", platform.node()], ["python", platform.python_version()], ["environment", sys.prefix]]))
