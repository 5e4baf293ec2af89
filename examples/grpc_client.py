"""Asks TensorFlow Serving over gRPC: python grpc_client.py 127.0.0.1:8500 A.jpg B.jpg"""

import sys
from pathlib import Path

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

address, *photos = sys.argv[1:]
request = predict_pb2.PredictRequest(model_spec={"name": "hybrid_tf"})
for name, photo in zip(("image_a", "image_b"), photos, strict=True):
    request.inputs[name].CopyFrom(tf.make_tensor_proto([Path(photo).read_bytes()]))
with grpc.insecure_channel(address) as channel:
    response = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=60)
print({name: tf.make_ndarray(values).item() for name, values in sorted(response.outputs.items())})
