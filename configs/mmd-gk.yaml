# MMD-GK as Sun and Fan (2024) published it: the largest distance over five bandwidths, on raw features.
#   graphgram run BZR.zip --config configs/mmd-gk.yaml --clusters 2
kernels:
  - kind: mmd
    features: auto # Attributes if the graphs have them, and otherwise labels.
    levels: [1, 2, 3]
    reduce: max
    gamma: [0.1, 1, 10] # These share one computation.

# Calibration would make the three gammas nearly alike.
combine: {calibrate: false}
