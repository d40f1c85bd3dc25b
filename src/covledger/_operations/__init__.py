"""Operations: their arguments, dispatch, budgets and text."""
