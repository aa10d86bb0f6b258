"""The time, memory and disk that a run will need, and the refusal of one that cannot fit."""
