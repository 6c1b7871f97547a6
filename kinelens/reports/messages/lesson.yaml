# Messages of the lesson report: [English, Chinese].
lesson_title: [Lesson assessment, 课堂观察报告]
grade_line: ["Grade {grade} (range: {range}), score {score}", "等级 {grade}（范围：{range}），得分 {score}"]
estimate_line: ["Estimated score {score} ({low} to {high}), grade range {range}", "估计得分 {score}（{low}～{high}），等级范围 {range}"]
grade_range: ["{low} to {high}", "{low} 至 {high}"]
contradiction_line: ["Your sheet contradicts the model: {name} {sheet} in the sheet, against an estimated {estimate}",
  "人工标注与模型不符：标注表中的{name}为 {sheet}，模型估计为 {estimate}"]
no_grade: [No grade, 暂不评级]
unchecked_line: ["No person has checked this lesson, so it has no grade yet. The range allows for the model's error in a room that it has not seen, but may not hold for group work. A spot check of {minimum} or more observations (--spot_check, or in the app) corrects the score and gives a grade.",
  "这节课还没有经过人工抽查，所以暂不评级。模型在没见过的教室里会有误差，上面的范围已把这种误差算在内（小组讨论较多的课，误差可能更大）。抽查 {minimum} 人次以上（用 --spot_check，或在应用中抽查），即可校正得分并给出等级。"]
few_checks_line: ["Corrected with {count} check(s); the model alone gave {model}. A grade needs {minimum} checks, and most of the drawn rows answered.",
  "已按 {count} 人次的人工核对结果校正（模型原先给出 {model}）。核对满 {minimum} 人次、且抽到的记录大多有明确答案后，才给出等级。"]
spot_check_line: ["95% interval {low} to {high}. Corrected with a spot check of {count} random observations; the model alone gave {model}.",
  "得分有 95% 的把握在 {low}～{high} 之间。已按随机抽查的 {count} 人次校正（模型原先给出 {model}）。"]
all_observations_line: ["95% interval {low} to {high}. Computed from your labels of {count} observations; the model alone gave {model}.",
  "得分有 95% 的把握在 {low}～{high} 之间。按人工核对过的 {count} 人次计算（模型原先给出 {model}）。"]
not_spot_checked: [The lesson has not been spot-checked., 这节课还没有经过人工抽查。]
sheet_line: ["In {count} row(s) of the sheet, the score is {score} and the head-up rate {rate}. For the same rows the model gives {model_score} and {model_rate}.",
  "标注表中的 {count} 人次，得分 {score}，抬头率 {rate}；模型对同一批记录给出的是 {model_score} 和 {model_rate}。"]
sheet_partial: ["The sheet is neither a spot check nor all observations, so it measures the model and does not correct the score.",
  这张表既不是随机抽查表，也不是全部记录，所以只用来检验模型，不用来校正得分。]
sheet_unchanged: ["The sheet repeats the model's own predictions almost throughout, so it does not count as a check.",
  这张表几乎与模型自己的判断完全一样，不能算作人工核对。]
sheet_other_selection: ["The spot check was drawn with other files, --start, --end, --exclude or --seats, so it does not correct this score.",
  这张抽查表是按另一组录像或设置（--start、--end、--exclude、--seats）抽取的，不能用来校正本次得分。]
from_other_run: ["The spot check was drawn with another model or step. The score holds. If this model was adapted on these labels, its accuracy on them is too high.",
  这张抽查表是用另一个模型或采样间隔抽取的，校正后的得分仍然有效。如果本模型用这些标注训练过，下面的准确率会偏高。]
checks_skipped: ["The sheet omits {count} row(s) that it should have. They could be anything, so the interval is wider. Label them, as unclear if need be.",
  "有 {count} 行被跳过或删除了。无法知道这些学生在做什么，所以范围变宽了。请补填，看不清的就填“看不清”。"]
checks_unclear: ["Left out as unclear: {count} observation(s). The interval allows for them.", "有 {count} 人次看不清，未计入得分，范围已相应放宽。"]
checks_unchanged: ["{count} rows are in long runs without any correction. They may be unchecked, so the interval is wider.",
  "有 {count} 行连续未作任何修改，可能没有核对过，所以范围变宽了。"]
checks_missing_expressions: ["The expression is missing in {count} row(s). The model's is used, so the interval is wider.",
  "有 {count} 行没有填写表情，暂用模型的判断，所以范围变宽了。"]
calibration_note: ["Seats and periods were not checked one by one. They are the model's, reweighted to agree with the spot check, and are less certain than the class's score.",
  各座位、各时段的数值没有逐一核对，而是按抽查结果对模型的判断作了整体校正，不如全班得分可靠。]
