"""The routes of TensorFlow Serving's REST API."""

import functools
from typing import Any

import tensorflow as tf
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from google.protobuf.json_format import MessageToDict
from tensorflow.core.protobuf import meta_graph_pb2

from hybrid_tf.serving import rest
from hybrid_tf.serving.embedded import EmbeddedModel
from hybrid_tf.serving.signatures import MODEL_NAME, Signature
from hybrid_tf.serving.work_queue import WorkQueue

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
        definitions = {name: _definition(name, each) for name, each in model.signatures.items()}
        return {
            "model_spec": {"name": MODEL_NAME, "signature_name": "", "version": _VERSION},
            "metadata": {"signature_def": {"signature_def": definitions}},
        }

    @routes.get("")
    async def status() -> Any:
        ok = {"error_code": "OK", "error_message": ""}
        return {"model_version_status": [{"version": _VERSION, "state": "AVAILABLE", "status": ok}]}

    return routes


def _definition(name: str, signature: Signature) -> dict[str, Any]:
    inputs, outputs = (
        {
            key: meta_graph_pb2.TensorInfo(
                name=f"{name}_{key}:0",
                dtype=spec.dtype.as_datatype_enum,
                tensor_shape=tf.TensorShape([None, *spec.shape]).as_proto(),
            )
            for key, spec in specs.items()
        }
        for specs in signature
    )
    definition = meta_graph_pb2.SignatureDef(
        inputs=inputs, outputs=outputs, method_name="tensorflow/serving/predict"
    )
    return MessageToDict(
        definition, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


async def _check_model(request: Request) -> None:
    if (request.path_params["name"], request.path_params.get("version", _VERSION)) != (MODEL_NAME, _VERSION):
        raise HTTPException(404, f"no such model; this server has {MODEL_NAME}, version {_VERSION}")
