# Selected on the first 15 images of each class.
applauding: [a photo of a person applauding., a photo of a person clapping their hands.]
phoning: [a photo of a person talking on the phone., a person holding a phone to the ear.]
reading: [a photo of a person reading a book., a person holding an open book.]
texting_message:
  - a person looking down at a mobile phone in the hands.
  - a person looking at the screen of a cell phone.
  - a photo of a person using a cell phone.
using_a_computer: [a photo of a person using a computer., a photo of a person working on a laptop.]
waving_hands: [a person waving hello., a person waving with one raised open hand.]
writing_on_a_board:
  - a photo of a person writing on a blackboard.
  - a photo of a person writing on a whiteboard.
writing_on_a_book: [a photo of a person writing on paper., a photo of a person writing.]
