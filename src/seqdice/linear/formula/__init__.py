"""Model formulas, from their text to a fit.

    text ─parsing─▶ Formula ─survey─▶ Layout ─accumulation─▶ CellSums ─assembly─▶ Statistic

formulaic supplies the algebra of terms, and says which levels a term drops. The values are computed
here, for two reasons. A table is read a batch at a time, and formulaic would take the levels and
the mean for `center` from one batch. And formulaic passes a formula to `eval`, which would let a
formula, a column's name or a saved fit run any code.
"""
