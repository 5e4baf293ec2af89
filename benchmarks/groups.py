"""Lists of LFW's people in groups that resemble each other. They are for measuring, never for training."""

import csv
from collections.abc import Sequence
from pathlib import Path

from hybrid_tf.data.lfw import Lfw
from hybrid_tf.data.tables import read_text
from hybrid_tf.errors import HybridTFError

# Model-labelled, from View 1's test people.
OUR_GROUPS = Path(__file__).with_name("groups.csv")


def read_groups(lfw: Lfw, lists: Sequence[Path]) -> dict[str, list[str]]:
    """Each group's people, from CSV files with the columns `person` and `group`."""
    groups: dict[str, list[str]] = {}
    for path in lists:
        for row in (table := csv.DictReader(read_text(path).splitlines())):
            if row.get("person") not in lfw.photos or not row.get("group"):
                raise HybridTFError(
                    f"{path}: line {table.line_num} has no person of LFW and group; "
                    "write person,group above rows such as Steffi_Graf,young_women"
                )
            groups.setdefault(row["group"], []).append(row["person"])
    return groups
