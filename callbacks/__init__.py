"""Lightning callbacks. The CLI adds all but `AttentionPlot` itself, so no config can omit them."""
