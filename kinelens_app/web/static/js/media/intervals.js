// Operations on sorted, disjoint `{start, end}` intervals.

/** The index of the first interval that ends after `time`, or the length if none does. */
export function findIndexAfter(intervals, time) {
  let [low, high] = [0, intervals.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (intervals[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function findIntervalAt(intervals, time) {
  const interval = intervals[findIndexAfter(intervals, time)];
  return interval?.start <= time ? interval : undefined;
}

export function subtractRanges(intervals, ranges) {
  const result = [...intervals];
  for (const { start, end } of ranges) {
    const firstIndex = findIndexAfter(result, start);
    let endIndex = firstIndex;
    while (result[endIndex]?.start < end) endIndex++;
    if (endIndex === firstIndex) continue;
    const remainders = [
      { ...result[firstIndex], end: start },
      { ...result[endIndex - 1], start: end },
    ];
    result.splice(firstIndex, endIndex - firstIndex, ...remainders.filter((r) => r.end > r.start));
  }
  return result;
}
