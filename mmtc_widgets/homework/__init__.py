"""Homework: questions on each student's own data, a copy without solutions, and marking."""

lazy from mmtc_widgets.homework.assignment import Assignment, start_assignment
lazy from mmtc_widgets.homework.marking import mark_submissions
lazy from mmtc_widgets.homework.student_copy import create_student_copy

__all__ = ["Assignment", "create_student_copy", "mark_submissions", "start_assignment"]
