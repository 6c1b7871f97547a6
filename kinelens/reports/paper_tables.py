"""A table in Markdown and in LaTeX, with every cell escaped."""

import re
from collections.abc import Sequence

_LATEX_ESCAPES = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        # Without braces, these would be parsed as arguments of the preceding row's line break.
        **{char: "{" + char + "}" for char in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "–": "--",
        "\n": " ",
    }
)
# An underscore inside a word does not start emphasis, so identifiers stay unescaped.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def format_markdown_table(
    rows: Sequence[Sequence[str]], left_aligned: Sequence[bool], notes: Sequence[str]
) -> str:
    """The first row is the header. `left_aligned` has a flag per column."""

    def escape_text(text: str) -> str:
        return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text).replace("\n", " ")

    header, *body = ([escape_text(cell) for cell in row] for row in rows)
    delimiter_row = ["---" if is_left else "---:" for is_left in left_aligned]
    lines = [f"| {' | '.join(row)} |" for row in (header, delimiter_row, *body)]
    return "\n\n".join(["\n".join(lines), *map(escape_text, notes)]) + "\n"


def format_latex_table(
    rows: Sequence[Sequence[str]], left_aligned: Sequence[bool], notes: Sequence[str]
) -> str:
    """A `tabular` to \\input. `notes` become LaTeX comments."""
    header, *body = (
        " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\" for row in rows
    )
    lines = [
        r"% Needs \usepackage{booktabs}, and ctex for Chinese.",
        *(f"% {' '.join(note.split())}" for note in notes),
        r"\begin{tabular}{" + "".join("l" if is_left else "r" for is_left in left_aligned) + "}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"),
    ]
    return "\n".join(lines) + "\n"
