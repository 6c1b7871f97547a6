# The defaults of `lesson`. A --config file needs only the keys that it overrides.
finder:
  class_path: kinelens.inference.finders.StarterFinder
rules:
  # positive, neutral, negative or apart. Neutral and negative lower the score; apart is unscored.
  behaviours:
    looking_up: positive
    raising_hand: positive
    standing: neutral
    discussing: neutral
    turning: negative
    # Taking notes and using a phone look the same in one frame.
    reading: apart
    writing: apart
    # The paper's names, for a model that was trained on them.
    listening: positive
    head_down: apart
  head_up: [looking_up, raising_hand, listening]
  # Expressions are not classified during these behaviours.
  head_down: [reading, writing, head_down]
  head_turned: [turning]
  # A track that is mostly in these classes is not a seat.
  standing: [standing]

  # score = alpha × positive fraction of expressions + beta × positive fraction of behaviours
  reads_expressions: false
  alpha: 0.0
  beta: 1.0
  # The minimum face size for expression classification, in source pixels.
  least_face_pixels: 32
  # Maps FERPlus's classes to the paper's. Other classes keep their names.
  classroom_expressions:
    neutral: focused
    happiness: happy
    surprise: confused
    fear: confused
    sadness: frustrated
    anger: resistant
    disgust: resistant
    contempt: disdainful
  expressions:
    happy: positive
    focused: positive
    understanding: positive
    confused: neutral
    frustrated: negative
    resistant: negative
    disdainful: negative
