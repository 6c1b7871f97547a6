# How `timeline` sums the paper's nine teacher actions. Pass your own with --groups.
# Matching ignores case, spaces and underscores. Unlisted actions are summed as "other".
teaching:
  - blackboard_writing
  - 黑板板书
  - projector_teaching
  - 讲授投影仪
  - speaking
  - 讲话
  - watching_students
  - long_time_staring
  - 长时注视学生
desk work:
  - paper_writing
  - 纸上写字
  - using_computer
  - using_a_computer
  - computer_operating
  - 操作计算机
  - browsing_material
  - material_browsing
  - 翻阅资料
  - sitting
  - 坐下
phone use:
  - using_phone
  - using_a_phone
  - phone_using
  - 使用手机
