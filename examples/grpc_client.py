"""Asks TensorFlow Serving over gRPC: python grpc_client.py 127.0.0.1:8500 A.jpg B.jpg"""

import argparse
import sys

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("address")
parser.add_argument("photo", nargs=2, type=argparse.FileType("rb"), help="a JPEG or PNG file")
arguments = parser.parse_args()

request = predict_pb2.PredictRequest(model_spec={"name": "hybrid_tf"})
for name, photo in zip(("image_a", "image_b"), arguments.photo, strict=True):
    request.inputs[name].CopyFrom(tf.make_tensor_proto([photo.read()]))
try:
    with grpc.insecure_channel(arguments.address) as channel:
        reply = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=60)
except grpc.RpcError as error:
    sys.exit(f"{arguments.address}: {error.details()}")
answer = {name: tf.make_ndarray(values).item() for name, values in sorted(reply.outputs.items())}
if answer["status"] != b"ok":
    sys.exit(answer["status"].decode())
print(answer)
