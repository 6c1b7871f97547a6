import re
import shlex
import shutil
from functools import cache

import pytest

from kinelens.data.synthetic.drill_rod import DEMO_MOTIONS
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.synthetic.footage import write_footage, write_labels
from kinelens.formats.table import write_table
from kinelens.runs.checkpoint import Checkpoint
from tests.support import MOTIONS, ROOT, TINY_FIT_ARGS, read_json, run_cli, run_cli_process

PAGES = [
    *ROOT.glob("README*.md"),
    *sorted(ROOT.glob("docs/*.md")),
    *ROOT.glob("kinelens/pretrained/*.md"),
]


def test_the_extension_example_runs_as_written(clips, tmp_path):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    for name, code in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(code)
    (tmp_path / "clips").mkdir()
    for clip in clips.glob("*/*"):
        shutil.copy(clip, f"clips/{clip.parent.name}-{clip.stem}.mp4")
    for command_line in re.findall(r"^python -m main (.*)$", page, re.MULTILINE):
        run_cli_process(*command_line.split())
    assert read_json("runs/tiny/test/metrics.json")["n"] == 3


def test_the_python_page_and_the_readmes_python_run_as_written(clips, tmp_path):
    shutil.copytree(clips, "clips")
    page = (ROOT / "docs/python.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert Checkpoint.read("model.ckpt").class_names == ["left", "right", "up"]
    (overlay,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    (tmp_path / "metrics.yaml").write_text(overlay)
    args = (*TINY_FIT_ARGS, "--config", "metrics.yaml", "--data.root", clips, "--run_dir", "run")
    assert run_cli("fit", *args) == 0
    assert Checkpoint.read("run/checkpoints/best.ckpt").metadata.selection.name == "auroc"
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    shutil.copy(clips / "up/v_g00_c1.mp4", "lesson.mp4")
    namespace = {}
    exec(code.replace("runs/mine", "run"), namespace)
    assert namespace["timeline"].rows()


def test_links_and_named_configs_exist():
    for page in PAGES:
        text = page.read_text("utf-8")
        targets = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
        targets += [ROOT / name for name in re.findall(r"configs/[\w/.]+\.yaml", text)]
        assert [target for target in targets if not target.exists()] == []


def find_commands(page):
    lines = re.findall(r"^ *(?:srun )?kinelens (.*)$", page.read_text("utf-8"), re.MULTILINE)
    return [shlex.split(command_line.rstrip("\\&"), comments=True) for command_line in lines]


def test_the_readmes_commands_run_in_order(clips, tmp_path):
    """On generated files, with each training shortened to one step of a tiny network."""
    assert find_commands(ROOT / "README.zh.md") == find_commands(ROOT / "README.md")
    steps = dict(
        zip(("pull_rod", "loosen_rod", "unscrew_rod"), sorted(clips.iterdir()), strict=True)
    )
    sheet = [
        (clip, label) for label, directory in steps.items() for clip in sorted(directory.iterdir())
    ]
    write_table(tmp_path / "clips.csv", ("path", "label"), sheet)
    for directory in ("new_clips", "shift_videos"):
        write_footage(tmp_path / directory / "1.mp4", [("left", 2)], MOTIONS, 0)
    shutil.copy("new_clips/1.mp4", "lesson.mp4")
    script = [(name, 1.5) for name in [*DEMO_MOTIONS, "idle"] * 4]
    write_footage(tmp_path / "shift.mp4", script, DEMO_MOTIONS, 0)
    write_labels(tmp_path / "steps.csv", {"shift.mp4": script}, DEMO_MOTIONS)
    write_table(tmp_path / "holes.csv", ("hole", "path"), [("1", "shift_videos")])
    write_demo_faces(tmp_path / "face_crops", person_count=1)
    small_flags = ["--data.frames", 2, "--data.size", 16, "--trainer.max_steps", 1]
    offline_flags = ["--model.pretrained", "null", "--model.network.backbone", "test_resnet"]
    extra_flags = {
        "check": small_flags + offline_flags,
        "fit": small_flags + offline_flags,
    }
    extra_flags["sweep"] = [*small_flags, "--seeds", 1]
    segmentation_flags = ["--data.size", 32, "--data.views", 1, "--trainer.max_steps", 1]
    for args in find_commands(ROOT / "README.md"):
        flags = extra_flags.get(args[0], ())
        if "configs/segmentation.yaml" in args:
            flags = [*segmentation_flags, "--model.pretrained", "null"]
        assert run_cli(*args, *flags) == 0, args
        for flag in {"--output", "--run_dir"} & set(args):
            output = tmp_path / args[args.index(flag) + 1]
            assert output.is_file() or any(output.iterdir())


def test_commands_in_the_docs_use_existing_flags(capsys):
    def get_output(*args):
        with pytest.raises(SystemExit) as exit_info:
            run_cli(*args)
        assert not exit_info.value.code
        return capsys.readouterr().out

    get_help = cache(lambda command: get_output(command, "--help"))
    for command, *args in (
        command_line for page in PAGES[2:] for command_line in find_commands(page)
    ):
        if command in {"fit", "check"}:
            args = ["--data.region" if arg == "--region" else arg for arg in args]
        flags = [arg for arg in args if arg.startswith("--")]
        if command in {"fit", "check"} and "--config" in flags:
            nested_flags = [
                arg
                for index, flag in enumerate(args)
                if "." in flag and flag in flags
                for arg in args[index : index + 2]
            ]
            configs = [f"--config={arg}" for arg in args if arg.endswith(".yaml")]
            assert "class_path" in get_output("fit", *configs, *nested_flags, "--print_config")
        assert [flag for flag in flags if "." not in flag and flag not in get_help(command)] == []
