"""Label clips or images with classes that are described in a file, with no training."""

import logging
from collections.abc import Sequence
from pathlib import Path

from kinelens.runs import outputs
from kinelens_app.cli.arguments import Parser, add_prompt_arguments

logger = logging.getLogger(__name__)


def has_prompt_flag(args: Sequence[str]) -> bool:
    return any(arg.partition("=")[0] in {"--prompts", "--prompt_model"} for arg in args)


def run_prompt_prediction(args: Sequence[str]) -> None:
    parser = Parser("predict", __doc__)
    add_prompt_arguments(parser)
    add = parser.add_argument
    add("--data.root", dest="root", type=Path, required=True, help="A file, directory or sheet")
    add("--data.frames", dest="frames", type=int, default=4, help="Frames per clip (default: 4)")
    add("--data.region", dest="region", help="Analyse only x,y,width,height")
    add("--data.skip_unreadable", dest="skip", type=str.lower, choices=("true", "false"))
    add("--output", type=Path, help="The CSV file (default: under runs/predict)")
    add("--device", help="cpu, cuda or cuda:N (default: a GPU if one is usable)")
    if any(arg.partition("=")[0] == "--ckpt_path" for arg in args):
        parser.error("give either --ckpt_path or --prompts")
    flags = parser.parse_args(args)
    if not flags.prompts:
        parser.error("--prompt_model needs --prompts")
    if flags.output:
        outputs.require_new_file(flags.output, ".csv", "predict")

    from kinelens.data.splits.selection import list_items
    from kinelens.inference.prompt_prediction import PromptOptions, predict_with_prompts
    from kinelens_app.prediction_output import save_predictions

    root = flags.root.expanduser().resolve()
    options = PromptOptions(
        flags.frames, flags.region, flags.device, flags.prompt_model, flags.skip == "true"
    )
    clips, probabilities, class_names = predict_with_prompts(flags.prompts, root, options)
    path = flags.output or (
        outputs.create_unique_directory(Path("runs", "predict")) / "predictions.csv"
    )
    items = list_items(clips, root)
    save_predictions(path, items, probabilities, class_names, demo=False, unchecked=True)
    logger.warning("Unchecked: the classes come from descriptions, with no training on such data.")
