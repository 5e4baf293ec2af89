"""Lists of LFW's people in groups that resemble each other. They are for measuring, never for training."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import person_key
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.people.tables import Row, heading_key, read_table

# Model-labelled, from View 1's test people.
OUR_GROUPS = Path(__file__).with_name("groups.csv")
_ADVICE = "write person,group above rows such as Steffi_Graf,young_women"


def read_groups(lfw: Lfw, lists: Sequence[Path]) -> dict[str, list[str]]:
    """Each group's people, from tables with the columns `person` and `group`."""
    groups: dict[str, list[str]] = {}
    for path in lists:
        if not (members := list(_members(lfw, path))):
            raise HybridTFError(f"{path}: has no header, or nobody under it; {_ADVICE}")
        for person, group in members:
            groups.setdefault(person_key(group), []).append(person)
    return {group: list(dict.fromkeys(people)) for group, people in groups.items()}


def _columns(row: Row) -> list[int]:
    """Of the person and the group, where the row is a header."""
    keys = list(map(heading_key, row.cells))
    return [keys.index("person"), keys.index("group")] if {"person", "group"} <= set(keys) else []


def _members(lfw: Lfw, path: Path) -> Iterator[tuple[str, str]]:
    names, columns = {person_key(name): name for name in lfw.photos}, list[int]()
    for row in read_table(path, _columns):
        if headed := _columns(row):
            columns = headed
        elif columns:
            person, group = map(row.cell, columns)
            if not (person_key(person) in names and group):
                raise HybridTFError(f"{path}: line {row.line} lacks a person of LFW or a group; {_ADVICE}")
            yield names[person_key(person)], group
