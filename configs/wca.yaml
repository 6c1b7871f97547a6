# The paper's assessment, for `lesson`: expressions are classified, and a lowered head is negative.
# The EU AI Act (Article 5(1)(f)) bans inferring emotions in schools. See docs/lesson.md.
rules:
  behaviours:
    reading: negative
    writing: negative
    head_down: negative
  reads_expressions: true
  alpha: 0.5
  beta: 0.5
