import os
import unicodedata

import pytest
from PIL import Image

from hybrid_tf import HybridTFError
from hybrid_tf.people.collection import Reject, rejects_table
from hybrid_tf.people.sources import read_collection

LANDMARKS = "69 109 106 113 77 142 73 152 108 154"
HEADER = " ".join(f"{at}_x {at}_y" for at in ("lefteye", "righteye", "nose", "leftmouth", "rightmouth"))


def write(folder, files):
    """A file holds its own name, unless given other text."""
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(files[name] if isinstance(files, dict) else ascii(name))
    return folder


def labels(collection):
    return {photo.name: photo.person for photo in collection.photos}


def manifest(tmp_path, text):
    (tmp_path / "people.csv").write_text(text, encoding="utf-8")
    return read_collection(tmp_path / "people.csv")


def test_folders_with_strays_nesting_and_accents(tmp_path):
    apart = unicodedata.normalize("NFD", "Zoë")
    photos = ["all/Ann/1.JPG", "all/Ann/2019/trip/2.png", "all/Zoë/1.jpg", f"all/{apart}/2.jpg"]
    strays = ["all/.DS_Store", "all/Ann/Thumbs.db", "all/Ann/._1.JPG", "notes.txt"]
    write(
        tmp_path, [*photos, *strays, "__MACOSX/all/Ann/1.jpg", "all/Ann/.thumbnails/1.jpg", "all/loose.jpg"]
    )
    Image.new("L", (4, 4)).save(tmp_path / "all/Ann/scan", "PNG")
    (tmp_path / "all/Ann/loop").symlink_to(tmp_path)
    collection = read_collection(tmp_path)
    assert labels(collection) == dict(zip(photos, ["Ann", "Ann", "Zoë", "Zoë"], strict=True)) | {
        "all/Ann/scan": "Ann"
    }
    assert collection.strays == len(strays)
    assert collection.rejects == (Reject("all/loose.jpg", "in no person's folder"),)


def test_recycle_bins_are_nobody_and_a_folder_without_a_photo_is_reported(tmp_path):
    bins = ["#recycle/1.jpg", "@Recycle/1.jpg", "$RECYCLE.BIN/S-1/1.jpg", "Ann/$Recycle.Bin/2.jpg"]
    collection = read_collection(
        write(tmp_path, ["Ann/1.jpg", "Bo/1.jpg", "Cy/1.cr3", "Di/.DS_Store", *bins])
    )
    assert labels(collection) == {"Ann/1.jpg": "Ann", "Bo/1.jpg": "Bo"}
    assert collection.people == {"Ann", "Bo", "Cy", "Di"}
    [note] = collection.notes
    assert note.startswith(f"Passed over {tmp_path / 'Cy'}: none of its files is a photo")


def test_a_spreadsheets_error_value_is_nobody(tmp_path):
    values = ["#N/A", "#REF!", "#NAME?", "#NV", "NULL", "Nan", "#12"]
    collection = manifest(tmp_path, "".join(f"{number}.jpg,{value}\n" for number, value in enumerate(values)))
    assert set(labels(collection).values()) == {"Nan", "#12"}
    assert collection.rejects[0].reason == "line 1 has #N/A in place of a person"


def test_a_name_that_is_not_utf_8_is_rejected(tmp_path):
    collection = read_collection(write(tmp_path, ["a/1.jpg", os.fsdecode(b"b/\xe9.jpg")]))
    assert (
        rejects_table(collection.rejects).encode()
        == b"name,reason,kind\nb/?.jpg,its name is not UTF-8; rename it,unusable\n"
    )


def test_a_folder_without_people_says_what_to_give(tmp_path):
    with pytest.raises(HybridTFError, match="one folder per person"):
        read_collection(write(tmp_path, ["1.jpg", "2.jpg"]))
    with pytest.raises(HybridTFError, match="is a prepared dataset"):
        read_collection(write(tmp_path, ["hybrid_folders/faces/1.0.0/dataset_info.json"]))


def test_a_copy_is_kept_once_and_not_at_all_under_two_people(tmp_path):
    files = {"a/1.jpg": "x", "a/2.jpg": "x", "a/3.jpg": "y", "b/1.jpg": "y", "b/2.jpg": "z"}
    kept, duplicates = read_collection(write(tmp_path, files)).distinct()
    assert [photo.name for photo in kept] == ["a/1.jpg", "b/2.jpg"]
    assert [reject.name for reject in duplicates] == ["a/2.jpg", "a/3.jpg", "b/1.jpg"]


