"""The routes of TensorFlow Serving's REST API."""

import functools
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from hybrid_tf.inference.signatures import MODEL_NAME, Signature, Spec
from hybrid_tf.server import rest
from hybrid_tf.server.embedded import EmbeddedModel
from hybrid_tf.server.work_queue import WorkQueue

# There is one version, which every label stands for.
PREFIXES = tuple(f"/v1/models/{{name}}{which}" for which in ("", "/versions/{version}", "/labels/{label}"))
_VERSION = "1"


def serving_routes(model: EmbeddedModel, queue: WorkQueue) -> APIRouter:
    routes = APIRouter(dependencies=[Depends(_check_model)], include_in_schema=False)

    @routes.post(":predict")
    async def predict(request: Request) -> Response:
        return await queue.run(request, functools.partial(rest.predict, model))

    @routes.get("/metadata")
    async def metadata() -> Any:
        definitions = {name: signature_def(name, each) for name, each in model.signatures.items()}
        return {
            "model_spec": {"name": MODEL_NAME, "signature_name": "", "version": _VERSION},
            "metadata": {"signature_def": {"signature_def": definitions}},
        }

    @routes.get("")
    async def status() -> Any:
        ok = {"error_code": "OK", "error_message": ""}
        return {"model_version_status": [{"version": _VERSION, "state": "AVAILABLE", "status": ok}]}

    return routes


def signature_def(name: str, signature: Signature) -> dict[str, Any]:
    """A SignatureDef, as TensorFlow Serving prints it."""

    def described(key: str, spec: Spec) -> dict[str, Any]:
        sizes = [{"size": str(size), "name": ""} for size in (-1, *spec.shape)]
        dtype = f"DT_{spec.dtype.upper().replace('FLOAT32', 'FLOAT')}"
        return {
            "name": f"{name}_{key}:0",
            "dtype": dtype,
            "tensor_shape": {"dim": sizes, "unknown_rank": False},
        }

    inputs, outputs = ({key: described(key, spec) for key, spec in specs.items()} for specs in signature)
    return {"inputs": inputs, "outputs": outputs, "method_name": "tensorflow/serving/predict", "defaults": {}}


async def _check_model(request: Request) -> None:
    if (request.path_params["name"], request.path_params.get("version", _VERSION)) != (MODEL_NAME, _VERSION):
        raise HTTPException(404, f"no such model; this server has {MODEL_NAME}, version {_VERSION}")
