"""Someone else's photo under a member's name."""

import pytest
from PIL import Image, ImageDraw

from hybrid_tf import Gallery
from tests.support import in_this_process


def statuses(outcomes):
    return [each.status for each in outcomes]


def test_a_strangers_photo_is_rejected_with_the_reason_and_right_ones_are_not(gallery, templates):
    people = list(templates.items())
    gallery.enroll_people({name: each[0] for name, each in people[:12]})
    wrong = [gallery.enroll(name, people[-1 - at % 7][1][0])[0] for at, (name, _) in enumerate(people[:12])]
    assert all("does not match the person's other photos" in each.reason and each.can_force for each in wrong)
    assert set(statuses(gallery.enroll_people({name: each[1:] for name, each in people[:12]}))) == {
        "enrolled"
    }


def test_of_photos_given_together_the_largest_agreeing_set_is_kept_or_none(gallery, templates):
    ann, bob, cat = list(templates.values())[:3]
    outcomes = gallery.enroll("Ann", [bob[0], ann[0], cat[0], ann[1]])
    assert statuses(outcomes) == ["rejected", "enrolled", "rejected", "enrolled"]
    for photos in ([bob[0], cat[0]], [*bob[:2], *cat[:2]]):
        assert all("show different people" in each.reason for each in gallery.enroll("Bob", photos))
    assert gallery.people() == {"Ann": 2}


def masked(photo):
    ImageDraw.Draw(image := Image.open(photo)).rectangle((88, 135, 162, 185), "skyblue")
    return image


@pytest.mark.parametrize("extra", ["a stranger", "masked"])
def test_one_more_photo_costs_a_member_little_and_lets_no_stranger_in(extra, gallery, templates, albums):
    members, outsiders = list(templates)[:12], list(templates)[12:]

    def named():
        return sum(gallery.identify(templates[name][2])[0].person == name for name in members)

    gallery.enroll_people({name: templates[name][0] for name in members})
    before = named()
    for at, name in enumerate(members):
        gallery.enroll(
            name,
            masked(albums[name][1]) if extra == "masked" else templates[outsiders[at % 3]][at % 2],
            force=True,
        )
    assert sum(gallery.people().values()) > 18 and named() >= before - 1 >= 9
    assert all(gallery.identify(templates[name][0])[0].person == name for name in members)
    assert not any(gallery.identify(face)[0] for name in outsiders[3:] for face in templates[name])


def test_the_command_says_how_to_force(dlib_verifier, portraits, tmp_path):
    command = "enroll", tmp_path / "club.db", "--model", "dlib_resnet", "--name", "Ann"
    done = in_this_process(
        *command, *(portraits / x for x in ("collins.png", "hopper.jpg", "collins_altered.jpg"))
    )
    assert (
        done.stdout.startswith(f"{portraits}/hopper.jpg: rejected: does not match")
        and "--force" in done.stdout
    )
    in_this_process(*command, portraits / "hopper.jpg", "--force")
    assert Gallery.open(tmp_path / "club.db", dlib_verifier).people() == {"Ann": 3}
