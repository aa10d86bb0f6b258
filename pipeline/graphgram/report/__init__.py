"""What a run produced, for people and programs: a summary, a terminal screen and a page."""
