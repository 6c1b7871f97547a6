"""The spellings of train, val and test in cells, file names and directory names."""

import re

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "训练", "训练集"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "验证", "验证集"), "val"),
    **dict.fromkeys(("test", "testing", "测试", "测试集"), "test"),
}
_DECORATED_SPLIT_NAME = re.compile(
    rf"((obj|instances|annotations|videos|images)[_-])?(?P<split>{'|'.join(SPLIT_NAMES)})"
    r"([ _-]?(\d+|data|set|videos|images))?"
)


def parse_split_name(name: str) -> str:
    """The split in a name such as `valid`, `train2017` or `obj_Test_data`, or an empty string."""
    match = _DECORATED_SPLIT_NAME.fullmatch(name.casefold())
    return SPLIT_NAMES[match["split"]] if match else ""
