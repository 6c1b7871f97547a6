"""Train the face presence classifier: python -m scripts.train_face_presence --help"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from jsonargparse import auto_cli
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn import functional as F

from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.detection.boxes import Boxes, as_boxes, compute_sizes, contains_centers
from kinelens.detection.crops import crop_faces
from kinelens.formats.coco import read_coco
from kinelens.media.images import read_grayscale
from kinelens.networks.face_presence import INPUT_SIZE, FacePresenceNetwork

_SHAPE = (INPUT_SIZE, INPUT_SIZE)
_VALIDATION_RECALL = 0.997
_HALF_BATCH_SIZE = 64


def train_face_presence(root: Path, target: Path, steps: int = 6000) -> None:
    """Train, set the threshold on FERPlus's validation faces, and print held-out results.

    Args:
        root: A directory with ferplus, scbehavior, scut_head, cctv_classroom and stanford8.
        target: The weights file to write.
    """
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    photo_paths = sorted(root.glob("stanford8/*/*.jpg"))
    scut_scenes = list(_read_scenes(root / "scut_head/annotations.json"))
    classroom_scenes = list(_read_scenes(root / "scbehavior/faces.json"))[::4]
    train_scenes = [scene for scene in scut_scenes if scene[0].parent.name == "train"]
    train_scenes += [*classroom_scenes, *((path, as_boxes([])) for path in photo_paths[::2])]
    with TemporaryDirectory() as directory:
        write_demo_faces(Path(directory), 150)
        drawn_faces = _read_faces(Path(directory))
    classroom_faces = [
        crop_faces(Image.open(path), boxes[compute_sizes(boxes) >= 24], INPUT_SIZE)[..., 1]
        for path, boxes in classroom_scenes
    ]
    faces = np.concatenate(
        [_read_faces(root / "ferplus/FER2013Train"), drawn_faces, *classroom_faces]
    )
    non_faces = np.concatenate(
        [_crop_backgrounds(train_scenes, 45, rng), _draw_patterns(8000, rng)]
    )
    network = _fit_network(_to_tensor(faces), _to_tensor(non_faces), steps)

    test_scenes = [scene for scene in scut_scenes if scene[0].parent.name == "test"]
    cctv_scenes = list(_read_scenes(root / "cctv_classroom/annotations.json"))
    test_faces = sorted(root.glob("ferplus/FER2013Test/*.png"))
    held_out_images = {
        "FERPlus validation faces": _read_faces(root / "ferplus/FER2013Valid"),
        "FERPlus test faces": _read_images(test_faces),
        "scut_head/test backgrounds": _crop_backgrounds(test_scenes, 20, rng),
        "cctv_classroom backgrounds": _crop_backgrounds(cctv_scenes, 20, rng),
        "scut_head/test whole images": _read_images([path for path, _ in test_scenes]),
        "stanford8 whole images": _read_images(photo_paths[1::2]),
        "generated patterns": _draw_patterns(2000, rng),
    }
    for subset in sorted(root.glob("ferplus/subsets/*.txt")):
        names = subset.read_text("utf-8")
        held_out_images[subset.name] = _read_images(
            [path for path in test_faces if path.stem in names]
        )
    with torch.no_grad():
        logits = network(_to_tensor(held_out_images["FERPlus validation faces"]))
        network[-1].bias -= logits.quantile(1 - _VALIDATION_RECALL)
        torch.save(network.state_dict(), target)
        for name, images in held_out_images.items():
            accepted_fraction = (network(_to_tensor(images)) > 0).float().mean()
            print(f"{name}: {accepted_fraction:.2%} of {len(images)} accepted")


def _fit_network(faces: Tensor, non_faces: Tensor, steps: int) -> FacePresenceNetwork:
    network = FacePresenceNetwork()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps)
    targets = torch.tensor([1.0, 0.0]).repeat_interleave(_HALF_BATCH_SIZE)
    for _ in range(steps):
        batches = [
            images[torch.randint(len(images), (_HALF_BATCH_SIZE,))] for images in (faces, non_faces)
        ]
        loss = F.binary_cross_entropy_with_logits(network(_augment(torch.cat(batches))), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scheduler.step()
    return network.eval()


def _augment(images: Tensor) -> Tensor:
    """Both classes get the same augmentation, so that its artifacts predict nothing."""
    count = len(images)
    scales = torch.exp(0.05 + 0.15 * torch.randn(count, 1, 1))
    matrices = scales * (torch.eye(2, 3) + 0.08 * torch.randn(count, 2, 3))
    matrices[::2, :, 0] *= -1
    grid = F.affine_grid(matrices, list(images.shape), align_corners=False)
    transformed_images = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
    images = torch.where(torch.rand(count, 1, 1, 1) < 0.7, transformed_images, images)
    blurred_images = F.interpolate(F.avg_pool2d(images, 3), _SHAPE, mode="bilinear")
    images = torch.where(torch.rand(count, 1, 1, 1) < 0.15, blurred_images, images)
    for index in torch.randperm(count)[: count // 10]:  # A mask or sunglasses.
        top = int(torch.randint(8, 32, ()))
        images[index, :, top : top + (12 if top < 20 else 28)] = torch.rand(())
    contrast = 1 - 0.8 * torch.rand(count, 1, 1, 1) ** 3
    return contrast * images + 0.03 * torch.rand(count, 1, 1, 1) ** 4 * torch.randn_like(images)


def _read_scenes(annotations: Path) -> Iterator[tuple[Path, Boxes]]:
    for image in read_coco(annotations):
        yield image.path, as_boxes(image.scale_boxes(*Image.open(image.path).size))


def _crop_backgrounds(
    scenes: list[tuple[Path, Boxes]], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Sample `count` boxes per scene, and keep those in which no head spans over a quarter."""
    crops = []
    for path, heads in scenes:
        image = Image.open(path).convert("L")
        sizes = np.exp(rng.uniform(-2.8, 0, (count, 1))) * rng.uniform(0.7, 1, (count, 2))
        corners = rng.uniform(0, 1 - sizes)
        boxes = np.hstack([corners, corners + sizes]) * (image.size * 2)
        is_large = 4 * compute_sizes(heads) > compute_sizes(boxes)[:, None]
        for box in boxes[~(contains_centers(boxes, heads) & is_large).any(axis=1)]:
            crops.append(np.asarray(image.resize(_SHAPE, box=tuple(box), reducing_gap=2)))
    return np.stack(crops)


