"""Chinese errors and warnings, and that their catalog matches the source."""

import ast
import re
from pathlib import Path

import pytest
import yaml

from kinelens.reports.translation import CATALOG_PATH, translate_text
from tests.classroom import draw_classroom, fill_seats, write_lesson_video
from tests.support import run_cli, run_cli_expecting_error

ROOT = Path(__file__).parents[2]
FORMATS = """archive clip_columns clips grid headers dates holes item_sheet lessons observations
    rods seats table text times workbook"""
COMMANDS = "arguments count count_holes lesson lesson_term recording_steps timeline"
# The code that teachers and mine engineers run. Each of its messages needs a translation.
TRANSLATED_SOURCES = [
    *(f"kinelens/{package}/**/*.py" for package in ("analysis", "lessons", "media", "register")),
    *(f"kinelens/formats/{name}.py" for name in FORMATS.split()),
    *(f"kinelens/inference/{name}.py" for name in ("lesson_setup", "predictor", "prompts")),
    *(f"kinelens_app/cli/{name}.py" for name in COMMANDS.split()),
    *("kinelens/runs/outputs.py", "kinelens/runs/batch.py", "kinelens/data/observation_crops.py"),
]
MESSAGE_CALL = re.compile(
    r"(Input|Value|\w+[a-z]{4})Error|Unreadable\w+|raise_problems|problems\.append|parser\.error"
    r"|logger\.(info|warning)|super\(\)\.__init__"
)
MESSAGE_VARIABLE = re.compile(r"\w*(advice|message|hint|heading|problems?)")
ENGLISH_PHRASE = re.compile(r"\b[A-Za-z]{2,} [a-z]+ [a-z]{2,}\b")


def list_templates(node):
    """Yield each string in `node`, with {} for its interpolated values."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(
            part.value if isinstance(part, ast.Constant) else "{}" for part in node.values
        )
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)):
            yield from list_templates(child)


def list_messages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        is_call = isinstance(node, ast.Call) and MESSAGE_CALL.fullmatch(ast.unparse(node.func))
        is_variable = isinstance(node, ast.Assign) and MESSAGE_VARIABLE.fullmatch(
            ast.unparse(node.targets[0])
        )
        if is_call or is_variable:
            yield from (text for text in list_templates(node) if not text.endswith(", "))


def test_every_message_is_translated():
    paths = [path for pattern in TRANSLATED_SOURCES for path in ROOT.glob(pattern)]
    messages = {message for path in paths for message in list_messages(path)}
    assert len(messages) > 200
    # A value before a capital letter is a whole sentence.
    examples = [re.sub(r"^\{} (?=[A-Z])", "", message).replace("{}", "7") for message in messages]
    translations = [translate_text(example, "zh") for example in examples]
    missing = "\n".join(sorted(filter(ENGLISH_PHRASE.search, translations)))
    assert not missing, f"Add to {CATALOG_PATH.name} (7 stands for a value):\n{missing}"


def test_every_translation_is_in_use_and_has_valid_placeholders():
    paths = [*ROOT.glob("kinelens/**/*.py"), *ROOT.glob("kinelens_app/cli/*.py")]
    source = "\n".join(
        text for path in paths for text in list_templates(ast.parse(path.read_bytes()))
    )
    catalog = yaml.safe_load(CATALOG_PATH.read_bytes())["kinelens"]
    outdated = [
        key for key in catalog if not all(part.strip(" ,") in source for part in key.split("{}"))
    ]
    assert outdated == []
    assert [key for key, chinese in catalog.items() if chinese.count("{") != key.count("{}")] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  a.csv, row 3: the path is empty", "  a.csv 第 3 行：没有填写文件"),
        (
            "a.csv, row 3: seat 1 is also in a.csv, row 2",
            "a.csv 第 3 行：1 号座位与 a.csv 第 2 行重复",
        ),
        (
            "1. one.mp4 is an image. Give one image, or only videos.",
            "1. one.mp4 是一张图片。请只给一张图片，或者只给录像。",
        ),
        (
            "Hole short was changed elsewhere. Load it again.",
            "钻孔 short 已在别处被修改。请重新加载。",
        ),
        (
            "The claimed 9 m: needs review (black, doubtful rods).",
            "申报孔深 9 米：需要复核（黑屏、存疑钻杆）。",
        ),
        ("ZK1: 4 rod(s) confirmed, 1 doubtful; short", "ZK1：确认 4 根钻杆，存疑 1 根；不足"),
        ("[Errno 2] No such file or directory: 'C:\\{0}'", "找不到文件或文件夹 'C:\\{0}'"),
        ("An unknown sentence. Keep one.", "An unknown sentence. 请只保留一个。"),
    ],
)
def test_sentences_are_translated_and_values_are_kept(text, expected):
    assert translate_text(text, "zh") == expected
    assert translate_text(text, "en") == text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("missing.mp4", "错误：找不到以下文件或文件夹：\n  missing.mp4"),
        ("lesson.mp4 --start soon", "参数 --start：“soon”不是时间"),
        ("lesson.mp4 --start 9 --end 3", "要早于结束时间"),
        ("lesson.mp4 --seats seats.csv", "seats.csv 第 2 行：座位号“一”不是数字"),
        ("lesson.mp4 --output .", "里已经有结果（seats.csv）"),
    ],
)
def test_the_console_uses_the_language_of_the_report(flags, message, capsys):
    Path("lesson.mp4").touch()
    Path("seats.csv").write_text("seat,x,y,w,h\n一,5,5,20,20\n", "utf-8-sig")
    stderr = run_cli_expecting_error(capsys, "lesson", *flags.split(), "--language", "zh")
    assert message in stderr
    assert not ENGLISH_PHRASE.search(stderr)


def test_a_chinese_run_prints_no_english_sentence(capsys):
    write_lesson_video(Path("lesson.mp4"), [draw_classroom(fill_seats())])
    assert run_cli("lesson", "lesson.mp4", "--language=zh", "--spot_check", 999, "--step", 2) == 0
    stdout = capsys.readouterr().out
    assert "注意：--spot_check 要求抽查 999 人次" in stdout
    assert not ENGLISH_PHRASE.search(stdout)
