"""The sets, the methods and the targets of panel.py."""
