"""Lesson assessment: seat tracking, behaviour classification and scoring."""
