"""Leaving out the people whom a list names. Every line must match someone, or they would be trained on."""

import re
from collections.abc import Iterator, Set
from dataclasses import replace
from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import Collection, Reject, person_key
from hybrid_tf.people.photo_manifest import PERSON_HEADINGS
from hybrid_tf.people.tables import Row, heading_key, read_table, read_text

_HEADINGS = set(map(heading_key, (*PERSON_HEADINGS, "people", "names", "id", "exclude")))
_MAX_LINES_SHOWN, _MAX_LINE_LENGTH = 10, 60


def exclude_people(collection: Collection, people_list: Path) -> Collection:
    known = {person_key(person) for person in collection.people}
    lines = read_text(people_list).split("\n")
    listed = dict(_listed(people_list, lines, known))
    if not listed:
        raise HybridTFError(f"{people_list}: names nobody; write one person per line")
    if unmatched := [line for line, key in listed.items() if key not in known]:
        shown = [
            f"line {n} {lines[n - 1].strip()[:_MAX_LINE_LENGTH]!r}" for n in unmatched[:_MAX_LINES_SHOWN]
        ]
        more = f" and {len(unmatched) - len(shown):,} more" if unmatched[len(shown) :] else ""
        raise HybridTFError(
            f"{people_list}: nobody in {collection.source} matches {', '.join(shown)}{more}; "
            f"correct or remove each, and write only a name per line, such as {min(collection.people)}"
        )
    keys = set(listed.values())
    excluded = tuple(photo for photo in collection.photos if person_key(photo.person) in keys)
    rejects = sorted(Reject(photo.name, f"shows {photo.person}", "excluded") for photo in set(excluded))
    return replace(
        collection,
        photos=tuple(photo for photo in collection.photos if person_key(photo.person) not in keys),
        rejects=(*collection.rejects, *rejects),
        excluded=excluded,
        notes=(*collection.notes, f"Excluded {_counted(len(keys), len(rejects))}, as {people_list} says."),
    )


def _counted(people: int, photos: int) -> str:
    return f"{people:,} {'person' if people == 1 else 'people'} with {photos:,} photo{'s' * (photos != 1)}"


def _listed(path: Path, lines: list[str], known: Set[str]) -> Iterator[tuple[int, str]]:
    """Each line's number and its person's key. Only under a header may a line hold more than the name."""
    rows = read_table(
        path, lambda row: any(person_key(c) in known or heading_key(c) in _HEADINGS for c in row.cells)
    )
    header, column, matched = Row(0, []), 0, False
    for row in rows:
        # A name may have a comma in it.
        whole, filled = person_key(lines[row.line - 1].strip('\t ,;|"')), [cell for cell in row.cells if cell]
        # A note may go on for several lines, but must not take in the rows below it.
        if further := [line for cell in row.cells for line in cell.split("\n")[1:]]:
            names = {person_key(name) for line in further for name in re.split("[,\t;|]", line)}
            if not header.cells or names & known or "".join(lines).count('"') % 2:
                raise HybridTFError(
                    f"{path}: line {row.line} opens a quote that takes in other lines; close it"
                )
        if whole in known and not further:
            matched = True
            yield row.line, whole
        elif row.cells == header.cells:
            continue
        elif not (matched or header.cells) and (headed := _name_column(path, row, known)) is not None:
            header, column = row, headed
        elif header.cells and all(
            header.cell(at) or at < column for at, cell in enumerate(row.cells) if cell
        ):
            yield row.line, person_key(row.cell(column))
        else:
            yield row.line, person_key(filled[0]) if len(filled) == 1 else whole


def _name_column(path: Path, row: Row, known: Set[str]) -> int | None:
    """None unless the row is a header."""
    if any(person_key(cell) in known for cell in row.cells):
        return None
    keys = [heading_key(cell) for cell in row.cells]
    for headings in ({"person"}, set(map(heading_key, PERSON_HEADINGS)), _HEADINGS):
        columns = [column for column, key in enumerate(keys) if key in headings]
        if len(columns) > 1:
            raise HybridTFError(f"{path}: cannot tell which column holds the person; head just one 'person'")
        if columns:
            return columns[0]
    return None
