"""A REST client for the tests."""

import base64
import contextlib
import http.client
import json
import time
from urllib.parse import urlsplit

MODEL = "/v1/models/hybrid_tf"
TOKEN = "a-token-for-the-tests"


def send(server, path, body=None, headers=None):
    """Returns the connection, with the answer unread."""
    connection = http.client.HTTPConnection(urlsplit(server).netloc)
    content = json.dumps(body) if isinstance(body, dict | list) else body
    connection.request("GET" if body is None else "POST", path, content, headers or {})
    return connection


def ask(*request):
    with contextlib.closing(send(*request)) as connection:
        response = connection.getresponse()
        return response.status, json.load(response)


def b64(file):
    return {"b64": base64.b64encode(file).decode()}


def eventually(condition):
    """Whether it comes to hold. The limit only keeps a failing test from hanging."""
    for _ in range(2_400):
        if condition():
            return True
        time.sleep(0.05)
    return False
