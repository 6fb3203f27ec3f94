"""Imports the package for the tests, under a name that the command's fixture does not have."""

import pytest

sk = pytest.importorskip("stoker", reason="needs a build with STOKER_BUILD_PYTHON")


class Made:
    """A dataset of the user's own, whose samples come from a function."""

    def __init__(self, count, make):
        self.count, self.make = count, make

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.make(index)


def column(loader, name):
    return [value for batch in loader for value in batch[name].tolist()]
