"""The preset, against dlib itself and through each command."""

import csv
import json

import dlib
import keras
import numpy as np
import pytest
from PIL import Image, ImageFilter

from benchmarks.dlib_pipeline import packaged_file
from hybrid_tf import Hybrid, Verifier, pairs_dataset
from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.presets.folder import read_weights
from hybrid_tf.presets.names import DLIB_MODEL
from tests.support import IN_MEMORY, call_saved_model, in_this_process


def test_embeddings_equal_dlibs_on_the_same_chips(dlib_verifier, group_photo):
    signal = Hybrid.from_preset("dlib_resnet").identity
    images, landmarks = map(
        np.stack, zip(*(x.aligned for x in dlib_verifier.detect(group_photo)), strict=True)
    )
    chips = crop_regions(images, landmarks, signal.architecture.identity_regions)["chip"].numpy()
    expected = dlib.face_recognition_model_v1(str(packaged_file())).compute_face_descriptor(list(chips))
    assert chips.shape == (2, 150, 150, 3)
    np.testing.assert_allclose(signal.network(chips)[0], np.array(expected), atol=1e-4, rtol=0)


def test_the_project_holds_none_of_dlibs_weights_and_a_saved_copy_holds_all(
    dlib_verifier, tmp_path, monkeypatch
):
    assert sum(array.size for array in read_weights(DLIB_MODEL).values()) < 150_000
    dlib_verifier.engine.preset.write(tmp_path / "copy")
    monkeypatch.delattr("hybrid_tf.presets.dlib_file.dlib_file")
    copy = Verifier.load(tmp_path / "copy")
    assert copy.name == f"copy-{dlib_verifier.engine.preset.fingerprint[:8]}"


def test_it_is_accurate_and_names_itself(lfw, dlib_verifier, tmp_path):
    rows = [f"{pair.a},{pair.b},{int(pair.same)}\n" for pair in lfw.pairs("pairsDevTest.txt")[::20]]
    (tmp_path / "pairs.csv").write_text("".join(rows))
    options = "--root", lfw.photo_folder, "--model", "dlib_resnet", "--report", tmp_path / "r.html", "--json"
    result = json.loads(in_this_process("evaluate", "--pairs", tmp_path / "pairs.csv", *options).stdout)
    assert result["accuracy"] >= 0.98 and result["model"] == "dlib_resnet" and result["overlap_unchecked"]
    assert "Model: dlib_resnet" in (tmp_path / "r.html").read_text()
    assert 0.5 < dlib_verifier.info.threshold_at(0.001) < dlib_verifier.info.threshold_at(0.0001) < 1


def test_blurred_strangers_are_told_apart_where_the_distance_alone_fails(dlib_verifier, own_people):
    photos = sorted(own_people.glob("*_*/*_0001.jpg"))
    blurred = [dlib_verifier.detect(Image.open(x).filter(ImageFilter.GaussianBlur(4))) for x in photos]
    templates = [dlib_verifier.encode(faces[0]) for faces in blurred if faces and not faces[0].flaw]
    pairs = [(a, b) for number, a in enumerate(templates) for b in templates[:number]]
    alone = sum(scores.identity[0] > 0 for scores in dlib_verifier.engine.compare(pairs))
    assert sum(map(bool, dlib_verifier.verify_many(pairs))) <= 0.02 * len(pairs) < alone


@pytest.mark.slow
def test_the_export_and_a_beam_job_agree_with_the_verifier(dlib_verifier, own_people, tmp_path):
    photos = sorted(own_people.glob("*_*/*.jpg"))[:9]
    pairs = [(photos[0], other) for other in photos[1:]]
    expected = [result.probability for result in dlib_verifier.verify_many(pairs)]
    in_this_process("export", tmp_path / "served", "--model", "dlib_resnet")
    served = call_saved_model(tmp_path / "served/1", pairs)["probability"]
    assert served == pytest.approx(expected, abs=0.001) and served == pytest.approx(expected, rel=0.02)

    (tmp_path / "pairs.csv").write_text("".join(f"{a},{b}\n" for a, b in pairs))
    options = "--output", tmp_path / "scores", "--model", "dlib_resnet", "--", *IN_MEMORY
    done = in_this_process("beam", "score", tmp_path / "pairs.csv", *options)
    rows = [
        row
        for path in tmp_path.glob("scores/scores*")
        for row in csv.DictReader(path.read_text().splitlines())
    ]
    scored = {int(row["index"]): float(row["probability"]) for row in rows}
    assert scored == pytest.approx(dict(enumerate(expected)), abs=1e-5)
    assert json.loads(done.stdout)["model"] == "dlib_resnet"


def test_calibrating_keeps_its_templates(dlib_verifier, own_people, tmp_path):
    options = "--output", tmp_path / "ours", "--model", "dlib_resnet", "--most-pairs", 360
    said = in_this_process("calibrate", own_people, *options).stderr
    calibrated = Hybrid.from_preset(tmp_path / "ours")
    assert calibrated.info.calibration.supports(float(said.split("For --far, choose ")[1].split()[0]))
    assert calibrated.info.calibration.people == 20 and calibrated.info.rescaling.slope != 1
    assert calibrated.fingerprint == dlib_verifier.engine.preset.fingerprint


def test_keras_fits_only_its_rbms_and_saves_it_whole_and_keeps_its_templates(
    dlib_verifier, own_data, hopper, tmp_path
):
    model, pairs = Hybrid.from_preset("dlib_resnet"), pairs_dataset(own_data, "rbm", pairs=4, batch_size=4)
    before = model.stored_weights()
    model.compile(keras.optimizers.Adam(0.01))
    model.fit(pairs, shuffle=False, verbose=0)
    changed = {name for name, array in model.stored_weights().items() if (array != before[name]).any()}
    assert changed and all("/rbm" in name for name in changed)
    model.save(tmp_path / "model.keras")
    assert keras.models.load_model(tmp_path / "model.keras").fingerprint == model.fingerprint
    fitted, template = Verifier(model.as_stored()), dlib_verifier.encode(hopper)
    assert fitted.name.startswith("unsaved-") and fitted.verify(template, hopper)


def test_a_pooled_vector_of_one_photo_or_its_copies_is_that_photos(dlib_verifier, verifier, portraits):
    for each in (dlib_verifier, verifier):
        vector = each.encode(portraits / "hopper.jpg").vector
        for copies in (1, 3):
            np.testing.assert_allclose(each.engine.pooled(np.stack([vector] * copies)), vector, atol=1e-3)
