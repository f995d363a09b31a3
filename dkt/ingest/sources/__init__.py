"""The kinds of file, whatever wrote them: delimited text, JSON, workbooks and typed tables."""
