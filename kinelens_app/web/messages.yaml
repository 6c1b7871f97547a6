# The server's messages: English, then Chinese.
started:
  - "Kinelens is running at {url}  Press Ctrl+C to stop it."
  - "Kinelens 已启动：{url}  按 Ctrl+C 退出。"
already_running:
  - "This project is already open at {url}"
  - "该项目已经打开：{url}"
port_busy:
  - "Port {port} is in use or reserved. Give another --port, or omit it to use a free one."
  - "端口 {port} 已被占用。请用 --port 指定其他端口，或去掉该参数以自动选择。"
not_a_project:
  - "{path} is not a Kinelens project file. Name another directory."
  - "{path} 不是 Kinelens 的项目文件，请换一个文件夹。"
newer_format:
  - "{path} has format version {version}, but this Kinelens reads up to {supported}. Upgrade Kinelens; the project was not changed."
  - "{path} 的格式版本是 {version}，当前 Kinelens 最高支持 {supported}。请升级 Kinelens；项目未作任何改动。"

cause: ["{cause}", "{cause}"]
invalid_input: ["The value of {field} is invalid: {cause}.", "{field} 的值无效（{cause}）。"]
forbidden:
  - "Kinelens answers only its own pages, at 127.0.0.1."
  - "Kinelens 只响应本机 127.0.0.1 上自己的页面。"
not_found:
  - "This item does not exist. It may have been deleted or renamed; reload the page."
  - "该内容不存在，可能已被删除或改名，请刷新页面。"
conflict:
  - "This was changed in another tab or program, so your edit was not saved. Check the current state and repeat it."
  - "该内容已在其他标签页或程序中被修改，本次修改未保存。请查看最新内容后重试。"
too_large:
  - "The request is over the limit of {megabytes} MB."
  - "请求超过了 {megabytes} MB 的上限。"
disk_full:
  - "The disk is full, so this was not saved. Everything saved before is intact. Free some space and try again."
  - "磁盘已满，本次操作未保存，此前保存的内容完好。请清理磁盘后重试。"
file_locked:
  - "{path} cannot be accessed, so this was not saved. If Excel has it open, close it and try again."
  - "无法访问 {path}，本次操作未保存。如果它正在 Excel 中打开，请关闭后重试。"
invalid_sheet:
  - "The project file {name} cannot be read. Correct it and reload the page. {cause}"
  - "无法读取项目文件 {name}，请改正后刷新页面。{cause}"
internal: ["An unexpected error occurred. {cause}", "发生意外错误。{cause}"]
duplicate_name: ["The name “{name}” is already in use.", "名称“{name}”已被使用。"]

class_in_use:
  - "Segments are labelled “{name}”. Relabel or delete them first."
  - "还有片段标注为“{name}”，请先修改或删除这些片段。"
invalid_cycle:
  - "Each step of the cycle must be one of the classes, and appear once."
  - "工序必须是已有的类别，且不能重复。"

unreadable_directory: ["The directory {path} cannot be opened.", "无法打开文件夹 {path}。"]
no_videos: ["There are no videos in {path}.", "{path} 中没有视频。"]
too_many_videos:
  - "The selection has more than the limit of {limit} videos. Select a subdirectory."
  - "所选视频超过 {limit} 个的上限，请选择其中的子文件夹。"
already_added:
  - "The project already has this recording, as {path}. If that file was moved, relink it."
  - "项目中已有这段录像：{path}。如果原文件已移动，请重新关联。"
recording_missing:
  - "{path} was moved or deleted, or its drive is not connected. Relink it; its labels are kept."
  - "找不到 {path}，文件可能已被移动、删除，或所在磁盘未连接。请重新关联，标注不会丢失。"
recording_unreadable:
  - "This file is damaged or is not a video. {cause}"
  - "该文件已损坏或不是视频。{cause}"
indexing:
  - "{name} has no index, and is being scanned up to this time. This happens only once."
  - "{name} 没有索引，正在扫描到该位置。扫描只需进行一次。"
