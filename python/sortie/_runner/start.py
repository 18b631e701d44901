"""python start.py VERSION FIRST-LAST: makes those calls, if this Python has the version that pickled them.

Any Python 3 must be able to read this file, so that it can say what is wrong.
"""

import os
import sys

if __name__ == "__main__":
    wanted, calls = sys.argv[1:]
    found = ".".join(str(number) for number in sys.version_info[:2])
    if found != wanted:
        sys.exit(
            f"sortie: the call was pickled by Python {wanted}, but {sys.executable} on the cluster is Python {found}. "
            f"Pickles do not carry over between versions. Choose a Python {wanted} with python=, activate= or image=."
        )
    folder = os.path.dirname(os.path.abspath(__file__))
    if folder not in sys.path:
        sys.path.insert(0, folder)
    # The package has another name there, so that it never mixes with an installed sortie.
    __import__("_sortie_runner.main", fromlist=["main"]).main(folder, calls)
