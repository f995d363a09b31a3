"""Comparisons and searches, each made of many trainings."""