different_recording:
  - "The selection does not contain {name}. Labels and reviews apply only to the identical file."
  - "所选位置没有与 {name} 内容相同的文件。标注和复核只适用于原来的文件。"
recording_in_use:
  - "“{name}” uses this recording. Remove it there first."
  - "“{name}”正在使用这段录像，请先从中移除。"
recording_has_labels:
  - "Removing this recording deletes its {count} labelled segments."
  - "移除这段录像会同时删除它的 {count} 个标注片段。"

past_the_end:
  - "The segment extends past the end of the recording ({seconds} s)."
  - "片段超出了录像的结尾（{seconds} 秒）。"
overlapping_segments: ["The new segments overlap each other.", "新增的片段互相重叠。"]
uncertain_label:
  - "“uncertain” is reserved for time that a model cannot classify."
  - "“uncertain”专指模型无法判断的时间，不能用作类别。"

too_many_jobs:
  - "The limit of {limit} queued jobs is reached. Wait for some to finish."
  - "排队任务已达 {limit} 个的上限，请稍后再试。"
job_crashed:
  - "The job's process ended unexpectedly, possibly for lack of memory. Its log is {log}."
  - "任务进程意外退出，可能是内存不足。日志见 {log}。"
stage_starting: [Starting, 正在启动]
stage_generating: [Generating the example footage, 正在生成示例录像]
stage_training: [Training, 正在训练]
stage_scoring: [Scoring on held-out footage, 正在用未参与训练的录像评估]
stage_analysing: [Analysing the recording, 正在分析录像]
stage_counting: [Counting rods, 正在计数钻杆]
stage_assessing: [Assessing lessons, 正在分析课堂]
stage_adapting: [Adapting the model to the room, 正在让模型适应这间教室]

needs_labels:
  - "Label at least {count} segments, of at least two classes."
  - "请先标注至少 {count} 个片段，且至少包含两个类别。"
needs_model: ["Train a model first.", "请先训练模型。"]
needs_holes: ["Add a hole first.", "请先添加钻孔。"]
needs_cycle:
  - "Set the steps of one rod, in order. A cycle has at least two."
  - "请先按顺序设置一根钻杆的工序，至少两步。"
unknown_step:
  - "The model has not learned the step “{name}”. Label it and train again."
  - "模型还没有学过工序“{name}”，请标注后重新训练。"
needs_rod_length:
  - "Hole {name} has a claimed depth, so it needs a rod length."
  - "钻孔 {name} 填写了申报孔深，还需要填写杆长。"
needs_count: ["Count this hole first.", "请先对该钻孔计数。"]
needs_prompts: ["Describe at least two classes first.", "请先为至少两个类别填写描述。"]
needs_empty_project:
  - "The example is only for a project without recordings."
  - "示例只能在没有录像的项目中生成。"
needs_prompt_model:
  - "The model for descriptions cannot be loaded. Offline, copy the files of google/siglip2-base-patch16-224 into {directory}. {cause}"
  - "无法加载按描述识别所需的模型。离线时，请把 google/siglip2-base-patch16-224 的文件复制到 {directory}。{cause}"

advice_idle:
  - "No idle time is labelled. Where all the work is labelled, use “Mark the rest as idle”, so that the model learns what is not work."
  - "还没有标注空闲时间。请在作业已全部标完的片段上使用“其余时间标为空闲”，让模型学会区分非作业画面。"
advice_more_labels:
  - "For other people and other days, label at least {minutes} minutes, from several recordings."
  - "要适用于其他人员和日期，建议在多段录像中标注至少 {minutes} 分钟。"
seconds: ["{count:.0f} s", "{count:.0f} 秒"]
minutes: ["{count:.1f} min", "{count:.1f} 分钟"]
model_unscored: ["This model has no held-out result.", "该模型没有独立评估的结果。"]
model_accuracy:
  - "On {duration} of labelled footage that it was not trained on, this model is right {accuracy:.0%} of the time (95% interval: {low:.0%} to {high:.0%})."
  - "在未参与训练的 {duration}已标注录像上，该模型有 {accuracy:.0%} 的时间判断正确（95% 区间：{low:.0%} 至 {high:.0%}）。"
