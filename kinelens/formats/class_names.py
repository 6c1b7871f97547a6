"""The names of the classroom classes, as reports show them and as users type them in sheets."""

from collections.abc import Iterable

from kinelens.formats.labels import normalize_label

UNCLEAR = "unclear"
"""The label of an observation that a person could not classify."""

CLASS_SPELLINGS = {
    "looking_up": ("looking up", "抬头"),
    "raising_hand": ("raising a hand", "举手"),
    "reading": ("reading", "阅读", "看书", "读书"),
    "writing": ("writing", "书写", "写字"),
    "turning": ("turning", "转头", "扭头"),
    "standing": ("standing", "站立"),
    "discussing": ("discussing", "讨论"),
    "listening": ("listening", "听课"),
    "head_down": ("head down", "低头"),
    "empty": ("no student", "无学生", "无人", "没人", "nobody", "nobody there", "not a student"),
    UNCLEAR: ("unclear", "看不清", "不清楚", "不确定", "?"),
    "blackboard_writing": ("blackboard writing", "黑板板书"),
    "paper_writing": ("paper writing", "纸上写字"),
    "watching_students": ("watching students", "长时注视学生"),
    "sitting": ("sitting", "坐下"),
    "using_phone": ("using a phone", "使用手机"),
    "projector_teaching": ("projector teaching", "讲授投影仪"),
    "speaking": ("speaking", "讲话"),
    "using_computer": ("using a computer", "操作计算机"),
    "browsing_material": ("browsing material", "翻阅资料"),
    "happy": ("happy", "愉悦"),
    "focused": ("focused", "专注"),
    "understanding": ("understanding", "理解"),
    "confused": ("confused", "困惑"),
    "frustrated": ("frustrated", "沮丧"),
    "resistant": ("resistant", "抗拒"),
    "disdainful": ("disdainful", "不屑"),
    "neutral": ("neutral", "中性"),
    "happiness": ("happiness", "高兴"),
    "surprise": ("surprise", "惊讶"),
    "sadness": ("sadness", "悲伤"),
    "anger": ("anger", "愤怒"),
    "disgust": ("disgust", "厌恶"),
    "fear": ("fear", "恐惧"),
    "contempt": ("contempt", "轻蔑"),
}
"""Each class's name in English and in Chinese, then other spellings that a sheet may have."""


def resolve_class_name(text: str, class_names: Iterable[str]) -> str | None:
    """Return the class that `text` spells. A class's own name precedes another's translation."""
    class_names, key = list(class_names), normalize_label(text)
    spellings = [(name, name) for name in class_names]
    spellings += [(item, name) for name in class_names for item in CLASS_SPELLINGS.get(name, ())]
    return next((name for spelling, name in spellings if normalize_label(spelling) == key), None)
