"""The JSON of TensorFlow Serving's REST API: a predict request to columns, and columns to its answer."""

import base64
import json
from typing import Any

import numpy as np
import tensorflow as tf
from fastapi import HTTPException

from hybrid_tf.serving.loaded import Columns, LoadedModel

MOST_ROWS = 256


def predict(model: LoadedModel, body: bytes) -> str:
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

    outputs = model.predict(signature, _columns(request, model.signatures[signature].inputs))
    columns = {name: values.tolist() for name, values in outputs.items()}
    if "inputs" in request:
        return json.dumps({"outputs": columns}, default=bytes.decode)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return json.dumps({"predictions": rows}, default=bytes.decode)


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
    if len(values) > MOST_ROWS:
        raise HTTPException(413, f"{name}: more than {MOST_ROWS} rows; split the request")
    return values


def _column(name: str, rows: list[Any], spec: Any) -> np.ndarray:
    dtype, shape = tf.as_dtype(spec.dtype), tuple(tf.TensorShape(spec.tensor_shape)[1:])
    try:
        if dtype == tf.string:
            return np.array(list(map(_file, rows)), object)
        numbers = np.array(rows)
        kinds = "i" if dtype.is_integer else "if"
        if numbers.dtype.kind in kinds and numbers.shape[1:] == shape:  # noqa: SIM102
            if np.all((dtype.min <= numbers) & (numbers <= dtype.max)):
                return numbers.astype(dtype.as_numpy_dtype)
    except (ValueError, TypeError, KeyError):
        pass
    expected = '{"b64": "<the file in base64>"}' if dtype == tf.string else f"{dtype.name} {list(shape)}"
    raise HTTPException(400, f"{name}: expected each row as {expected}")


def _file(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode()
    # The `base64` command breaks its lines.
    return base64.b64decode(str.replace(value["b64"], "\n", ""), validate=True)
