"""A file for each format, with its `NAME` and `read(document, options)`, which gives None for any other format."""

from importlib import import_module

# In the order in which they are tried. Plain tables come last, as they would take many of the others for their own.
_MODULES = "moodle_database answer_log xapi openedx three_line datashop canvas_outcomes canvas_quiz moodle forms"
_MODULES += " blackboard brightspace gradescope table matrix"
FORMATS = {module.NAME: module for module in (import_module(f"{__name__}.{name}") for name in _MODULES.split())}
# In these, each row says all there is to say of its answer, so a large file is read in pieces.
ROW_BY_ROW = ("table", "datashop")
