# Chinese for errors, warnings and console output: a sentence each, without its final period or
# colon, and without a leading "file, row 3: ". {} is a value; {0} reorders; {:t} translates it.
# tests/reports/test_translation.py lists the sentences that are missing or outdated.
kinelens:
  # Files and output
  No such file or directory: 找不到以下文件或文件夹
  no such file: 找不到这个文件
  the file is empty: 文件是空的
  No video is given: 没有指定录像
  '{} {} already holds results ({})': '{} 指定的文件夹 {} 里已经有结果（{}）'
  Name another directory, or delete this one: 请换一个文件夹，或先删除它
  --output {} already exists: --output 指定的 {} 已经存在
  Name a new file, or delete this one: 请换一个文件名，或先删除它
  '--output {}: {} writes one {} file, so end its name in {}': --output {}：{} 只生成一个 {} 文件，文件名请以 {} 结尾
  --output {} already holds files of the same names: --output 指定的 {} 里已有同名文件
  The results were written to {} instead: 结果已改存到 {}
  cannot write there ({}): 无法写入这个位置（{:t}）
  cannot be written ({}): 无法写入（{:t}）
  '{} cannot be replaced': 无法覆盖 {}
  If Excel has it open, close it: 如果它正在 Excel 中打开，请先关闭
  '{} is absent, damaged or from another version': '{} 不存在、已损坏，或来自其他版本'
  '{} is absent or damaged': '{} 不存在或已损坏'
  '{} cannot be read, so it is not used': 无法读取 {}，已忽略它
  The disk is full: 磁盘已满
  Free some space, or move the results (--run_dir, --output) or the cache of decoded clips (KINELENS_CACHE): 请清理磁盘，或把结果（--run_dir、--output）和缓存（KINELENS_CACHE）放到别的磁盘
  A run resumes from its checkpoints/last.ckpt: 训练可以从 checkpoints/last.ckpt 继续
  Interrupted: 已中断
  'See: {} --help': 用法说明见：{} --help
  Give only one of {}: 以下参数只能选一个：{}
  '{} is {}; it must be from 0 to 1': '{} 应在 0 到 1 之间，现在是 {}'
  '{} is {}; it must be a positive number': '{} 应为正数，现在是 {}'
  '{} is {}; it must be positive': '{} 应为正数，现在是 {}'
  # Recordings and images
  not a video that can be read ({}): 不是可以读取的录像文件（{}）
  the file holds no frames: 文件里没有画面
  the file has no video track: 文件里没有视频
  its video codec is unknown: 无法识别它的视频编码
  no frame of it can be decoded: 没有一帧画面可以解码
  its {}×{} frames are past the limit of 8192×8192: 画面尺寸 {}×{} 超过了 8192×8192 的上限
  damaged between {} s and {} s: 第 {} 秒到第 {} 秒之间已损坏
  damaged ({}): 文件已损坏（{}）
  larger than the limit of {} million pixels: 超过了 {} 百万像素的上限
  not an image in a known format: 不是可以识别的图片格式
  there are no {}s in this directory: 这个文件夹里没有{:t}
  'It contains {}s: is the checkpoint or config one for another task?': 里面只有{:t}，模型或配置是否选错了？
  'skipping {} file(s) with no {} suffix: {}': 有 {} 个文件的扩展名不是{:t}，已跳过：{}
  video: 录像
  image: 图片
  There is nothing to analyse: 没有可以分析的录像
  No frame can be decoded in {}: '{} 里没有可以解码的画面'
  '{} is an image': '{} 是一张图片'
  Give one image, or only videos: 请只给一张图片，或者只给录像
  '{} is a copy of footage in {}': '{} 与 {} 的画面重复'
  '{} is given twice': '{} 给了两次'
  'It would be counted twice: give one stream of one camera, with its files in recording order': 这样会重复计数。请只给同一个摄像头的同一路码流，并按录制顺序排列
  By their names, {} and {} were recorded at the same time: 从文件名看，{} 和 {} 是同一时间录制的
  Give one stream of one camera: 请只给同一个摄像头的同一路码流
  These files are from different channels, so they are not one recording: 以下文件来自不同的通道，不是同一段录像
  Give the files of one channel: 请只给同一个通道的文件
  The files were reordered by the clock times in their names: 已按文件名中的时间重新排列文件
  '{} has videos in several directories, such as ''{}'', so it may hold several recordings': '{} 的多个子文件夹（如“{}”）里都有录像，可能不止一段'
  Give one of them, or list the files of one recording in order: 请指定其中一个，或按顺序列出同一段录像的文件
  For one directory per borehole, use count --holes: 如果每个钻孔一个文件夹，请用 count --holes
  skipping {} s that repeat the previous file: 有 {} 秒与上一个文件重复，已跳过
  It counts as a gap of unknown length: 它被记为一处时长未知的缺口
  '{} decodes differently near {} s than in the interrupted analysis': '{} 在第 {} 秒附近的画面与上次中断的分析不一致'
  Run `kinelens cache --prune`, and start again: 请运行 kinelens cache --prune，然后重新开始
  # Time ranges and regions
  --start ({} s) must be from 0 and before --end ({} s): 开始时间（--start，{} 秒）不能小于 0，并且要早于结束时间（--end，{} 秒）
  --start is {} s, but the recording ends at {} s: 开始时间（--start）是第 {} 秒，但录像到第 {} 秒就结束了
  --start and --end need a video, but {} is an image: --start 和 --end 只能用于录像，而 {} 是图片
  The step is {} s: 采样间隔现在是 {} 秒
  It must be from 0.1 to 600 s: 它应在 0.1 到 600 秒之间
  --stride is for clip models: --stride 只适用于片段模型
  A temporal model scores every sample: 时序模型会分析每一个采样画面
  --stride is {} s: --stride 现在是 {} 秒
  It must be from 0.04 s to the model's window of {} s, or footage would be skipped: 它应在 0.04 秒到模型的窗口长度 {} 秒之间，否则会漏掉画面
  --stride is {}; with --prompts it must be from {} to {} seconds: --stride 现在是 {}；使用 --prompts 时它应在 {} 到 {} 秒之间
  The region '{}' needs x and y from 0, and a positive size: 区域“{}”有误：x 和 y 不能小于 0，宽和高必须大于 0
  The region {} (x,y,width,height) extends outside the {}×{} frame: 区域 {}（x,y,宽,高）超出了 {}×{} 的画面
  The region '{}' is not four numbers x,y,width,height, as in 400,200,800,600: 区域“{}”应写成四个数：x,y,宽,高，例如 400,200,800,600
  The region {} is in pixels, but the files have different frame sizes: 区域 {} 以像素为单位，但各文件的分辨率不同
  Give --region in fractions of the frame, as in 0.25,0.2,0.5,0.6: 请用画面比例指定 --region，例如 0.25,0.2,0.5,0.6
  The excluded region {} is in pixels of {}×{} frames: 排除区域 {} 按 {}×{} 画面的像素计算
  To reuse it at another resolution, write it as {},{},{},{}: 如果要用于其他分辨率，请写成 {},{},{},{}
  # Sheets
  '{} has rows that cannot be read': '{} 中有些行无法读取'
  '{} has rows that cannot be scored': '{} 中有些行无法使用'
  '{} has columns that would be ignored': '{} 中有些列无法识别'
  '''{}'' looks like {}': “{}”看起来是{:t}列
  a time: 时间
  a group: 分组
  a split: 数据划分
  there are no rows below the header: 表头下面没有内容
  found no header row with the columns {}: 找不到表头，表头需要包含这些列：{}
  In Chinese they are {}: 对应的中文表头是 {}
  Map other headers with {}: 其他表头可以用 {} 指定
  the worksheets {} all hold data: 工作表 {} 里都有数据
  Keep one: 请只保留一个
  'more than one column is ''{}'': ''{}'' and ''{}''': “{1}”和“{2}”两列都表示{0:t}
  Rename one: 请给其中一列改名
  '{} maps ''{}'' to ''{}'', which is not one of {} or {}': '{} 把“{}”对应到了“{}”，但只能对应到 {} 或 {}'
  A time can have a unit, as in start_ms: 时间列可以带单位，例如 start_ms
  Rename each, or pass {}: 请给这些列改名，或加上 {}
  The values are start, end, group, split, ignore, or a time with its unit, such as start_ms: 可用的值有 start、end、group、split、ignore，以及带单位的时间（如 start_ms）
  '{} has no column ''{}'' for the column map': '{} 里没有“{}”这一列，无法按列名对应'
  the column '{}' states the time unit '{}': “{}”列写的是时间单位“{}”
  Put the unit in the time headers instead, as in start_ms and end_ms, and delete that column: 请把单位写进时间列的表头（如 start_ms、end_ms），再删除这一列
  the title gives the unit '{}', but the header of '{}' has none: 标题写了单位“{}”，但“{}”列的表头没有单位
  Add the unit to the header, as in '{} ({})': 请在表头加上单位，例如“{} ({})”
  ignoring the column(s) {}: 已忽略这些列：{}
  more cells than the header has: 这一行的单元格比表头多
  Is a quote missing?: 是否少了一个引号？
  unclosed quote: 引号没有配对
  more than the limit of {} rows: 超过了 {} 行的上限
  larger than the limit of {} MB: 超过了 {} MB 的上限
  larger than the limit of 1 GB when unpacked: 解压后超过了 1 GB 的上限
  not a readable workbook ({}): 不是可以读取的 Excel 文件（{}）
  a worksheet has only {} cells but extends to {}: 有一个工作表只有 {} 个单元格有内容，范围却一直到 {}
  Delete the cells outside the table (Ctrl+End in Excel selects the last row and column): 请删除表格之外的单元格（在 Excel 中按 Ctrl+End 可以跳到最后一格）
  not a text file: 不是文本文件
  Save it as 'CSV UTF-8' or as xlsx: 请另存为“CSV UTF-8”或 xlsx 格式
  the encoding appears to be Big5: 文件似乎是 Big5（繁体）编码
  Save it as 'CSV UTF-8' or xlsx: 请另存为“CSV UTF-8”或 xlsx 格式
  'the encoding is ambiguous: ''{}'' is ''{}'' in {}': 无法确定文件的编码：“{0}”按 {2} 编码会读成“{1}”
  Save the file as 'CSV UTF-8' (UTF-8 with a byte order mark) or as xlsx: 请另存为“CSV UTF-8”或 xlsx 格式
  '{}, line {}: not JSON ({})': '{} 第 {} 行不是有效的 JSON（{}）'
  damaged, or not written by Kinelens: 文件已损坏，或不是由 Kinelens 生成的
  the {} is empty: 没有填写{:t}
  the {} '{}' is not a positive integer: '{:t}“{}”应为正整数'
  the {} '{}' is not a number: '{:t}“{}”不是数字'
  the {} '{}' could be {} or {}: '{:t}“{}”既可能是 {}，也可能是 {}'
  the fps '{}' is not a positive number: 帧率“{}”应为正数
  the split '{}' is not train, val or test: 划分“{}”应为 train、val 或 test
  there are no rows that describe a clip: 没有任何一行写明了片段
  path: 文件
  label: 标签
  start: 开始时间
  end: 结束时间
  time: 时间
  duration: 时长
  seat: 座位号
  hole: 孔号
  lesson: 课次
  date: 日期
  class: 班级
  subject: 学科
  room: 教室
  check: 抽查序号
  rod_length: 杆长
  claimed_depth: 申报孔深
  reviewer: 复核人
  # Times in sheets
  '''{}'' is not a time; write seconds, mm:ss or hh:mm:ss.f': “{}”不是时间，请写成秒数、分:秒 或 时:分:秒
  '''{}'' has 60 or more minutes or seconds after a colon': “{}”中的分或秒不能大于 59
  '''{}'' could be seconds or minutes.seconds; write it with a colon': 无法确定“{}”是秒数还是“分.秒”，请用冒号分隔
  '''{}'' could be {} or {}; write it without the comma': “{}”既可能是 {}，也可能是 {}，请去掉逗号
  '''{}'' counts frames, and the frame rate is unknown': “{}”是帧号，但不知道帧率
  '''{}'' is not a timecode (hh:mm:ss:ff)': “{}”不是时间码（时:分:秒:帧）
  '''{}'' is not a number of {}, which is its column''s unit': “{}”不是数字，而这一列的单位是 {}
  '''{}'' is not a valid date and time: {}': “{}”不是有效的日期和时间（{}）
  write the clock time '{}' in the form 2026-03-14 08:30:00: 请把时间“{}”写成 2026-03-14 08:30:00 的形式
  '{} is past the end of the video ({})': '{} 超出了录像的长度（{}）'
  Excel reads minutes:seconds as hours:minutes; if you meant {}, type that: Excel 会把“分:秒”当成“时:分”，如果想写的是 {}，请照此输入
  its times look like Excel's fractions of a day, not like seconds: 时间看起来是 Excel 内部的小数，而不是秒数
  Format the cells as times: 请把单元格设为时间格式
  the end ({}) is not after the start ({}): 结束时间（{}）应晚于开始时间（{}）
  'the end is not after the start: {}': 结束时间应晚于开始时间：{}
  it does not end after it starts, in these videos: 在这些录像中，它的结束时间不晚于开始时间
  the row has no start and end: 这一行没有开始和结束时间
  a time needs the column start (开始) and either end (结束) or duration, but the sheet has only {}: 时间需要“开始”列，以及“结束”或“时长”列，但表里只有 {}
  Add the missing column, or map or ignore columns with {}: 请补上缺少的列，或用 {} 指定或忽略某些列
  the times count frames: 表中的时间是帧号
  Pass {}, or add a column fps: 请加上 {}，或增加一列“帧率”
  # Models and settings
  no such checkpoint: 找不到这个模型文件
  A run writes checkpoints/best.ckpt and last.ckpt: 训练得到的模型是 checkpoints/best.ckpt 和 last.ckpt
  There is no {} here; using the one that ships with Kinelens: 当前文件夹里没有 {}，改用 Kinelens 自带的
  There is no {}: 没有 {}
  'These ship with Kinelens: {}': Kinelens 自带的有：{}
  written by a newer Kinelens (format {}): 它由更新版本的 Kinelens 生成（格式 {}）
  Upgrade: 请升级 Kinelens
  not a Kinelens checkpoint: 不是 Kinelens 的模型文件
  It is damaged, comes from another program, or holds code: 它可能已损坏、来自其他程序，或含有可执行代码
  no such config: 找不到这个配置文件
  'expected ''key: value'' lines': '每一行应写成“名称: 值”'
  invalid setting: 设置有误
  its task is {}, not {}: 这个模型用于 {}，而这里需要 {} 模型
  '{} is not a model of video clips': '{} 不是用于录像的模型'
  --{}_ckpt_path {} does not record its input size: --{}_ckpt_path 指定的 {} 没有记录输入尺寸
  '{} has no calibration, so it also labels footage unlike its training data': '{} 没有校准信息，因此与训练数据不符的画面也会被识别'
  It is from Kinelens 0.2.0, or was saved between validations: 它来自 Kinelens 0.2.0，或是在两次验证之间保存的
  'The classifier of {} returned NaN: its training diverged': 识别 {} 的模型输出了无效数值（NaN），说明训练失败了
  The model returned NaN before {} s in {}: 模型在 {1} 的第 {0} 秒之前输出了无效数值（NaN）
  The model returned NaN for a window before {} s in {}: 模型在 {1} 的第 {0} 秒之前输出了无效数值（NaN）
  Its training probably diverged: 这个模型的训练很可能失败了
  --device {} is not available on this machine: 这台电脑上没有 --device 指定的 {}
  Use --device cpu: 请改用 --device cpu
  --device is '{}'; expected auto, cpu, cuda or cuda:N: --device 应为 auto、cpu、cuda 或 cuda:N，现在是“{}”
  The rules have no entry for these model classes: 计分规则里没有模型的这些类别
  List each under rules.behaviours or rules.expressions in a YAML file like configs/lesson.yaml, and pass it with --config: 请仿照 configs/lesson.yaml，把它们写在 rules.behaviours 或 rules.expressions 下，再用 --config 指定该文件
  rules.alpha ({}) and rules.beta ({}) must sum to 1: rules.alpha（{}）与 rules.beta（{}）之和必须为 1
  'rules.alpha ({}) requires rules.reads_expressions: true': 'rules.alpha 为 {} 时，需要设置 rules.reads_expressions: true'
  rules.head_up contains none of the model's classes ({}): rules.head_up 里没有模型的任何类别（{}）
  Add the classes that count towards the head-up rate: 请加入应计入抬头率的类别
  the rules name behaviours that the model does not have: 计分规则里的这些行为，模型无法识别
  Its classes are {}: 模型能识别的类别有 {}
  'The model''s classes are: {}': 模型能识别的类别有：{}
  Expressions are classified only with --config configs/wca.yaml: 只有加上 --config configs/wca.yaml，才会识别表情
  This is a demo model: 这是演示模型
  give either --ckpt_path or --prompts: --ckpt_path 和 --prompts 必须二选一
  --prompt_model needs --prompts: --prompt_model 需要与 --prompts 一起使用
  '''{}'' must be followed by a list of actions': “{}”后面应是一个行为列表
  '{} names none of the model''s classes: no groups are shown': '{} 里没有模型的任何类别，所以不显示分组'
  # Seats
  '{} has {} seats; it needs from 1 to {}': '{} 里有 {} 个座位，座位数应在 1 到 {} 之间'
  seat {} is also in {}: '{} 号座位与 {:t}重复'
  w and h are in pixels, and must be at least 2: 宽（w）和高（h）以像素为单位，不能小于 2
  the seat lies outside the {}×{} frame: 这个座位在 {}×{} 的画面之外
  the seat is for {}×{} frames, which have another aspect ratio than these {}×{} frames: 这个座位是按 {}×{} 的画面标的，与本录像（{}×{}）的宽高比不同
  the seats are for another resolution than {}×{}: 座位表不是按 {}×{} 的分辨率标的
  '{} of {} match a student, but {} do when rescaled': '{1} 个座位中只有 {0} 个对得上学生，缩放后则有 {2} 个'
  assuming that the seats are for {}×{}: 已假定座位表是按 {}×{} 的分辨率标的
  Set frame_width and frame_height to the frame size that the boxes refer to: 请在 frame_width 和 frame_height 两列填上标座位时的画面宽度和高度
  --seats already numbers the seats, so omit --room_seats: --seats 已经给出了座位号，请去掉 --room_seats
  new seats are added to it, so it must be CSV: 新座位会写入这个文件，所以它必须是 CSV 格式
  The seats match none in {}, so they have new numbers: 这些座位与 {} 中的都对不上，已重新编号
  Is this another room, or another camera position?: 是否换了教室或机位？
  no {} was detected: 没有检测到{:t}
  seated student: 就座的学生
  face of sufficient size: 足够大的人脸
  # Spot checks and corrected observations
  --spot_check is {}, but only {} observations of seated students could be drawn: --spot_check 要求抽查 {} 人次，但只能抽到 {} 人次
  --spot_check is {}: --spot_check 现在是 {}
  It must be from 1 to {}: 它应在 1 到 {} 之间
  '{} already exists, and may hold labels': '{} 已经存在，里面可能有填好的抽查表'
  Name another --output, or delete it: 请换一个 --output，或先删除它
  'Spot check: label {} and save it': 抽查：请打开 {}，填写后保存
  Then repeat this command with that file as --truth, a new --output, and no --spot_check: 然后再运行一次本命令：用 --truth 指定该文件，换一个 --output，并去掉 --spot_check
  'It shows faces: do not share it': 抽查表含有学生的面部图像，请勿外传
  no row has a behaviour: 还没有任何一行填写了行为
  Label the rows, save the file, and pass that file: 请填写并保存，再指定保存后的文件
  '{} has rows of different spot checks': '{} 里混有不同抽查表的行'
  Keep those of one: 请只保留同一张抽查表的行
  '{} is not one of the input files': '{} 不在本次分析的录像之中'
  'the behaviour ''{}'' is not in: {}': 无法识别行为“{}”，可以填写：{:t}
  'the expression ''{}'' is not in: {}': 无法识别表情“{}”，可以填写：{:t}
  it repeats {} with another label: 这一行与 {:t}是同一条记录，但填写的内容不同
  it needs a box (x, y, w, h) or a seat: 需要填写位置（x、y、w、h）或座位号
  The sheet does not match the sampled frames: 这张表与本次观察的画面对不上
  no frame was sampled at {} s: 本次没有观察第 {} 秒的画面
  Use the --step, --start and --end of the run that wrote it: 请使用生成这张表时的 --step、--start 和 --end
  The results are written, without scores against the sheet: 结果已保存，但没有用到这张表
  Run the lesson again, with the labelled sheet as --truth: 请重新分析这节课，并用 --truth 指定填好的抽查表
  '{} does not hold the result that {} was drawn from': '{} 里不是抽查表 {} 所对应的结果'
  The spot check has items 1 to {}, not {}: 抽查序号应在 1 到 {} 之间，现在是 {}
  'Item {}: the answer ''{}'' is not in: {}': 第 {} 条：无法识别答案“{}”，可以填写：{:t}
  'Against the sheet: {} of {} matched, behaviour accuracy {}, macro F1 {}': 与标注表对比：{1} 人次中对上了 {0} 人次，行为准确率 {2}，宏平均 F1 {3}
  '{} has behaviours that are not among {}': '{} 里有些行为无法识别，可以填写的是{:t}'
  Correct them, map them with --data.label_map, or list every class in --data.class_names: 请改正它们，或用 --data.label_map 指定对应关系，或在 --data.class_names 中列出全部类别
  '{} has {} checked rows; at least {} are needed': '{} 里只有 {} 行经过核对，至少需要 {} 行'
  'Skipped rows: {}': 跳过的行：{}
  using {} rows: 使用了 {} 行
  'Skipped: {}': 已跳过：{}
  '{} has no intact frame at {} s': '{} 在第 {} 秒没有完好的画面'
  the box is outside the {}×{} frame: 位置在 {}×{} 的画面之外
  # The teacher
  --teacher_video must be used together with {}: --teacher_video 需要与以下参数之一同时使用：{}
  '{} and --teacher_video must be used together': '{} 需要与 --teacher_video 一起使用'
  '{} needs a lesson video, but {} is an image': '{} 需要配合课堂录像使用，而 {} 是图片'
  '{} is coded on the lesson''s files, so --teacher_offset is unused': '{} 是按课堂录像的时间记录的，所以不需要 --teacher_offset'
  no label was corrected, so the teacher's actions are unchecked: 没有任何标签被修改过，因此教师行为仍记为未经核对
  If you have checked them, delete the column prediction: 如果已经核对过，请删除 prediction 列
  'S-T analysis: {} count as unknown time': S-T 分析：{} 被计为未知时间
  List them under teacher or student in a file like configs/teacher_st.yaml, for --st_mapping: 请仿照 configs/teacher_st.yaml，把它们写在 teacher 或 student 下，再用 --st_mapping 指定该文件
  The teacher's timeline misses the lesson: 教师行为记录与这节课在时间上没有重叠
  Check --teacher_offset: 请检查 --teacher_offset
  '{} segment(s) are outside the lesson': 有 {} 个时段不在这节课之内
  If that is unexpected, check their times and --teacher_offset: 如果不应如此，请检查它们的时间和 --teacher_offset
  ignoring {} row(s) on other videos: 有 {} 行属于其他录像，已忽略
  its rows name {}: 表中写的录像是 {}
  Give the files that show this lesson's teacher, in order, as --teacher_video: 请用 --teacher_video 按顺序指定这节课的教师录像
  the key '{}' is not {}: 无法识别“{}”，应为 {}
  sample_seconds is {}; it must be at least 1: sample_seconds 不能小于 1，现在是 {}
  '''{}'' is under both teacher and student': “{}”同时写在了 teacher 和 student 下
  # Ground truth of timelines and rods
  The truth sheet has none of the steps {}: 标注表里没有这些步骤中的任何一个：{}
  'The truth sheet has no row for {}: not scored': 标注表里没有 {} 的记录，不作对比
  The truth sheet has none of the model's classes ({}): 标注表里没有模型的任何类别（{}）
  no row names one of the videos: 没有任何一行对应本次分析的录像
  Its first is {}: 第一行写的是 {}
  '{} row(s) refer to other videos and are not scored': 有 {} 行属于其他录像，不作对比
  it overlaps a segment labelled '{}': 它与标为“{}”的时段重叠
  '{} is not one of the videos that were given': '{} 不在本次分析的录像之中'
  'Against the sheet''s {} rod(s): {}': 与标注表的 {} 根钻杆对比：{}
  Frame accuracy {}, segmental F1 at 0.5 overlap {}: 逐帧准确率 {}，分段 F1（重叠 0.5）{}
  '''{}'' is not a class of the model: {} uncertain': “{}”不是模型的类别，其中 {} 被标为不确定
  # Counting and reviewing rods
  --claimed_depth needs --rod_length, to convert rods to a depth: 核对申报孔深（--claimed_depth）需要杆长（--rod_length），才能把根数换算成孔深
  Name one rod's steps in order, as in --cycle a,b,c,d: 请按顺序写出一根钻杆的各个步骤，例如 --cycle a,b,c,d
  --cycle names '{}', which is not a class: --cycle 中的“{}”不是模型的类别
  --cycle needs at least two steps, each named once: --cycle 至少需要两个步骤，且不能重复
  Give either the videos of one recording, or --holes with a sheet: 请给出一段录像，或者用 --holes 指定钻孔表，二者选一
  --reviewed and --truth are for one recording: --reviewed 和 --truth 只适用于单段录像
  With --holes, edit a hole's rods.csv and repeat the command: 使用 --holes 时，请修改该钻孔的 rods.csv，再运行一次命令
  Give the same videos, checkpoint and flags as for the first count: 请使用与第一次计数相同的录像、模型和参数
  The reviewed sheet names videos that were not given: 复核表里的这些录像不在本次分析之中
  The review does not match this count: 复核表与本次计数对不上
  the rejected rod is no longer found: 此处被否决的钻杆已不再被检出
  Ignoring {} row(s) outside the analysed time: 有 {} 行不在分析的时间范围内，已忽略
  '{} rod(s) are not in the review and keep their status': 有 {} 根钻杆不在复核表中，保持原状态
  To remove one, reject it: 要去掉某一根，请填写 reject
  '{} s is too short for a rod; in this recording one takes at least {} s': '{} 秒对一根钻杆来说太短了，这段录像里一根至少要 {} 秒'
  Mark it from its first step to its last: 请从第一个步骤标到最后一个步骤
  two counted rods cover the same time, from {} s in {}: 有两根已计数的钻杆时间重叠，从 {1} 的第 {0} 秒开始
  no rod was found at this time: 这个时间没有找到钻杆
  To add one, write accept: 要补录一根，请填写 accept
  its status is '{}', but the model finds it {}: 表中的状态是“{}”，但模型的判断是“{:t}”
  To change a status, write accept or reject under review: 要改变状态，请在 review 列填写 accept 或 reject
  the review '{}' is not accept or reject: 复核意见“{}”应为 accept 或 reject
  the status '{}' is not confirmed, doubtful or rejected: 状态“{}”应为 confirmed、doubtful 或 rejected
  Enter your decision in the column review: 复核意见请填在 review 列
  '{} rod(s) confirmed, {} added in review, {} doubtful': 确认 {} 根钻杆，复核补录 {} 根，存疑 {} 根
  '{} rod(s) confirmed, {} doubtful{}': 确认 {} 根钻杆，存疑 {} 根{:t}
  'Depth: {} to {} m': 孔深 {}～{} 米
  'The claimed {} m: {}': 申报孔深 {} 米：{:t}
  supported: 属实
  short: 不足
  needs review: 需要复核
  accepted: 人工认定
  # Sheets of holes or lessons
  In Chinese they are {} and 文件: 中文表头写“{}”和“文件”
  '{} has footage that belongs to no {}': '{} 里有些录像没有填写{:t}'
  Write the {}'s name in each of its rows: 请在每一行都填上{:t}
  skipping a row that describes no {}: 这一行没有填写{:t}，已跳过
  there are no rows that describe a {}: 没有任何一行填写了{:t}
  'Counting similar names as separate {}s: {}': 以下{:t}很相似，已分别处理：{}
  A {} has one {}, but its rows give {}: 同一个{:t}只能有一个{:t}，但表中写了 {}
  footage between this row and the previous one is left out: 这一行与上一行之间漏掉了一段录像
  'The rows are one continuous interval: give only its first start and its last end': 这几行必须是连续的一段时间，请只填最早的开始时间和最晚的结束时间
  '''{}'' could be {} or {}; write one of these': “{}”既可能是 {}，也可能是 {}，请写明是哪一个
  '''{}'' is not a date with a four-digit year, such as 2026-03-14': “{}”不是日期，请连年份一起写，例如 2026-03-14
  'Not in the sheet, so not in the report: {}': 以下各项不在表中，所以没有列入报告：{}
  The results would replace {}: 结果会覆盖 {}
  '{} cannot be replaced ({})': 无法覆盖 {}（{:t}）
  If Excel has it open, close it and repeat the command: 如果它正在 Excel 中打开，请关闭后再运行一次命令
  If another program has the file open, close it: 如果其他程序正在使用这个文件，请先关闭
  Finished results are kept: 已完成的结果会保留
  '{} has no readable {}': '{} 里没有可以读取的 {}'
  Analyse the sheet first: 请先分析这张表
  its footage is gone: 录像已不存在
  # A term of lessons
  '--room_seats {}: adding a seat would drop the column(s) {}': --room_seats {}：添加座位时会丢失以下各列：{}
  Move them to another file: 请把它们移到别的文件里
  Give either the videos of one lesson, or --lessons with a sheet: 请给出一节课的录像，或者用 --lessons 指定课次表，二者选一
  --{} is for one lesson: --{} 只用于单独一节课
  With --lessons, use the column {}: 使用 --lessons 时，请改用表中的 {} 列
  'These lessons have the same footage as another: {}': 以下各课使用了相同的录像：{}
  Assessing lesson {}: 正在分析 {}
  Assess the lesson again: 请重新分析这节课
  '{} and {} in {} both have labels': '{2} 里的 {0} 和 {1} 都已填写'
  Name one of them in the column truth: 请在 truth 列写明采用哪一个
  its spot check is of other footage or seats: 原来的抽查表是按另一段录像或另一组座位抽取的
  Drawing a new one: 已重新抽取
  'Spot checks: label {}, save it, and repeat this command': 抽查：请填写并保存 {}，再运行一次本命令
  'They show faces: do not share them': 其中含有人脸，请勿外传
  '{} of {} lesson(s) could not be assessed': '{1} 节课中有 {0} 节未能分析'
  Finished lessons are kept: 已完成的课会保留
  # The register of boreholes
  Delete {} beside it, and count the hole again: 请删除同一文件夹里的 {}，再重新统计这个钻孔
  Lengths are in metres: 长度以米为单位
  '''{}'' is not a positive number of metres': “{}”应为正数（米）
  '''{}'' could be {} or {} metres; write one of these': “{}”既可能是 {} 米，也可能是 {} 米，请写明是哪一个
  start and end select no footage: 开始和结束时间之间没有录像
  '{} mixes an offset with a clock time': '{} 混用了录像内的时间和钟表时间'
  '{} fits this footage in several ways': '{} 在这段录像中有不止一种理解'
  Write seconds for an offset, or a date and time, as in {}: 录像内的时间请写秒数，钟表时间请连日期一起写，例如 {}
  'there is no footage at {}: {} runs from {} to {}': '{} 没有录像：{} 的时间是 {} 到 {}'
  Add the missing file or correct the time: 请补上缺少的文件，或改正时间
  Write an offset in seconds: 录像内的时间请写成秒数
  Counting hole {}: 正在统计钻孔 {}
  The column reviewed names {}, which is not a file: “复核文件”列写的 {} 不是文件
  '{} was edited, but the column reviewed names {}': '{} 被修改过，但“复核文件”列写的是 {}'
  Empty that cell to apply the edits, or delete the edited file: 要采用这些修改，请清空该单元格；否则请删除被修改的文件
  A claimed depth needs the column rod_length, or --rod_length: 核对申报孔深需要“杆长”列，或 --rod_length
  Keeping the earlier result: 保留之前的结果
  An acceptance_reason needs the column reviewer, or --reviewer: 填写了认定理由（acceptance_reason）时，需要“复核人”列，或 --reviewer
  rods.csv was saved during the count: 计数过程中 rods.csv 被修改了
  Repeat the command: 请再运行一次命令
  Count the hole again: 请重新统计这个钻孔
  The register in {} has no hole '{}': '{} 的台账里没有钻孔“{}”'
  The decision '{}' is not accept, reject or empty: 复核意见“{}”应为 accept、reject 或留空
  Hole {} has no rod at index {}: 钻孔 {} 没有序号为 {} 的钻杆
  A rod from {} to {} s is not within the hole's {} s: 第 {} 秒到第 {} 秒的钻杆超出了该钻孔的时长（{} 秒）
  A counted rod already covers {} to {} s: 第 {} 秒到第 {} 秒已经计过一根钻杆
  'Hole {} was not counted: {}': 钻孔 {} 未能统计：{:t}
  The decisions on hole {} are in the file that the column reviewed names: 钻孔 {} 的复核意见保存在“复核文件”列所写的文件里
  Edit that file, or empty the cell and count again: 请修改该文件，或清空该单元格后重新统计
  Hole {} is being counted: 钻孔 {} 正在统计
  Try again when it is finished: 请等统计完成后再试
  Accepting hole {} needs the reviewer's name: 认定钻孔 {} 需要填写复核人
  Only a hole that needs review can be accepted, and {} is {}: 只有需要复核的钻孔才能人工认定，而 {} 的状态是“{:t}”
  without a claimed depth: 没有申报孔深
  Hole {} was changed elsewhere: 钻孔 {} 已在别处被修改
  Load it again: 请重新加载
  '{} of {} hole(s) could not be counted': '{1} 个钻孔中有 {0} 个未能统计'
  Correct them and repeat the command: 请改正后再运行一次命令
  Finished holes are kept: 已完成的钻孔会保留
  'Register: {}': 台账：{}
  # Training from the app
  '{} cannot be read': 有 {} 无法读取
  Fix or remove them, or pass --data.skip_unreadable true to skip them: 请修复或移除它们，或加上 --data.skip_unreadable true 跳过
  training needs at least two classes: 训练至少需要两个类别
  These rows cover the same footage: 以下各行标注的是同一段画面
  These times may have been converted by Excel, and are read as stored: 以下时间可能被 Excel 转换过，已按保存的值读取
  'There are too few groups ({}) for the splits {}: each class should appear in at least {} recordings or groups': 录像或分组太少（{}），无法划分出 {}：每个类别至少要出现在 {} 段录像或分组中
  Add recordings, give the sheet a split column, or pass --data.split_by clip to split clip by clip (scores will then be optimistic): 请增加录像，或在表中增加“划分”列，或用 --data.split_by clip 按片段划分（这样得到的准确率会偏高）
  The model's classes are {}: 模型能识别的类别有 {}
  These labels are not among them: 以下标签不在其中
  Map them to classes with --data.label_map, or add classes with fit --init_from: 请用 --data.label_map 指定对应的类别，或用 fit --init_from 增加类别
  'Using the CPU: {}': 改用 CPU（{}）
  'To install a matching build: {}': 安装匹配版本的方法：{}
  # After an analysis
  Analysed one image: 已分析一张图片
  Analysed {} of {}, with {} gap(s): 录像共 {1}，已分析 {0}，有 {2} 处缺口
  The report lists the other gaps: 其余缺口见报告
  'Report: {}': 报告：{}
# From argparse and the operating system.
external:
  'the following arguments are required: {}': 缺少参数：{}
  'unrecognized arguments: {}': 无法识别的参数：{}
  'argument {}: {}': 参数 {}：{:t}
  expected one argument: 后面缺少一个值
  expected at least one argument: 后面至少需要一个值
  'invalid float value: {}': '{} 不是数字'
  'invalid int value: {}': '{} 不是整数'
  'invalid choice: {} (choose from {})': 不能是 {}，可选的有 {}
  '[Errno {}] {}': '{1:t}'
  'No such file or directory: {}': 找不到文件或文件夹 {}
  Permission denied: 没有权限，或文件正被其他程序（如 Excel）占用
  'Permission denied: {}': 无法访问 {}：没有权限，或文件正被其他程序（如 Excel）占用
  'Is a directory: {}': '{} 是文件夹，不是文件'
  Not a directory: 不是文件夹
  No space left on device: 磁盘空间不足
  Read-only file system: 磁盘是只读的
