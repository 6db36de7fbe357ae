"""The field's words, and facts about its hardware as tables."""
