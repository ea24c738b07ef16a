"""The package of those files of a user's that have the name of an installed module."""

import sys

__path__ = sys.path[::-1]  # for a worker process, whose path ends with the user's folders
