"""Components of the tutorials: predictions, exercises and comparisons with a paper."""

from mmtc_widgets.tutorial.agreement import Figure, agreement
from mmtc_widgets.tutorial.question_loader import show_question
from mmtc_widgets.tutorial.questions import Exercise, Prediction

__all__ = ["Exercise", "Figure", "Prediction", "agreement", "show_question"]
