"""Asks TensorFlow Serving or `hybrid-tf serve`: python rest_client.py http://127.0.0.1:8501 A.jpg B.jpg"""

import base64
import json
import sys
import urllib.request
from pathlib import Path

address, *photos = sys.argv[1:]
a, b = ({"b64": base64.b64encode(Path(photo).read_bytes()).decode()} for photo in photos)
body = json.dumps({"instances": [{"image_a": a, "image_b": b}]}).encode()
with urllib.request.urlopen(f"{address.rstrip('/')}/v1/models/hybrid_tf:predict", body) as response:
    print(json.load(response)["predictions"][0])