model_comparison:
  - "On the {duration} that neither model was trained on, it scores {new:.0%} and the previous model {old:.0%}."
  - "在两个模型都未训练过的 {duration}录像上，它的正确率为 {new:.0%}，上一个模型为 {old:.0%}。"
model_better: ["It is better.", "新模型更好。"]
model_worse: ["It is worse; you can switch back.", "新模型较差，可以换回上一个。"]
model_similar: ["This is too close to tell them apart.", "两者差别不明显。"]
model_incomparable:
  - "The previous model was trained on that footage, or on other classes, so the two cannot be compared."
  - "上一个模型训练时用过这些录像，或类别不同，因此无法比较。"
model_optimistic:
  - "That footage is from a recording or group that it also trained on, so expect less on other people and days."
  - "这些录像与训练数据来自同一段录像或同一分组，换人或换日期后正确率可能更低。"
model_not_pretrained:
  - "It lacks the pretrained image encoder, which could not be downloaded. To use that, save https://huggingface.co/{repository}/resolve/main/model.safetensors (15 MB) on a computer with internet, copy it into the project directory, and train again."
  - "因无法联网，该模型没有使用预训练的图像编码器。如需使用，请在能上网的电脑上保存 https://hf-mirror.com/{repository}/resolve/main/model.safetensors （15 MB），复制到项目文件夹后重新训练。"
model_demo:
  - "It was trained on generated footage, and says nothing about real footage."
  - "该模型用生成的示例录像训练，不代表在真实录像上的效果。"

too_many_items: ["A project has a limit of {limit} holes, and as many lessons.", "一个项目最多有 {limit} 个钻孔和 {limit} 节课。"]
empty_part: ["The end must be at least a second after the start.", "结束时间必须比开始时间至少晚 1 秒。"]
hole_has_decisions:
  - "Hole {name} has been reviewed under this name, so it cannot be renamed."
  - "钻孔 {name} 已按此孔号复核，不能改名。"
review_mismatch:
  - "An earlier decision does not fit this count. Select the model and the times that it was made with, count again, and withdraw it. {cause}"
  - "此前的复核结论与本次计数对不上。请换回当时的模型和时间范围重新计数，再撤销该结论。{cause}"
hole_busy: ["This hole is being counted. Try again when that is finished.", "该钻孔正在计数，请完成后再试。"]
renamed_recording:
  - "{new} is this recording, but holes, lessons and their reviews know it as {old}. Give the file that name again, then relink it."
  - "{new} 就是这段录像，但钻孔、课堂及其复核记录使用的文件名是 {old}。请把文件名改回后再重新关联。"

needs_lessons: ["Add a lesson first.", "请先添加一节课。"]
needs_assessment:
  - "This lesson has nothing to check yet. Assess it first; it must show seated students."
  - "这节课还没有可抽查的记录。请先分析这节课，画面中需要有就座的学生。"
needs_answers: ["Check at least {count} students first.", "请先抽查至少 {count} 人次。"]
lesson_has_answers:
  - "{name} has been checked under this name, so it cannot be renamed."
  - "{name} 已按此名称抽查，不能改名。"
duplicate_seat: ["Two seats have the same number.", "有两个座位的编号相同。"]
not_spot_checked:
  - "This is the model's estimate. Check students to correct it and to get a grade."
  - "这是模型的估计值。抽查学生后会校正得分，并给出等级。"
no_classroom:
  - "This does not look like a seated class. If it is one, confirm or draw its seats and assess it again."
  - "画面不像学生就座的课堂。若确是课堂，请核对或框选座位后重新分析。"
faces_too_small: ["Most faces are hidden or too small to read.", "多数人脸被遮挡或太小，无法识别表情。"]
adaptation:
  - "Adapted on the checks of {lesson}. Of {count} that it was not trained on, the model now gets {accuracy:.0%} right; before, {source_accuracy:.0%}."
  - "已用 {lesson} 的抽查结果调整模型。在未参与训练的 {count} 人次上，正确率为 {accuracy:.0%}，调整前为 {source_accuracy:.0%}。"
