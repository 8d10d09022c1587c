"""Tables in, arrays out: the feature sets and the statistics behind them."""
