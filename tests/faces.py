"""A FERPlus of 32 noise faces, in all of its layouts at once."""

import numpy as np
from PIL import Image

from kinelens.data.sources.ferplus import SPLIT_DIRECTORIES
from kinelens.formats.ferplus import EXPRESSIONS

VOTES_HEADER = f"Usage,Image name,{','.join(EXPRESSIONS)},unknown,NF"
_USAGES = {"train": "Training", "val": "PublicTest", "test": "PrivateTest"}


def write_ferplus(root):
    """Write a row without a face, then 16 training, 8 validation and 8 test faces.

    The last test face duplicates the first training face.
    """
    votes, pixels = [VOTES_HEADER, "Training,,0,0,0,0,0,0,0,0,0,10"], ["emotion,pixels,Usage"]
    pixels.append(f"0,{' '.join('0' * 2304)},Training")
    for index, split in enumerate(["train"] * 16 + ["val"] * 8 + ["test"] * 8):
        directory, name = root / SPLIT_DIRECTORIES[split], f"fer{index:07}.png"
        directory.mkdir(parents=True, exist_ok=True)
        face = np.random.default_rng(index % 31).integers(0, 256, (48, 48), np.uint8)
        Image.fromarray(face).save(directory / name)
        counts = ",".join(map(str, [*np.roll([6, 3, 1, 0, 0, 0, 0, 0], index), 0, 0]))
        votes.append(f"{_USAGES[split]},{name},{counts}")
        pixels.append(f"0,{' '.join(map(str, face.flat))},{_USAGES[split]}")
        with (directory / "label.csv").open("a") as labels:
            labels.write(f'{name},"(0, 0, 48, 48)",{counts}\n')
    (root / "fer2013new.csv").write_text("\n".join(votes))
    (root / "fer2013.csv").write_text("\n".join(pixels))
    (root / "subsets").mkdir()
    (root / "subsets/occlusion.txt").write_text(
        "fer0000024.png\n1_fer0000026.jpg\nfer0000099.png\n"
    )
    return root
