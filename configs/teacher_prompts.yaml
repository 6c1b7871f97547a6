# The paper's nine teacher actions, for --prompts. See docs/prompts.md.
# Each class has descriptions of what one frame shows. Edit them to match your camera's view.
blackboard_writing:
  - a photo of a teacher writing on a blackboard with chalk.
  - a photo of a person writing on a whiteboard with a marker.
  - a teacher seen from behind, with an arm raised to write on the board.
paper_writing:
  - a photo of a person writing on paper.
  - a photo of a person writing in a notebook with a pen.
  - a photo of a person writing.
watching_students:
  - a photo of a teacher standing silently and watching the students.
  - a teacher standing still with folded arms, looking at the class.
  - a teacher supervising students who work at their desks.
sitting:
  - a teacher sitting on a chair at the front of a classroom, with hands in the lap.
  - a teacher seated with folded arms, facing the class.
using_phone:
  - a person looking at the screen of a cell phone.
  - a photo of a person talking on a mobile phone held to the ear.
  - a teacher looking down at a smartphone in the hand.
projector_teaching:
  - a photo of a teacher pointing at a slide on a projector screen.
  - a person presenting beside a bright projection screen.
  - a lecturer explaining a slide on a large display.
speaking:
  - a photo of a teacher facing the class and talking, with hand gestures.
  - a lecturer speaking to an audience from behind a lectern.
  - a person standing and giving a speech.
using_computer:
  - a photo of a person using a computer.
  - a photo of a person working on a laptop.
  - a person typing on a keyboard and looking at a monitor.
browsing_material:
  - a photo of a person reading a book.
  - a person holding an open book.
  - a person turning the pages of a textbook.
