import base64

import pytest

from hybrid_tf.server.b64 import read_file

FILE = bytes(range(256))
TEXT = base64.b64encode(FILE).decode()
URL_SAFE = base64.urlsafe_b64encode(FILE).decode()


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.rstrip("="),
        TEXT.replace("=", "."),
        base64.encodebytes(FILE).decode(),
        base64.encodebytes(FILE).decode().replace("\n", "\r\n"),
        " \t".join(TEXT),
    ],
    ids=["plain", "unpadded", "padded with dots", "LF", "CRLF", "spaced"],
)
def test_takes_what_tensorflow_serving_takes(text):
    assert read_file({"b64": text}) == FILE


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"b64": URL_SAFE}, "URL-safe"),
        ({"b64": f"data:image/png;base64,{TEXT}"}, "data URI"),
        (f"data:image/png;base64,{TEXT}", "data URI"),
        (TEXT, "bare string"),
        (URL_SAFE, "bare string"),
        ("https://faces.example/a.jpg", "a URL"),
        ({"b64": f"b'{TEXT}'"}, "character 2 is not base64"),
        ({"b64": "AA\ud800é"}, "character 3 is not base64"),
        ({"b64": TEXT + TEXT}, "padding before its end"),
        ({"b64": TEXT[:-1]}, "wrongly padded"),
        ({"b64": TEXT[:101]}, "cut short"),
        ({"b64": TEXT, "name": "a.jpg"}, "expected each row"),
        ({"b64": None}, "expected each row"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_names_the_cause_of_the_rest_without_the_data(value, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        read_file(value)
    assert len(str(raised.value)) < 120 and TEXT[:8] not in str(raised.value)
