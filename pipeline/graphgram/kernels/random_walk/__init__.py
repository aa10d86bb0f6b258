"""The random-walk kernel (Gaertner, Flach and Wrobel 2003), with labels and without."""
