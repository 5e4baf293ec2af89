import itertools
import os
import random
import shutil
from dataclasses import replace
from pathlib import Path

import matplotlib.cbook
import pytest
import skimage.data
from PIL import Image, ImageFilter
from playwright.sync_api import sync_playwright

from benchmarks.dlib_pipeline import packaged_file
from hybrid_tf.model.embedders.sources import read_embedder
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.presets.dlib_file import copy_dlib_file
from hybrid_tf.presets.folder import Preset, read_weights
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import PRESETS
from hybrid_tf.runtime import start_tensorflow
from tests.released import make_default, make_templates
from tests.support import BIN, IN_MEMORY, ROOT, in_this_process, run, unpacked

start_tensorflow()

from hybrid_tf import Hybrid, Verifier  # noqa: E402
from hybrid_tf.training.devices import choose_strategy  # noqa: E402

# Logical devices can only be made before TensorFlow's first operation.
TWO_DEVICES = choose_strategy(2)
_GROUPS = {"built_data": "built", "exported": "exported", "server": "served", "gallery_server": "served"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Gives one process all the tests that need a slow fixture, so that it is made once."""
    for item in items:
        for group in {_GROUPS[name] for name in item.fixturenames if name in _GROUPS}:
            item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Keras seeds new weights from `random`. A fixture would come after those of a wider scope."""
    random.seed(0)


@pytest.fixture(scope="session")
def two_devices():
    return TWO_DEVICES


@pytest.fixture(scope="session")
def portraits(tmp_path_factory):
    """A folder of public-domain photos, and of files that are no portrait."""
    folder = tmp_path_factory.mktemp("portraits")
    Image.fromarray(skimage.data.astronaut()).save(folder / "collins.png")
    Image.fromarray(skimage.data.astronaut()).rotate(8).reduce(2).save(folder / "collins_altered.jpg")
    hopper = Path(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    (folder / "hopper.jpg").write_bytes(hopper.read_bytes())
    Image.open(hopper).filter(ImageFilter.GaussianBlur(15)).save(folder / "hopper_blurred.png")
    Image.fromarray(skimage.data.brick()).save(folder / "wall.png")
    (folder / "notes.jpg").write_text("not a photo")
    return folder


@pytest.fixture(scope="session")
def hopper(portraits):
    return Image.open(portraits / "hopper.jpg").copy()


@pytest.fixture(scope="session")
def group_photo(portraits, hopper):
    """Grace Hopper large in the middle, and Eileen Collins small at the side."""
    scene = Image.new("RGB", (1000, 600))
    scene.paste(hopper, (250, 0))
    scene.paste(Image.open(portraits / "collins.png").crop((130, 20, 330, 220)), (20, 300))
    return scene


@pytest.fixture(scope="session")
def verifier():
    return Verifier.load()


@pytest.fixture(scope="session")
def fast_verifier():
    return Verifier.load("lfw_fast")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """No test uses the user's cache folder, or downloads dlib's weights from their maker."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())
        patch.delenv("HYBRID_TF_CACHE", raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        copy_dlib_file(packaged_file())
        yield


@pytest.fixture(scope="session")
def dlib_weights():
    return read_embedder("dlib_resnet")


@pytest.fixture(scope="session")
def dlib_verifier():
    return Verifier.load("dlib_resnet")


@pytest.fixture(scope="session")
def lfw():
    if "LFW_DIR" not in os.environ:
        pytest.skip("needs LFW: set LFW_DIR to the folder that holds lfw/ and its pair lists")
    return Lfw.in_folder(Path(os.environ["LFW_DIR"]).resolve())


@pytest.fixture(scope="session")
def small_lfw(lfw, tmp_path_factory):
    """A folder shaped like LFW: 30 people with three photos and 12 with one, and lists that name them."""
    folder = tmp_path_factory.mktemp("small_lfw")
    repeated = [person for person, photos in lfw.photos.items() if len(photos) == 3][:30]
    single = [person for person, photos in lfw.photos.items() if len(photos) == 1][:12]
    for photo in (photo for person in repeated + single for photo in lfw.photos[person]):
        copy = folder / "lfw" / photo.parent.name / photo.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(photo.read_bytes())

    def rows(people):
        same = [f"{person}\t1\t2\n" for person in people]
        return "".join(same + [f"{a}\t1\t{b}\t3\n" for a, b in itertools.pairwise([*people, people[0]])])

    (folder / "pairsDevTest.txt").write_text("4\n" + rows(repeated[:4]))
    (folder / "pairsDevTrain.txt").write_text("2\n" + rows(repeated[4:6]))
    (folder / "pairs.txt").write_text("2\t2\n" + rows(repeated[3:5]) + rows(repeated[5:7]))
    return folder


@pytest.fixture(scope="session")
def built_data(small_lfw, tmp_path_factory):
    """The data folder that plain `tfds build` leaves."""
    data = tmp_path_factory.mktemp("built") / "data"
    build = (
        BIN / "tfds",
        "build",
        "--manual_dir",
        small_lfw,
        "--data_dir",
        data,
        "--beam_pipeline_options",
        "runner=FnApiRunner",
    )
    run(*build, ROOT / "tfds_builders/hybrid_lfw", "--config", "faces")
    module = "tfds_builders.hybrid_lfw.hybrid_lfw_dataset_builder"
    run(*build, "hybrid_lfw/region_pairs/sample_pairs=60", "--imports", module)
    return data


@pytest.fixture(scope="session")
def own_people(lfw, portraits, tmp_path_factory):
    """20 of View 1's test people in folders, with three photos each, and the junk that real folders hold."""
    folder = tmp_path_factory.mktemp("own_people")
    *people, renamed = [person for person in lfw.splits(seed=0)["test"] if len(lfw.photos[person]) == 3][:20]
    for person in people:
        shutil.copytree(lfw.photo_folder / person, folder / person, copy_function=shutil.copyfile)
    (folder / "Zoë/trip").mkdir(parents=True)
    for photo, name in zip(lfw.photos[renamed], ("1.JPG", "2.jpg", "trip/3.jpg"), strict=True):
        shutil.copyfile(photo, folder / "Zoë" / name)
    shutil.copyfile(folder / "Zoë/1.JPG", folder / "Zoë/trip/copy.jpg")
    shutil.copyfile(portraits / "wall.png", folder / "Zoë/wall.png")
    for name in (".DS_Store", "Zoë/Thumbs.db", "Zoë/broken.jpg"):
        (folder / name).write_text(name)
    return folder


@pytest.fixture(scope="session")
def albums(own_people):
    """Those people's photos, by name."""
    return {folder.name: sorted(folder.glob("*.jpg")) for folder in sorted(own_people.glob("*_*/"))}


@pytest.fixture(scope="session")
def heads(lfw):
    """One photo of each of 130 test people."""
    return [Image.open(lfw.photos[name][0]).copy() for name in lfw.splits(seed=0)["test"][:130]]


@pytest.fixture(scope="session")
def profile(lfw):
    """A test person's head, seen from the side."""
    return lfw.photos["Joaquin_Phoenix"][0]


@pytest.fixture(scope="session")
def own_data(own_people, tmp_path_factory):
    data = tmp_path_factory.mktemp("own_data")
    in_this_process("prepare", own_people, "--output", data, "--", *IN_MEMORY)
    return data


@pytest.fixture(scope="session")
def last_release(tmp_path_factory):
    """Templates, galleries, a model and a run, as `released/make_templates.py` made them."""
    return unpacked(make_templates.ARCHIVE, tmp_path_factory.mktemp("last_release"))


@pytest.fixture(scope="session")
def former_default(tmp_path_factory):
    """The same of the last release whose default was lfw_fast, as `released/make_default.py` made them."""
    return unpacked(make_default.ARCHIVE, tmp_path_factory.mktemp("former_default"))


def _part_of_lfw_fast(networks):
    """Its first `networks`, its identity signal, and its first RBM."""
    info, weights = ModelInfo.read(PRESETS["lfw_fast"]), dict(read_weights(PRESETS["lfw_fast"]))
    architecture = replace(info.architecture, networks=info.architecture.networks[:networks], heads=1)
    for name, rows in {
        "features/mean": slice(1),
        "features/scale": slice(1),
        "rbm0/kernel": [*range(networks * 8 * 80), *range(-len(architecture.identity_signals), 0)],
    }.items():
        weights[f"hybrid0/{name}"] = weights[f"hybrid0/{name}"][rows]
    recipe = info.recipe | {"regions": [region.name for region in architecture.regions], "heads": 1}
    return Hybrid.from_stored(Preset(replace(info, architecture=architecture, recipe=recipe), weights))


@pytest.fixture(scope="session")
def tiny_model():
    """lfw_fast with one ConvNet: quick, and better than chance."""
    return _part_of_lfw_fast(networks=1)


@pytest.fixture(scope="session")
def identity_model():
    """The same without its ConvNet."""
    return _part_of_lfw_fast(networks=0)


@pytest.fixture(scope="session")
def tiny_verifier(tiny_model):
    return Verifier(tiny_model.as_stored())


@pytest.fixture(scope="session")
def tiny_folder(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny") / "model"
    tiny_model.save_to_preset(folder)
    return folder


@pytest.fixture(scope="module")
def browser(hopper, tmp_path_factory):
    """Its camera shows Grace Hopper."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    video = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    hopper.crop((0, 0, 512, 384)).resize((640, 480)).save(video, "JPEG")
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=camera)
