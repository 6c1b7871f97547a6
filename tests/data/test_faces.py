"""Reading FERPlus and other faces."""

import pickle
import tarfile
from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image

from datamodules.expression import ExpressionDataModule
from kinelens.data.sources.ferplus import SPLIT_DIRECTORIES, FerPlus
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.transforms.face_augmentation import FaceAugmentation
from kinelens.data.transforms.faces import CONDITIONS
from kinelens.errors import InputError
from kinelens.formats.ferplus import EXPRESSIONS, Votes
from kinelens.media.images import UnreadableImage, read_grayscale
from tests.faces import VOTES_HEADER, write_ferplus


def list_batches(data, split):
    return list(getattr(data, f"{split}_dataloader")())


def set_up_data(root, stage="fit", **options):
    data = ExpressionDataModule(root, **options)
    data.setup(stage)
    return data


@pytest.mark.parametrize(
    ("counts", "label"),
    [
        ((6, 4, 0, 0, 0, 0, 0, 0, 0, 0), "neutral"),
        ((5, 5, 0, 0, 0, 0, 0, 0, 0, 0), None),
        ((0, 5, 0, 0, 0, 0, 0, 0, 3, 2), None),
        ((0, 2, 0, 0, 0, 0, 0, 0, 8, 0), None),
    ],
)
def test_a_majority_is_more_than_half_and_an_expression(counts, label):
    assert Votes(0, "train", counts, "").majority_label == label


def test_split_sizes_equal_the_published_ones(shared_data, tmp_path):
    with tarfile.open(shared_data / "ferplus.tar.gz") as archive:
        archive.extractall(members=(m for m in archive if m.name.endswith(".csv")), filter="data")

    def count_splits():
        return Counter(face.split for face in FerPlus.find(tmp_path / "ferplus").faces)

    assert count_splits() == {"train": 25060, "val": 3199, "test": 3153}
    (tmp_path / "ferplus/fer2013new.csv").unlink()
    assert count_splits() == {"train": 25045, "val": 3191, "test": 3137}


def test_every_layout_of_ferplus_gives_the_same_batches(tmp_path):
    root = write_ferplus(tmp_path / "ferplus")
    directory_data, sheet_data = set_up_data(root), set_up_data(root / "fer2013.csv")
    (root / "fer2013new.csv").unlink()
    (root / "fer2013.csv").unlink()
    assert directory_data.classes == list(EXPRESSIONS)
    for other_data in (sheet_data, set_up_data(root)):
        for split in ("train", "val"):
            assert other_data.items(split) == directory_data.items(split)
            for actual, expected in zip(
                list_batches(other_data, split), list_batches(directory_data, split), strict=True
            ):
                assert all(map(torch.equal, actual, expected, strict=True))


def test_training_targets_are_the_majority_the_votes_or_a_sample(tmp_path):
    root = write_ferplus(tmp_path / "ferplus")

    def get_first_face_targets(labels, split="train"):
        data = set_up_data(root, labels=labels, min_faces_per_epoch=3000, batch_size=500)
        return torch.cat([b.targets[b.ids == 0] for b in list_batches(data, split)])[:, :3]

    # The votes are 6, 3 and 1. A single vote is dropped as an outlier.
    assert get_first_face_targets("majority").unique(dim=0).tolist() == [[1, 0, 0]]
    assert get_first_face_targets("votes")[0].tolist() == pytest.approx([2 / 3, 1 / 3, 0])
    sampled_targets = get_first_face_targets("drawn")
    assert sampled_targets.unique(dim=0).tolist() == [[0, 1, 0], [1, 0, 0]]
    assert sampled_targets[:, 0].mean().item() == pytest.approx(2 / 3, abs=0.1)
    assert get_first_face_targets("votes", "val").tolist() == [[1, 0, 0]]


def test_only_training_faces_are_augmented_and_condition_loaders_corrupt_faces(tmp_path):
    root = write_ferplus(tmp_path / "ferplus")
    data = set_up_data(root)
    for split, is_unchanged in (("train", False), ("val", True)):
        (batch,) = list_batches(data, split)
        files = [root / data.items(split)[index].path for index in batch.ids]
        faces = torch.tensor(np.stack([read_grayscale(file, 48) for file in files]))[:, None] / 255
        assert torch.equal(batch.inputs, faces) is is_unchanged
    for name, loader in data.get_condition_loaders("val").items():
        dataset = pickle.loads(pickle.dumps(loader.dataset))  # As for a worker on Windows.
        batch = dataset.build_batch(*dataset[next(iter(loader.sampler))])
        assert torch.equal(batch.inputs, CONDITIONS[name](faces))


def test_predict_takes_faces_without_a_majority_too(tmp_path):
    votes = write_ferplus(tmp_path / "ferplus") / "fer2013new.csv"
    votes.write_text(votes.read_text().replace("fer0000000.png,6,3,1", "fer0000000.png,5,5,0"))
    items = set_up_data(votes.with_name("fer2013.csv"), "predict").items("predict")
    assert (len(items), items[0].label, items[1].label) == (32, "", "happiness")


