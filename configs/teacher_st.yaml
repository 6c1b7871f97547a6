# How `lesson` reads the teacher's actions for S-T analysis. Pass your own with --st_mapping.
# Matching ignores case, spaces and underscores. Time with an unlisted label is unknown.
sample_seconds: 30
# T: the teacher conveys information, by voice or visually.
teacher: [
  T, teacher, 教师, 教师行为,
  blackboard_writing, 黑板板书, 板书,
  projector_teaching, 讲授投影仪,
  speaking, 讲话, lecturing, 讲授, 讲解, questioning, 提问, demonstrating, 示范, 演示,
]
# S: all other time, such as students' answers, discussion, practice and silence.
student: [
  S, student, 学生, 学生行为,
  answering, 学生回答, 学生发言, discussion, 讨论, 小组讨论, practice, 练习, silence, 沉默,
  watching_students, long_time_staring, 长时注视学生, 巡视,
  paper_writing, 纸上写字,
  using_computer, using_a_computer, computer_operating, 操作计算机,
  browsing_material, material_browsing, 翻阅资料,
  sitting, 坐下,
  using_phone, using_a_phone, phone_using, 使用手机,
]