def test_spellings_of_one_name_are_one_person(tmp_path):
    assert set(labels(manifest(tmp_path, "1.jpg,Bo O'Neil\n2.jpg,bo_o\u2019neil")).values()) == {"Bo O'Neil"}


def test_the_fingerprint_follows_bytes_and_labels(tmp_path):
    write(tmp_path, ["1.jpg"])
    first = manifest(tmp_path, "1.jpg,a").fingerprint
    assert (
        manifest(tmp_path, "path;person\n1.jpg;a").fingerprint
        == first
        != manifest(tmp_path, "1.jpg,b").fingerprint
    )
    write(tmp_path, {"1.jpg": "other"})
    assert manifest(tmp_path, "1.jpg,a").fingerprint != first


@pytest.mark.parametrize(
    "text",
    [
        "path,person\na/1.jpg,Lee\nb 2.PNG,Zoë\n",
        "photo,member id,name,photo id\na/1.jpg,4,Lee,1\nb 2.PNG,9,Zoë,2\n",
        "photo,person,surname\na/1.jpg,Lee,x\nb 2.PNG,Zoë,y\n",
        "photo,label,date\na/1.jpg,Lee,2020-01-02\nb 2.PNG,Zoë,\n",
        "a/1.jpg\tLee\nb 2.PNG\tZoë",
        "\ufeffOur people;;\r\n\r\nNo;Person;File name\r\n1;Lee;a\\1.jpg\r\n;;\r\n2;Zoë;b 2.PNG\r\n",
        'Name, Image, Date\nLee, a/1.jpg, "1,2"\nName, Image, Date\nZoë, b 2.PNG,\n',
        "Staff\nPath,Person ID\n(file),(text)\na/1.jpg,Lee\n\ufeffPATH,person_id\nb 2.PNG,Zoë\n",
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, text):
    collection = manifest(tmp_path, text)
    assert labels(collection) == {"a/1.jpg": "Lee", "b 2.PNG": "Zoë"} and not collection.rejects
    assert collection.photos[0].path == str(tmp_path / "a/1.jpg")


def test_landmarks_give_a_box_and_bad_rows_are_rejected_with_their_line(tmp_path):
    rows = [f"path person {HEADER}", " a", f"1.jpg a {LANDMARKS}", "2.jpg A", "3.jpg a 1 2", "4.jpg"]
    collection = manifest(tmp_path, "\n".join(rows).replace(" ", ";").replace("69", "69,0"))
    given, searched = collection.photos
    # The landmarks' mean is (86.6, 134), and the mouth lies 42.1 from the eyes.
    assert given.box == pytest.approx((34, 81.4, 139.2, 186.6), abs=0.1)
    assert (searched.box, searched.person) == (None, "a")
    assert [reject.reason.split()[1] for reject in collection.rejects] == ["2", "5", "6"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,person\n", "no row names a photo"),
        ("1.jpg\n2.jpg", "no column is headed 'person'"),
        ("1.jpg,a,b", "no column is headed 'person'"),
        ("path,name,label\n1.jpg,a,b", "which column holds the person"),
        ("photo,Pupil,Label\n1.jpg,Ann,front\n2.jpg,Bo,front", "the person, Label or Pupil"),
        ("photo,Full name,Subject\n1.jpg,Ann,Art", "the person, Subject or Full name"),
        ("photo,Name,Family name\n1.jpg,Jo,Lee\n2.jpg,Jo,Wu", "the person, Name or Family name"),
        ("photo,StaffID,name\n1.jpg,4,Jo Lee\n2.jpg,9,jo lee", "the person, name or StaffID"),
        ("path,person\n1.jpg,Lee, Ann\n2.jpg,Lee, Bo", "line 2 has more cells than the header"),
        ("person,path\nLee, Ann,1.jpg\nLee, Bo,2.jpg", "line 2 has more cells than the header"),
        ("name,photo,second photo\nAnn,1.jpg,\nBo,2.jpg,3.jpg\nCy,4.jpg,", "line 3 names several photos"),
        ("1.jpg,2.jpg,1", "several photos"),
        ("path,person,Nose X (px)\n1.jpg,a,3", "no column left_eye_x"),
        ("path,person\n1.jpg,a\nperson,path\nb,2.jpg", "line 3 heads the columns in another order"),
        ('path,person\n1.jpg,"a\n2.jpg,b\n', "line 2 opens a quote"),
    ],
)
def test_an_ambiguous_manifest_is_refused(tmp_path, text, cause):
    with pytest.raises(HybridTFError, match=cause):
        manifest(tmp_path, text)


