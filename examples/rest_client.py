"""Asks TensorFlow Serving or `hybrid-tf serve`: python rest_client.py http://127.0.0.1:8501 A.jpg B.jpg"""

import argparse
import base64
import json
import os
import sys
import urllib.error
import urllib.request

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("address")
parser.add_argument("photo", nargs=2, type=argparse.FileType("rb"), help="JPEG or PNG for TensorFlow Serving")
arguments = parser.parse_args()

a, b = ({"b64": base64.b64encode(photo.read()).decode()} for photo in arguments.photo)
body = json.dumps({"instances": [{"image_a": a, "image_b": b}]}).encode()
request = urllib.request.Request(f"{arguments.address.rstrip('/')}/v1/models/hybrid_tf:predict", body)
if token := os.environ.get("HYBRID_TF_TOKEN"):
    request.add_unredirected_header("Authorization", f"Bearer {token}")
try:
    with urllib.request.urlopen(request) as reply:
        answer = json.load(reply)["predictions"][0]
except urllib.error.HTTPError as error:
    sys.exit(f"{arguments.address}: {error}: {error.read().decode(errors='replace')}")
except (OSError, ValueError) as error:
    sys.exit(f"{arguments.address}: {error}")
if answer["status"] != "ok":
    sys.exit(answer["status"])
print(answer)
