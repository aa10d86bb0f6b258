# The methods as their authors published them, for a TU dataset:
#   graphgram run MUTAG.zip --config configs/published.yaml --clusters 2
kernels:
  # Sun and Fan (2024): the largest distance over five bandwidths, on raw features.
  - {kind: mmd, levels: [1, 2, 3], reduce: max, gamma: [0.1, 1, 10]}
  - {kind: wl, iterations: [1, 2, 3, 4, 5]}

# Sun and Kok (2025): raw kernels, every graph, and 500 steps of Adam.
combine: {method: umkl-g, power: 2, calibrate: false, sample: all, steps: 500}