def test_a_subset_list_may_name_directories(tmp_path):
    write_demo_faces(tmp_path / "faces", person_count=2)
    (tmp_path / "one.txt").write_text("Neutral\\face_g001_.jpg")
    (tmp_path / "all.txt").write_text("face_g000_.png")
    data = set_up_data(tmp_path / "faces", "predict", subset_dir=tmp_path)
    assert data.subsets("predict") == {"one": [3], "all": [0, 2, 4, 6]}


def test_missing_and_corrupt_faces_are_all_reported(tmp_path, capsys):
    root = write_ferplus(tmp_path / "ferplus")
    (root / SPLIT_DIRECTORIES["train"] / "fer0000001.png").unlink()
    (root / SPLIT_DIRECTORIES["train"] / "fer0000002.png").write_bytes(b"text")
    with pytest.raises(
        InputError, match=r"(?s)row 4: .*1\.png: no such.*row 5: .*2\.png: not an? image"
    ):
        set_up_data(root)
    assert len(set_up_data(root, skip_unreadable=True).items("train")) == 14
    assert "fer0000001.png" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (lambda rows: rows[1:], "match one to one"),
        (lambda rows: rows[::-1], "usage is not that"),
        (lambda rows: rows[:17][::-1] + rows[17:], "were sorted"),
        (lambda rows: [*rows[:-1], rows[-1].replace(",6,", ",six,")], "row 34: the votes for"),
        (lambda rows: [*rows, rows[2].replace("0001", "0000")], "another label"),
    ],
)
def test_votes_that_cannot_be_matched_to_their_pixels_are_refused(transform, cause, tmp_path):
    votes = write_ferplus(tmp_path / "ferplus") / "fer2013new.csv"
    votes.write_text("\n".join([VOTES_HEADER, *transform(votes.read_text().splitlines()[1:])]))
    with pytest.raises(InputError, match=cause):
        set_up_data(votes.with_name("fer2013.csv"))


def test_images_decode_alike_in_every_mode_and_orientation(tmp_path):
    ramp = np.tile(np.linspace(0, 255, 300).astype(np.uint8), (200, 1))
    gray_image, exif = Image.fromarray(ramp), Image.Exif()
    exif[0x0112] = 6
    gray_image.save("plain.png")
    gray_image.convert("RGBA").save("colour.png")
    gray_image.convert("CMYK").save("print.jpg")
    gray_image.rotate(90, expand=True).save("phone.jpg", exif=exif)
    Image.fromarray(ramp.astype(np.uint16) * 16).save("twelve_bits.png")
    expected = read_grayscale(tmp_path / "plain.png", 48).astype(int)
    for name in ("colour.png", "print.jpg", "phone.jpg", "twelve_bits.png"):
        assert np.abs(read_grayscale(tmp_path / name, 48) - expected).max() <= 3, name


def test_a_truncated_or_oversized_image_is_refused(tmp_path):
    Image.effect_noise((64, 64), 50).save("truncated.png")
    (tmp_path / "truncated.png").write_bytes((tmp_path / "truncated.png").read_bytes()[:900])
    Image.new("1", (12000, 11000)).save("huge.png")
    for name, cause in (("truncated.png", "damaged"), ("huge.png", "limit")):
        with pytest.raises(UnreadableImage, match=cause):
            read_grayscale(tmp_path / name, 48)


def test_each_augmentation_changes_faces_and_all_zero_is_the_identity():
    faces, zero_settings = torch.rand(32, 1, 48, 48), dict.fromkeys(vars(FaceAugmentation()), 0.0)

    def measure_change(**settings):
        augmented_faces = FaceAugmentation(**zero_settings | settings).apply(
            faces, torch.Generator().manual_seed(0)
        )
        assert 0 <= augmented_faces.min() <= augmented_faces.max() <= 1
        return (augmented_faces - faces).abs().mean()

    assert measure_change() < 1e-4
    assert all(measure_change(**{name: 0.5}) > 0.005 for name in zero_settings)


def test_conditions_match_the_docs_and_do_not_depend_on_the_batch():
    faces = torch.rand(8, 1, 48, 48) / 2 + 0.5
    for transform in CONDITIONS.values():
        assert torch.allclose(transform(faces)[3:4], transform(faces[3:4]), atol=1e-6)
    for name, rows in (("lower_face_masked", range(24, 48)), ("eyes_masked", range(12, 24))):
        is_black_row = CONDITIONS[name](faces).sum(dim=(0, 1, 3)) == 0
        assert is_black_row.nonzero().flatten().tolist() == list(rows)
    impulse = torch.zeros(1, 1, 50, 50)
    impulse[..., 25, 25] = 1
    assert {abs(i - 25) for i in divmod(CONDITIONS["shifted"](impulse).argmax().item(), 50)} == {4}
