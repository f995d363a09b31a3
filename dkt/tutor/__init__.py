"""A model put to work for students: live, one answer at a time."""
