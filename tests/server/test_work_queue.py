"""Clients that leave, against a real server in this process."""

import contextlib
import socket
import threading

import uvicorn
from fastapi import FastAPI

from hybrid_tf.server.embedded import EmbeddedModel
from hybrid_tf.server.serving_routes import PREFIXES, serving_routes
from hybrid_tf.server.work_queue import WorkQueue
from hybrid_tf.threads import usable_cores
from tests.server.client import MODEL, ask, b64, eventually, send

PREDICT = f"{MODEL}:predict"


class HeldModel(EmbeddedModel):
    """Lists the rows that it has computed, and holds each back while `released` is clear."""

    def __init__(self, verifier):
        super().__init__(verifier.engine, threshold=0.5)
        self.rows, self.released = [], threading.Event()

    def predict(self, signature, inputs):
        for row in super().predict(signature, inputs):
            self.rows.append(row)
            self.released.wait()
            yield row


@contextlib.contextmanager
def running(model, places):
    app = FastAPI()
    app.include_router(serving_routes(model, WorkQueue(1 << 20, places)), prefix=PREFIXES[0])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            model.released.set()
            server.should_exit = True
            thread.join()


def test_work_stops_when_its_client_leaves_and_holds_its_place_until_then(tiny_verifier, caplog):
    model, workers = HeldModel(tiny_verifier), usable_cores()
    rows = [{"image_a": b64(b"?"), "image_b": b64(b"?")}] * 20
    with running(model, places=workers + 1) as server:

        def is_full():
            # A request that claims to be too large is refused without waiting for a worker.
            return ask(server, PREDICT, b"", {"Content-Length": str(2 << 20)})[0] == 503

        clients = [send(server, PREDICT, {"instances": rows}) for _ in range(workers)]
        assert eventually(lambda: len(model.rows) == workers)
        clients.append(send(server, PREDICT, {"instances": rows}))
        assert eventually(is_full)
        for client in clients:
            client.close()

        # Only the queued request has given up its place, so one more fills the queue.
        assert eventually(lambda: not is_full())
        with contextlib.closing(send(server, PREDICT, {"instances": rows[:3]})) as patient:
            assert eventually(is_full)
            model.released.set()
            assert patient.getresponse().status == 200
    assert len(model.rows) == workers + 3
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
