"""The JSON of TensorFlow Serving's REST API: a predict request to columns, and columns to its answer."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from fastapi import HTTPException, Response

from hybrid_tf.inference.signatures import Spec
from hybrid_tf.server.b64 import read_file
from hybrid_tf.server.embedded import Columns, EmbeddedModel

MAX_ROWS = 256


def predict(model: EmbeddedModel, body: bytearray, client_left: Callable[[], bool]) -> Response:
    """Answers rows (`instances`) with rows, and columns (`inputs`) with columns."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise HTTPException(400, "the body must be a JSON object with either 'instances' or 'inputs'")
    signature = request.get("signature_name", "") or "serving_default"
    if not isinstance(signature, str) or signature not in model.signatures:
        raise HTTPException(400, f"no such signature_name; choose from {', '.join(sorted(model.signatures))}")

    rows = []
    for row in model.predict(signature, _columns(request, model.signatures[signature].inputs)):
        if client_left():
            raise HTTPException(408, "the client left")
        rows.append(row)
    answer: dict[str, Any] = {"predictions": rows}
    if "inputs" in request:
        answer = {"outputs": {name: [row[name] for row in rows] for name in rows[0]}}
    return Response(json.dumps(answer, default=_plain), media_type="application/json")


def _plain(value: Any) -> Any:
    return {"b64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value.tolist()


def _columns(request: dict[str, Any], specs: Any) -> Columns:
    names = sorted(specs)

    def named(values: Any) -> dict[str, Any]:
        if isinstance(values, dict) and sorted(values) == names:
            return values
        if len(names) == 1:  # A lone input needs no name.
            return {names[0]: values}
        raise HTTPException(400, f"expected exactly the inputs {', '.join(names)}")

    if "inputs" in request:
        lists = named(request["inputs"])
    else:
        rows = [named(row) for row in _rows("instances", request["instances"])]
        lists = {name: [row[name] for row in rows] for name in names}
    if len({len(_rows(name, values)) for name, values in lists.items()}) > 1:
        raise HTTPException(400, "every input must have as many rows")
    return {name: _column(name, lists[name], specs[name]) for name in names}


def _rows(name: str, values: Any) -> list[Any]:
    if not isinstance(values, list) or not values:
        raise HTTPException(400, f"{name}: expected a list of at least one row")
    if len(values) > MAX_ROWS:
        raise HTTPException(413, f"{name}: more than {MAX_ROWS} rows; split the request")
    return values


def _column(name: str, rows: list[Any], spec: Spec) -> np.ndarray:
    shape, dtype = spec
    if dtype == "string":
        try:
            return np.array(list(map(read_file, rows)), object)
        except ValueError as error:
            raise HTTPException(400, f"{name}: {error}") from None
    with suppress(ValueError):  # The lists are ragged.
        numbers = np.array(rows)
        kinds, limits = ("i", np.iinfo(dtype)) if dtype == "uint8" else ("if", np.finfo(dtype))
        if numbers.dtype.kind in kinds and numbers.shape[1:] == shape:
            # TensorFlow Serving reads NaN and Infinity, and the graph gives their rows a status.
            finite = numbers[np.isfinite(numbers)]
            if np.all((limits.min <= finite) & (finite <= limits.max)):
                return numbers.astype(dtype)
    raise HTTPException(400, f"{name}: expected each row as {dtype} {list(shape)}")
