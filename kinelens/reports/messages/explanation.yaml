# The messages of `explain`: [English, Chinese].
explain_title: [What the model responded to, 模型关注了哪里]
explain_basis: ["{shown} of {total} item(s), by {method} on {layers}.", "共 {total} 个样本，此处显示 {shown} 个。方法：{method}；网络层：{layers}。"]
explain_rows: ["The first row is the input. In the second, yellow marks the regions that raise the class's score most; each item has its own scale. A map shows where the model responded, not that it is right.",
  第一行是输入画面。第二行中，黄色表示最能提高该类别得分的区域，每个样本单独归一化。热力图只说明模型对哪里有反应，不说明判断正确。]
explain_attention: [The third row shows what the last non-local block attends to from the circled position., 第三行是最后一个非局部模块从圆圈位置出发的注意力分布。]
explain_label: ["label: {label}", "标注：{label}"]
explain_class: ["map of: {label}", "热力图类别：{label}"]
