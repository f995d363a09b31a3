"""A model put to work for students: live, one answer at a time."""

from dkt.tutor.live import Tutor

__all__ = ["Tutor"]
