"""Recipes as TOML: the built-in ones, and users' own."""

import difflib
import json
import os
import textwrap
import tomllib
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.tables import read_text
from hybrid_tf.recipes.recipe import Recipe

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
RECIPE = TypeAdapter(Recipe)

_HINTS = get_type_hints(Recipe)
# The settings that are tables, and the class of each.
_TABLES = {
    name: kind for name, hint in _HINTS.items() for kind in (hint, *get_args(hint)) if is_dataclass(kind)
}


def read_recipe(source: str | os.PathLike[str]) -> Recipe:
    """Takes the name of a built-in recipe, or the path of a TOML file."""
    path = _locate(source, Path())
    settings = _settings(path, ())
    # TOML has no null, so false turns a table off.
    settings = {key: None if key in _TABLES and value is False else value for key, value in settings.items()}
    try:
        recipe = RECIPE.validate_json(json.dumps(settings, default=str), strict=True)
        recipe.check()
    except ValidationError as error:
        raise HybridTFError(f"{path}: {_first_fault(error)}") from None
    except ValueError as error:
        raise HybridTFError(f"{path}: {error}") from None
    return recipe


def as_toml(recipe: Recipe) -> str:
    """Every setting under a comment that explains it. The file that it is saved in gives the name."""
    schema, values, tables = RECIPE.json_schema()["properties"], [], []
    for name, value in list(asdict(recipe).items())[1:]:
        comment = f"# {schema[name]['description']}\n"
        if isinstance(value, dict):
            tables.append(f"{comment}[{name}]\n" + "".join(_line(*each) for each in value.items()))
        else:
            values.append(comment + _line(name, value))
    return "\n".join(values + tables)


def _line(key: str, value: Any) -> str:
    text = json.dumps(False if value is None else value)
    if isinstance(value, tuple) and value:
        text = "[\n" + textwrap.fill(text[1:-1], 100, initial_indent="  ", subsequent_indent="  ") + ",\n]"
    return f"{key} = {text}\n"


def _locate(source: str | os.PathLike[str], folder: Path) -> Path:
    path = BUILT_IN.get(os.fspath(source), folder / source)
    if not path.exists():
        raise HybridTFError(f"{path}: no such recipe; choose from {', '.join(BUILT_IN)}, or give a TOML file")
    return path


def _settings(path: Path, derived: tuple[Path, ...]) -> dict[str, Any]:
    """The file's values over those of its base. `derived` are the files that build on this one."""
    try:
        own = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise HybridTFError(f"{path}: not TOML ({error}); hybrid-tf recipe fast prints an example") from None
    _check_keys(path, own, ["base", *_HINTS], "")
    for name, table in own.items():
        if isinstance(table, dict) and name in _TABLES:
            _check_keys(path, table, [field.name for field in fields(_TABLES[name])], f"{name}.")
        for key, value in table.items() if isinstance(table, dict) else [("", table)]:
            if isinstance(value, float) and value - value != 0:
                raise HybridTFError(f"{path}: {name}{key and '.'}{key} = {value}: give a finite number")
    base, own = own.pop("base", None), {"name": path.stem} | own
    if base is None:
        return own
    if not isinstance(base, str) or (source := _locate(base, path.parent)).resolve() in derived:
        raise HybridTFError(f'{path}: base = {base!r}: name another recipe, as in base = "fast"')
    inherited = _settings(source, (*derived, path.resolve()))
    return inherited | {
        key: inherited[key] | value
        if isinstance(value, dict) and isinstance(inherited.get(key), dict)
        else value
        for key, value in own.items()
    }


def _check_keys(path: Path, table: dict[str, Any], known: list[str], prefix: str) -> None:
    for key in table:
        if key in known:
            continue
        if prefix and key in ("base", *_HINTS):
            advice = "move it above the first [table]"
        elif close := difflib.get_close_matches(key.lower(), known, 1):
            advice = f"did you mean {prefix}{close[0]}?"
        else:
            advice = f"choose from {', '.join(known)}"
        raise HybridTFError(f"{path}: {prefix}{key} is not a setting; {advice}")


def _first_fault(error: ValidationError) -> str:
    faults = error.errors()
    place = faults[0]["loc"][: 2 if faults[0]["loc"][0] in _TABLES else 1]
    key, value = ".".join(map(str, place)), faults[0]["input"]
    if faults[0]["type"] == "missing":
        return f'{key} is missing; set it, or start the file with base = "fast"'
    # A setting that takes two kinds of value has a fault for each.
    causes = [fault["msg"] for fault in faults if fault["loc"][: len(place)] == place]
    cause = ", or ".join(
        dict.fromkeys(
            each.removeprefix("Value error, ").replace("Input should", "it should") for each in causes
        )
    )
    shown = (
        ""
        if isinstance(value, list | tuple | dict)
        else f" = {json.dumps(False if value is None else value)}"
    )
    return f"{key}{shown}: {cause.replace('an object', 'a table')}"
