"""The jobs on real Flink and a real S3 server. Both run on this machine's loopback address."""

import json
import os
import shutil
import subprocess
import urllib.request

import boto3
import pytest

from hybrid_tf.data.prepared import PreparedData
from tests.beam_pipelines.test_jobs import examples, score_rows
from tests.server.client import eventually
from tests.support import IN_MEMORY, ROOT, free_port, hybrid_tf, in_this_process

JOB_SERVER = ROOT / "examples/flink/target/job-server.jar"
FLINK = (
    "--runner=FlinkRunner",
    "--flink_version=2.1",
    f"--flink_job_server_jar={JOB_SERVER}",
    "--environment_type=LOOPBACK",
    "--parallelism=2",
)

pytestmark = pytest.mark.slow


@pytest.fixture
def people(own_people, tmp_path):
    """With a manifest and a pair list."""
    folder = shutil.copytree(own_people, tmp_path / "people")
    photos = [path.relative_to(folder) for path in sorted(folder.glob("*_*/*.jpg"))]
    (folder / "manifest.csv").write_text("".join(f"{path},{path.parent}\n" for path in photos))
    (folder / "pairs.csv").write_text("".join(f"{photos[0]},{path}\n" for path in [*photos[1:9], "gone.jpg"]))
    return folder


def stored_faces(data):
    prepared = PreparedData.find(data)
    return {
        name: (split := prepared.split(name)).images.tobytes() + split.people.astype(bytes).tobytes()
        for name in prepared.split_names
    }


@pytest.mark.skipif(not JOB_SERVER.exists(), reason="needs Java, Maven and `make flink-job-server`")
def test_flink_writes_the_local_runners_records(people, tiny_folder, tmp_path):
    for run, name, flags in ((in_this_process, "local", IN_MEMORY), (hybrid_tf, "flink", FLINK)):
        for number, command in enumerate(
            [
                ("beam", "align", people / "manifest.csv"),
                ("beam", "score", people / "pairs.csv", "--model", tiny_folder),
                ("prepare", people / "manifest.csv"),
            ]
        ):
            run(*command, "--output", tmp_path / name / str(number), "--", *flags)
    local, flink = tmp_path / "local", tmp_path / "flink"
    assert examples(flink / "0") == examples(local / "0") and len(examples(flink / "0")) == len(
        list(people.glob("*_*/*.jpg"))
    )
    assert score_rows(flink / "1") == [pytest.approx(row, abs=1e-5) for row in score_rows(local / "1")]
    assert len(score_rows(flink / "1")) == 8 and "gone.jpg" in (flink / "1/rejects.csv").read_text()
    assert stored_faces(flink / "2") == stored_faces(local / "2")


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """The owner's client. The commands get the keys of a user who may not read the bucket `locked`."""
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's weed on PATH")
    users = {"owner": ["Admin", "Read", "Write", "List"], "user": ["Read:faces", "Write:faces", "List:faces"]}
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": name}], "actions": actions}
        for name, actions in users.items()
    ]
    (tmp_path / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = {
        f"{part}.{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("port", "port.grpc")
    }
    command = ["weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={tmp_path}"]
    command += [f"-s3.config={tmp_path / 's3.json'}", "-volume.max=32", "-master.volumeSizeLimitMB=64"]
    command += [
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    address = f"http://127.0.0.1:{ports['s3.port']}"
    environment = dict(os.environ)  # The server would make the keys below an administrator's.
    settings = {"ENDPOINT_URL": address, "ACCESS_KEY_ID": "user", "SECRET_ACCESS_KEY": "user"}
    for name, value in (settings | {"DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")

    def is_ready():
        assert server.poll() is None
        try:
            return urllib.request.urlopen(f"{address}/status").status == 200
        except OSError:
            return False

    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            assert eventually(is_ready)
            yield boto3.client("s3", aws_access_key_id="owner", aws_secret_access_key="owner")
        finally:
            server.kill()


def test_jobs_read_and_write_s3_and_a_missing_or_forbidden_photo_is_a_dead_letter(
    s3, people, tiny_folder, tmp_path
):
    with (people / "pairs.csv").open("a") as pairs:
        pairs.write("s3://locked/a.jpg,s3://locked/a.jpg\n")
    for bucket in ("faces", "locked"):
        s3.create_bucket(Bucket=bucket)
    s3.put_object(Bucket="locked", Key="a.jpg", Body=b"secret")
    for path in [*people.glob("*_*/*.jpg"), *people.glob("*.csv")]:
        s3.upload_file(str(path), "faces", f"photos/{path.relative_to(people)}")

    hybrid_tf("beam", "align", "s3://faces/photos/manifest.csv", "--output", "s3://faces/aligned")
    hybrid_tf(
        "prepare", people / "manifest.csv", "--output", tmp_path / "data", "--aligned", "s3://faces/aligned"
    )
    in_this_process("prepare", people / "manifest.csv", "--output", tmp_path / "local", "--", *IN_MEMORY)
    assert stored_faces(tmp_path / "data") == stored_faces(tmp_path / "local")

    done = hybrid_tf(
        "beam",
        "score",
        "s3://faces/photos/pairs.csv",
        "--output",
        "s3://faces/scores",
        "--model",
        tiny_folder,
    )
    assert (json.loads(done.stdout)["written"], json.loads(done.stdout)["rejected"]) == (8, 2)
    rejects = s3.get_object(Bucket="faces", Key="scores/rejects.csv")["Body"].read().decode()
    assert "gone.jpg: no such file" in rejects and "a.jpg: may not be read" in rejects
    assert "Contents" not in s3.list_objects_v2(Bucket="faces", Prefix="scores/staged")
    refused = hybrid_tf("beam", "align", "s3://locked/list.csv", "--output", "s3://faces/none", expect=2)
    assert "Traceback" not in refused.stderr and "s3://locked/list.csv" in refused.stderr