@pytest.mark.parametrize(
    ("lists", "photos"), [("", "img_align_celeba/img_align_celeba"), ("Anno/", "Img/img_align_celeba")]
)
def test_celeba_takes_the_landmarks_of_the_photos_that_it_has(tmp_path, lists, photos):
    files = {
        f"{lists}identity_CelebA.txt": "201164.jpg 7307\r\n000002.jpg 12\r\n000003.jpg\r\n",
        f"{lists}list_landmarks_align_celeba.txt": f"2\n{HEADER}\n201164.jpg  {LANDMARKS}\n",
        f"{lists}list_landmarks_celeba.txt": f"2\n{HEADER}\n201164.jpg {'900 ' * 10}\n",
        f"{photos}/201164.jpg": "",
    }
    collection = read_collection(write(tmp_path, files))
    assert (collection.kind, labels(collection)) == ("celeba", {"000002.jpg": "12", "201164.jpg": "7307"})
    assert collection.photos[1].box == pytest.approx((34, 81.4, 139.2, 186.6), abs=0.1)
    assert list(collection.hashes) == ["201164.jpg"] and collection.rejects[0].name == "000003.jpg"
    assert read_collection(tmp_path / lists / "identity_CelebA.txt").photos == collection.photos


@pytest.mark.parametrize(
    ("photo", "left"),
    [
        ("Img/img_celeba.7z/img_celeba/1.jpg", 134),
        ("Img/img_align_celeba_png.7z/img_align_celeba_png/1.png", 34),
        ("img_align_celeba_png/1.png", 34),
    ],
)
def test_celeba_unpacked_in_place(tmp_path, photo, left):
    shifted = " ".join(str(int(number) + 100) for number in LANDMARKS.split())
    files = {
        "Anno/identity_CelebA.txt": "1.jpg 7\n000002 8\n",
        "Anno/list_landmarks_align_celeba.txt": f"1\n{HEADER}\n1.jpg {LANDMARKS}\n",
        "Anno/list_landmarks_celeba.txt": f"1\n{HEADER}\n1.jpg {shifted}\n",
        "Img/img_celeba.7z/img_celeba.7z.001": "",
        photo: "",
    }
    collection = read_collection(write(tmp_path, files))
    [found] = collection.photos
    assert (found.path, found.person, round(found.box[0])) == (str(tmp_path / photo), "7", left)
    assert [reject.reason.split()[1] for reject in collection.rejects] == ["2"]


@pytest.mark.parametrize("heading", ["person_id", "ID"])
def test_an_id_beside_the_name_keeps_namesakes_apart(tmp_path, heading):
    rows = "1.jpg,Jo Lee,aB3\n2.jpg,Jo Lee,Ab3\n3.jpg,jo lee,aB3\n4.jpg,Bo,7\n5.jpg,Cy,7"
    collection = manifest(tmp_path, f"photo,name,{heading}\n{rows}")
    assert list(labels(collection).values()) == [
        "Jo Lee (id aB3)",
        "Jo Lee (id Ab3)+",
        "Jo Lee (id aB3)",
        "Bo",
    ]
    assert collection.rejects == (Reject("5.jpg", "gives the id 7 to Cy, and another row gives it to Bo"),)


def test_row_numbers_are_no_ids_and_a_doubtful_id_is_asked_about(tmp_path):
    assert manifest(tmp_path, "id,photo,person\n1,1.jpg,Jo\n2,2.jpg,Jo\n3,3.jpg,Bo").people == {"Jo", "Bo"}
    with pytest.raises(HybridTFError, match="head it 'person_id' or 'photo_id'"):
        manifest(tmp_path, "id,photo,name\n17,1.jpg,Jo\n52,2.jpg,Jo")


@pytest.mark.parametrize("saved", ["17.0", "17.00", "17,0"])
def test_a_whole_number_is_one_id_however_a_spreadsheet_saved_it(saved, tmp_path):
    rows = f"1.jpg;Jo;17\n2.jpg;Jo;{saved}\n3.jpg;Bo;017\n4.jpg;Cy;17.5\n5.jpg;Di;1.23457E+11"
    collection = manifest(tmp_path, f"photo;name;person_id\n{rows}")
    assert [photo.id for photo in collection.photos] == ["17", "17", "017", "17.5"]
    assert [reject.name for reject in collection.rejects] == ["5.jpg"]
    assert manifest(tmp_path, f"photo;person\n1.jpg;17\n2.jpg;{saved}").people == {"17"}