estimate: [Estimate, 估计值]
lower_bound: [Lowest, 下限]
upper_bound: [Highest, 上限]
spot_checked: [Checked observations, 人工核对人次]
list_separator: [", ", 、]
sentence_separator: [" ", ""]
no_footage: ["No frame could be analysed: the footage is black or damaged.", 没有可分析的画面：录像为黑屏或已损坏。]
seats_unoccupied: ["Nobody sat in the seats that were given. Are they from this camera position?",
  座位表里的座位上始终没有人。请确认座位表与录像来自同一个机位。]
unoccupied_line: ["Never occupied: seat {seats}.", "始终无人的座位：{seats}。"]
teacher_line: ["The teacher was seen for {analyzed} of these {total}; that recording has {gaps} gap(s).",
  "这节课共 {total}，其中 {analyzed} 有教师画面；教师录像有 {gaps} 处缺口。"]
no_students: ["No student was found: the room is empty, or this is not a classroom.", 未找到学生：教室无人，或画面不是教室。]
no_classroom: ["This does not look like a seated class: most detections have low confidence. If it is one, check seats.csv and pass it as --seats.",
  画面不像学生就座的课堂：检测到的大多不能确定是学生。若确是课堂，请核对 seats.csv，再用 --seats 重新运行。]
not_seated: ["Most of the people found do not stay in a seat: this is not a seated class, or the camera keeps moving.",
  找到的人大多没有固定座位：画面不是就座的课堂，或摄像机一直在移动。]
few_seats: ["Fewer than {seats} seats were found, too few for a class.", "找到的座位不足 {seats} 个，无法作为一个班级来评估。"]
low_coverage: [The students could be seen for less than a third of the time., 能看到学生的时间不足三分之一。]
mostly_head_down: ["Over four fifths of the observations are excluded from the score, as in a written test.",
  八成以上的时间学生都在低头（例如考试或做练习），这些时间不计分，所以没有得分。]
little_evidence: ["There is too little evidence: a score needs {observations} scored observations of a student, two seconds apart.",
  "录像太短或学生太少：至少要有 {observations} 人次可以计分（每两秒观察一次），才能给出得分。"]
faces_too_small: ["Most faces are hidden or under {pixels} pixels, too small to read, so there is no WCA score.",
  "多数人脸被遮挡或小于 {pixels} 像素，无法识别表情，因此没有 WCA 得分。"]
head_up_line: ["Heads were up in {rate} of the observations ({low} to {high}).", "抬头率为 {rate}（{low}～{high}）。"]
seats_line: ["{seats} seat(s), {observations} observation(s) in {samples} sample(s); coverage {coverage} of the seats' time.",
  "共 {seats} 个座位，观察了 {samples} 个画面，合计 {observations} 人次；{coverage} 的时间能看到座位上的学生。"]
views_line: ["The camera showed {views} views. Each numbers its seats anew, so a student may have several.",
  "画面共有 {views} 个机位，各自编号，同一学生可能有多个座位号。"]
unseated_line: ["Left out: {count} observation(s) of people in no seat, such as the teacher.", "另有 {count} 人次不在座位上（如教师），未计入。"]
faces_line: ["Faces: {read} read, {head_down_or_turned} lowered or turned, {unreadable} too small or hidden.",
  "表情：识别了 {read} 人次；低头或转头 {head_down_or_turned} 人次；脸太小或被遮挡 {unreadable} 人次。"]
grade: [Grade, 等级]
score: [Score, 得分]
no_score: [no score, 不计分]
coverage: [Coverage, 覆盖率]
head_up_rate: [Head-up rate, 抬头率]
observation_count: [Observations, 人次]
starts: [Start, 开始]
ends: [End, 结束]
seat: [Seat, 座位]
seats: [Seats, 座位]
view: ["View {view}", "机位 {view}"]
map_legend: ["Scores: blue above {high}, yellow above {low}, red the rest, grey none", "得分：蓝色高于 {high}，黄色高于 {low}，红色为其余，灰色无得分"]
icon_legend: ["Each image is one frame of its period, and each icon marks a student's behaviour. Unless you labelled it, that is the model's reading.",
  每张图是该时段中的一个画面，图标表示每名学生当时的行为（未经人工核对的是模型的判断）。]
