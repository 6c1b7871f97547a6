"""Score --prompts on stanford8 and ucf9: python -m benchmarks.prompt_accuracy DATA_DIRECTORY"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from kinelens.formats.clips import Clip, read_clip_sheet, write_clip_sheet
from kinelens.inference.prompt_prediction import PromptOptions, predict_with_prompts
from kinelens.metrics import compute_accuracy_interval, compute_confusion_matrix
from kinelens.runs.config_files import CONFIG_DIRECTORY

_PROMPT_DIRECTORY = Path(__file__).with_name("prompts")
_TUNING_COUNT = 15  # Per class of stanford8. Its descriptions were selected on these.
_TEACHER_ACTIONS = {
    "writing_on_a_board": "blackboard_writing",
    "writing_on_a_book": "paper_writing",
    "phoning": "using_phone",
    "texting_message": "using_phone",
    "using_a_computer": "using_computer",
    "reading": "browsing_material",
}


def score_clips(name: str, prompts: Path, clips: list[Clip]) -> None:
    with TemporaryDirectory() as directory:
        write_clip_sheet(sheet := Path(directory, "clips.csv"), clips)
        clips, probabilities, names = predict_with_prompts(prompts, sheet, PromptOptions(frames=1))
    labels = [names.index(clip.label) for clip in clips]
    confusion = compute_confusion_matrix(labels, probabilities.argmax(axis=1).tolist(), len(names))
    accuracy, interval = np.trace(confusion) / len(clips), compute_accuracy_interval(confusion)
    print(f"{name}: accuracy {accuracy:.3f} {interval} on {len(clips)}\n{names}\n{confusion}")


def main(root: Path) -> None:
    photos = [
        Clip(path, directory.name)
        for directory in sorted(root.glob("stanford8/*/"))
        for path in sorted(directory.iterdir())[_TUNING_COUNT:]
    ]
    score_clips("stanford8", _PROMPT_DIRECTORY / "stanford8.yaml", photos)
    photos = [
        Clip(p.path, _TEACHER_ACTIONS[p.label]) for p in photos if p.label in _TEACHER_ACTIONS
    ]
    score_clips("stanford8, teacher prompts", CONFIG_DIRECTORY / "teacher_prompts.yaml", photos)
    clips = [clip for clip in read_clip_sheet(root / "ucf9/split.csv") if clip.split == "test"]
    score_clips("ucf9", _PROMPT_DIRECTORY / "ucf9.yaml", clips)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
