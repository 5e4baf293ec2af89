import tomllib
from dataclasses import replace

import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.recipes.files import BUILT_IN, read_recipe
from tests.recipes import FAST, SMOKE
from tests.support import in_this_process, refusal


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_printed_recipe_is_whole_and_reads_back(name, tmp_path):
    text = in_this_process("recipe", name).stdout
    (tmp_path / "copy.toml").write_text(text)
    assert "base" not in tomllib.loads(text)
    assert read_recipe(tmp_path / "copy.toml") == replace(read_recipe(name), name="copy")


def test_a_file_changes_a_few_values_of_its_base(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/ours.toml").write_text('base = "smoke"\ndropout = 0\nidentity = false')
    (tmp_path / "mine.toml").write_bytes(b'\xef\xbb\xbfbase = "shared/ours.toml"\r\n[rbm]\r\nepochs = 9\r\n')
    expected = replace(SMOKE, name="mine", dropout=0, identity=None, rbm=replace(SMOKE.rbm, epochs=9))
    assert read_recipe(tmp_path / "mine.toml") == expected


def test_without_regions_the_identity_signal_describes_every_colour_region(tmp_path):
    (tmp_path / "plain.toml").write_text('base = "fast"\nregions = []')
    architecture = read_recipe(tmp_path / "plain.toml").architecture
    assert not architecture.networks
    assert set(architecture.identity_regions) == set(FAST.architecture.identity_regions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dropout = 7", "dropout = 7: it should be less than 1"),
        ("dropuot = 0.1", "dropuot is not a setting; did you mean dropout?"),
        ("[rbm]\nepoch = 1", "rbm.epoch is not a setting; did you mean rbm.epochs?"),
        ("[rbm]\ndropout = 0.1", "rbm.dropout is not a setting; move it above the first [table]"),
        ("rbm.epochs = 0", "rbm.epochs = 0: it should be greater than 0"),
        ("rbm.epochs = true", "rbm.epochs = true: it should be a valid integer"),
        ('heads = "5"', 'heads = "5": it should be a valid integer'),
        ('rbm.decay = "linear"', "or it should be 'cosine'"),
        ("rbm.learning_rate = inf", "rbm.learning_rate = inf: give a finite number"),
        ("rbm = false", "rbm = false: it should be a table"),
        ('structure = "S9"', 'structure = "S9": choose from S0'),
        ('regions = ["nose"]', "regions: 'nose' is no region"),
        ('identity_regions = ["nose_small_grey"]', "the identity signal needs colour regions"),
        ('identity = false\nregions = ["left_eye_small_grey"]', "needs its mirror, right_eye_small_grey"),
        ("identity = false\nregions = []", "needs regions for its ConvNets, an identity signal, or both"),
        ("augmentation.poor_copies = 0", "poor_copies = 0 needs shares of 0"),
        ("augmentation = false\nrbm_people = 0.5", "rbm_people under 1 needs augmentation"),
        ('base = "convnet-rbm"\nstructure = "S1"', 'siamese needs structure = "S0"'),
        ('base = "convnet-rbm"\nsiamese = false', "started_rbm needs siamese"),
        ("dropout = 0,5", "not TOML"),
    ],
)
def test_a_bad_setting_is_named(text, message, tmp_path):
    (tmp_path / "bad.toml").write_text(text if text.startswith("base") else f'base = "fast"\n{text}')
    with pytest.raises(HybridTFError) as raised:
        read_recipe(tmp_path / "bad.toml")
    assert str(raised.value).startswith(f"{tmp_path / 'bad.toml'}: ") and message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dropout = 0.1", "regions is missing"),
        ('base = "bad.toml"', "name another"),
        ('base = "x"', "no such"),
    ],
)
def test_train_refuses_a_file_without_a_usable_base_before_any_work(text, message, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    assert message in refusal(
        "train", "data", "--output", tmp_path / "run", "--recipe", tmp_path / "bad.toml"
    )
    assert not (tmp_path / "run").exists()