anonymized: ["The images are drawings, so that nobody can be recognized.", 为保护学生隐私，画面已处理成示意图。]
icon_count: ["{label}: {count}", "{label} {count} 人"]
period_scores: ["Score {score}, head-up rate {rate}", "得分 {score}，抬头率 {rate}"]
excluded_legend: [A black box with a diagonal is an excluded region., 带斜线的黑框为已排除的区域。]
seat_correction_hint: ["A wrong seat? Correct seats.csv, and run again with --seats.", 座位有误？请修改 seats.csv，再用 --seats 重新运行。]
behaviour: [Behaviour, 行为]
behaviours: [Behaviours, 行为]
expression: [Expression, 表情]
expressions: [Expressions, 表情]
counts_as: [Counts as, 计为]
mapped_from: [Predicted as, 识别为]
valence_positive: [positive, 积极]
valence_neutral: [neutral, 中性]
valence_negative: [negative, 消极]
valence_apart: [left out, 不计分]
scoring_rules: [The score depends on the rules, 不同计分方式下的得分]
scoring_rule: [Rule, 计分方式]
head_down_apart: [A lowered head is left out, 低头不计分]
head_down_negative: ["A lowered head counts against, as in the paper", 低头算作消极行为（原论文的做法）]
score_behaviour: [Behaviour alone, 只看行为]
score_expression: [Expression alone, 只看表情]
score_probability_fusion: [Probability fusion, 概率融合]
best_and_worst: [Best and worst, 得分最高与最低的时段]
best_periods: [Best moments, 得分最高的时段]
worst_periods: [Worst moments, 得分最低的时段]
teacher: [Teacher, 教师]
teacher_action: [Teacher's action, 教师行为]
per_teacher_action: [The class during each of the teacher's actions, 教师不同教学行为下的学生表现]
method: [How this was scored, 评分方法]
formula: ["Score = {alpha} × positive fraction of expressions + {beta} × positive fraction of behaviours.",
  "得分 = {alpha} × 积极表情占比 + {beta} × 积极行为占比。"]
behaviour_formula: ["Score = positive observations ÷ scored observations.", 得分 = 积极行为的人次 ÷ 计分的人次。]
head_up_definition: ["The head-up rate is the fraction of all observations that are: {names}.", "抬头率是“{names}”在全部人次中所占的比例。"]
grade_bands: ["Grades: {bands}, C- the rest. These bands are the paper's (Yu and others 2022), and have not been validated against learning.",
  "等级：{bands}，其余为 C-。分档沿用原论文（Yu 等，2022），它与学习效果的关系尚未得到验证。"]
caution: ["This describes how the class looked, not what it learned. Do not use it to rank or discipline anyone.",
  本报告描述的是课堂的外在表现，而非学习效果。请勿用于排名或惩戒。]
truth_students: [Students in the sheet, 标注表中的人次]
truth_found: [Of those found, 其中模型也找到的]
truth_not_in_sheet: [Found but not in the sheet, 模型找到但表中没有的]
truth_accuracy: [Behaviour accuracy, 行为判断的准确率]
truth_macro_f1: [Macro F1, 宏平均 F1]
truth_true_score: [Score in the sheet, 标注表中的得分]
truth_score: [Score by the model, 模型给出的得分]
truth_true_head_up_rate: [Head-up rate in the sheet, 标注表中的抬头率]
truth_head_up_rate: [Head-up rate by the model, 模型给出的抬头率]
truth_expression_accuracy: [Expression accuracy, 表情准确率]
spot_check: [Spot check, 抽查表]
spot_check_answers: [Answers, 填写说明]
spot_check_instructions: ["What is the student in the yellow box doing? Choose an answer in each yellow cell, from the top down, and skip no row: if you cannot tell, choose unclear. You may stop at any row; a grade needs {minimum} answers. Then save this file and pass it as --truth. It shows faces: do not share it.",
  "黄框里的学生在做什么？请从上到下，在黄色格子里选择答案，不要跳行，看不清就选“看不清”。可以随时停下，填满 {minimum} 行即可评级。填完后保存，再用 --truth 指定本文件。本文件含有学生的面部图像，请勿外传。"]
spot_check_expressions: ["Also choose an expression, unless the head is lowered or turned.", 学生没有低头或转头时，请同时选择表情。]
column_check: [Check, 抽查序号]
column_crop: [Crop, 截图]
column_behaviour: [Behaviour, 行为]
column_expression: [Expression, 表情]
column_frame: [Context, 全景]
open_frame: [Open the whole frame, 查看整个画面]
looking_up_definition: ["Seated, head up, facing the teacher or the board", 坐着，抬头面向教师或黑板]
raising_hand_definition: [A hand is raised to answer or ask, 举手发言或提问]
reading_definition: ["Head lowered and not writing: a book, a phone or asleep", 低头但没有写字（看书、看手机、趴桌都选这一项）]
writing_definition: ["Head lowered, writing", 低头写字]
turning_definition: [Head turned away from the teacher and the board, 头转向别处，没有看教师或黑板]
standing_definition: [Standing, 站着]
discussing_definition: [Talking with classmates in a group, 与同学分组讨论]
empty_definition: ["Nobody is in the box, or the person is not a student", 框里没有人，或者不是学生]
unclear_definition: [Hidden or too blurred to tell, 被遮挡或太模糊，无法判断]