def _draw_patterns(count: int, rng: np.random.Generator) -> np.ndarray:
    """Flat images, noise at several scales, stripes, checkerboards, shapes and text."""
    patterns = []
    for index in range(count):
        resolution = np.exp(rng.uniform(0, 4, 2)).astype(int).tolist()
        pixels = rng.integers(0, 256, resolution, np.uint8)
        if index % 4 == 0:
            pixels = np.tile(pixels[:2, :2], rng.integers(1, 20, 2))
        elif index % 4 == 1:
            pixels = pixels[:1, :1]
        image = Image.fromarray(pixels).resize((96, 96), int(rng.choice([0, 3])))
        draw = ImageDraw.Draw(image)
        for _ in range(rng.integers(8) if index % 4 == 1 else 0):
            box = np.sort(rng.integers(-10, 106, (2, 2)), axis=0).ravel().tolist()
            color, shape_index = int(rng.integers(256)), rng.integers(4)
            if shape_index == 3:
                draw.text(
                    (box[0], box[1]),
                    f"{rng.integers(2**32):x}",
                    color,
                    font_size=rng.integers(8, 60),
                )
            else:
                (draw.ellipse, draw.rectangle, draw.line)[shape_index](box, fill=color)
        patterns.append(np.asarray(image.resize(_SHAPE)))
    return np.stack(patterns)


def _read_faces(directory: Path) -> np.ndarray:
    return _read_images(sorted(directory.rglob("*.png")))


def _read_images(paths: list[Path]) -> np.ndarray:
    return np.stack([read_grayscale(path, INPUT_SIZE) for path in paths])


def _to_tensor(images: np.ndarray) -> Tensor:
    return torch.from_numpy(images)[:, None] / 255


if __name__ == "__main__":
    auto_cli(train_face_presence)
