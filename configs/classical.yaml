# UMKL-G as Sun and Kok (2025) published it, over their stack of classical kernels less the graphlets:
#   graphgram run PTC_FM.zip --config configs/classical.yaml --clusters 2
kernels:
  - {kind: vertex}
  - {kind: wl, iterations: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]} # All ten come from one pass.
  - {kind: wl-oa, iterations: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
  - {kind: shortest-path}
  - {kind: random-walk, series: exponential, lambda: [0.1, 0.5, 0.8]}

combine: {method: umkl-g, power: 2, calibrate: false}
